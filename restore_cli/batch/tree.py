"""What a folder holds: its files, and which of them this tool wrote."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from restore_cli.basics.errors import RestoreError
from restore_cli.batch.job import CONTAINERS
from restore_cli.records.record import read_record, record_path

OUTPUT_MARK = ".restored"


def walk(root: Path, skipped: Path | None = None) -> Iterator[Path | OSError]:
    """Every file that is not hidden. Links to folders are followed last, and no folder twice."""
    seen = {_identity(skipped)} if skipped and skipped.exists() else set()
    waiting = deque([root])
    while waiting:
        folder = waiting.popleft()
        try:
            if _identity(folder) in seen:
                continue
            seen.add(_identity(folder))
            with os.scandir(folder) as listing:
                entries = sorted((entry for entry in listing if entry.name[0] != "."), key=lambda entry: entry.name)
        except OSError as error:
            yield error
            continue
        inner = []
        for entry in entries:
            path = folder / entry.name
            if entry.is_symlink() and path.is_dir():
                waiting.append(path)
            elif entry.is_dir(follow_symlinks=False):
                inner.append(path)
            elif entry.is_file(follow_symlinks=False) or path.is_file() or not path.exists():
                yield path
        waiting.extendleft(reversed(inner))


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def find_records(path: Path) -> list[Path]:
    """Where the records of a folder's outputs, or of one output, are or should be."""
    if not path.is_dir():
        return [path if path.suffix == ".json" else record_path(path)]
    records = {}
    for found in walk(path):
        if isinstance(found, OSError):
            raise found
        output = found.with_name(found.name.removesuffix(".json"))
        if output.suffix.lower() in CONTAINERS:
            records[record_path(output)] = True
    return list(records)


def removed_files(files: list[Path | OSError]) -> set[Path]:
    """What --removed wrote has no record of its own, but its output's record names it."""
    removed = set()
    for path in files:
        if isinstance(path, Path) and path.suffix == ".json" and Path(path.stem).suffix.lower() in CONTAINERS:
            with suppress(RestoreError):
                if (record := read_record(path)) and record.removed:
                    removed.add(Path(os.path.normpath(path.parent / record.removed.path)))
    return removed


def is_own_output(path: Path) -> bool:
    with suppress(RestoreError):
        return path.stem.endswith(OUTPUT_MARK) or read_record(record_path(path)) is not None
    return False
