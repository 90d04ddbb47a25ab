"""The file that marks an output as reviewed. It holds the output's checksum, so it lapses if the output changes."""

import hashlib
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from restore_cli.basics.errors import RestoreError
from restore_cli.basics.platforms import delete
from restore_cli.batch.list_files import Role
from restore_cli.batch.originals import Originals
from restore_cli.batch.sidecars import named_in_full
from restore_cli.batch.staging import Staging
from restore_cli.batch.tree import readable_record, record_of_own
from restore_cli.records.list_keys import role_in
from restore_cli.records.record import record_path
from restore_cli.review.stored_drafts import has_draft

FORMAT_VERSION = 1


class ReviewedMark(msgspec.Struct):
    format: int
    sha256: str  # of the output
    time: datetime


def is_reviewed(output: Path) -> bool:
    """True if it is marked, and every decision about it is in the audio."""
    return is_marked(output) and not has_draft(output) and _has_its_lists(output)


def is_marked(output: Path) -> bool:
    mark = _read(_path_of(output))
    return bool(mark and _checksum(output) == mark.sha256)


def set_marked(output: Path, is_wanted: bool) -> None:
    path = _path_of(output)
    Originals([output]).check_targets(path)
    if path.exists() and not _read(path):
        raise RestoreError(f"{path} is in the way, and is no mark that this version of restore wrote; move it")
    if not is_wanted:
        delete(path)
    elif checksum := _checksum(output):
        mark = ReviewedMark(FORMAT_VERSION, checksum, datetime.now(UTC).replace(microsecond=0))
        with Staging() as staging:
            staging.lock(path)
            staging.write(path, [msgspec.json.format(msgspec.json.encode(mark), indent=1), b"\n"])


def _checksum(output: Path) -> str | None:
    """None unless the output is as its record says. For tracks, it is the checksum of their checksums."""
    if (record := record_of_own(output)) and record.output:
        return record.output.sha256
    record = readable_record(path := record_path(output))
    if record and record.parts and all(known.is_still(known.location(path)) for known in record.parts):
        return hashlib.sha256(" ".join(known.sha256 for known in record.parts).encode()).hexdigest()
    return None


def _has_its_lists(output: Path) -> bool:
    """True if the lists beside the output are those that it was made with."""
    record = readable_record(path := record_path(output))
    lists = record.lists.items() if record else ()
    beside = {known.location(path): known for key, known in lists if role_in(key) == Role.OUTPUT_SIDECAR}
    own = named_in_full(output)
    is_new = own.exists() and not any(known.location(path).name == own.name for _, known in lists)
    return not is_new and all(known.is_still(place) for place, known in beside.items())


def _path_of(output: Path) -> Path:
    return output.with_name(output.name + ".reviewed.json")


def _read(path: Path) -> ReviewedMark | None:
    try:
        mark = msgspec.json.decode(path.read_bytes(), type=ReviewedMark)
    except (OSError, msgspec.DecodeError):
        return None
    return mark if mark.format <= FORMAT_VERSION else None
