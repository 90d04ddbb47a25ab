"""The file that marks an output as reviewed. It holds the output's checksum, so it lapses if the output changes."""

from datetime import UTC, datetime
from pathlib import Path

import msgspec

from restore_cli.basics.errors import RestoreError
from restore_cli.batch.originals import Originals
from restore_cli.batch.staging import Staging
from restore_cli.batch.tree import record_of_own

FORMAT_VERSION = 1


class ReviewedMark(msgspec.Struct):
    format: int
    sha256: str  # of the output
    time: datetime


def is_reviewed(output: Path) -> bool:
    mark = _read(_path_of(output))
    record = record_of_own(output) if mark else None
    return bool(mark and record and record.output and record.output.sha256 == mark.sha256)


def set_reviewed(output: Path, is_wanted: bool) -> None:
    path, record = _path_of(output), record_of_own(output)
    Originals([output]).check_targets(path)
    if path.exists() and not _read(path):
        raise RestoreError(f"{path} is in the way, and is no mark that this version of restore wrote; move it")
    if not is_wanted:
        path.unlink(missing_ok=True)
    elif record and record.output:
        mark = ReviewedMark(FORMAT_VERSION, record.output.sha256, datetime.now(UTC).replace(microsecond=0))
        with Staging() as staging:
            staging.lock(path)
            staging.write(path, [msgspec.json.format(msgspec.json.encode(mark), indent=1), b"\n"])


def _path_of(output: Path) -> Path:
    return output.with_name(output.name + ".reviewed.json")


def _read(path: Path) -> ReviewedMark | None:
    try:
        mark = msgspec.json.decode(path.read_bytes(), type=ReviewedMark)
    except (OSError, msgspec.DecodeError):
        return None
    return mark if mark.format <= FORMAT_VERSION else None
