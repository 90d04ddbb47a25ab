"""The checksums that records hold, as the lines that `sha256sum` writes and checks."""

import os
from collections.abc import Iterable
from pathlib import Path

from restore_cli.basics.platforms import route
from restore_cli.batch.tree import readable_record
from restore_cli.batch.verify import vouched_for
from restore_cli.records.record import PIPE


def manifest_lines(records: Iterable[Path], with_inputs: bool) -> list[bytes]:
    """One for each file. The digest is the recorded one, so that a damaged file never gets a checksum that fits it.

    Records are not listed themselves, since a later run may bring their paths and times up to date.
    """
    lines: dict[bytes, None] = {}
    for path in records:
        if (record := readable_record(path)) and record.state == "done":
            files = (known for _, known in vouched_for(path, record, with_inputs) if known.path != PIPE)
            lines |= dict.fromkeys(_line(known.sha256, _as_given(known.location(path), path)) for known in files)
    return list(lines)


def _as_given(file: Path, record: Path) -> str:
    """The name by way of the record's path as the user gave it, so that links among its folders stay in the name."""
    folder = Path(os.path.realpath(record.parent))
    if file.is_relative_to(folder):
        return (record.parent / file.relative_to(folder)).as_posix()
    return file.as_posix() if record.is_absolute() else route(file, ".")


def _line(digest: str, name: str) -> bytes:
    """A line whose name has a backslash or a line break escapes those, and says so by beginning with a backslash."""
    plain = os.fsencode("./-" if name == "-" else name)  # `-` would be standard input
    escaped = plain.replace(b"\\", b"\\\\").replace(b"\n", b"\\n").replace(b"\r", b"\\r")
    return b"\\" * (escaped != plain) + digest.encode() + b"  " + escaped + b"\n"
