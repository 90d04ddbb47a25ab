"""Checking files against their record."""

from pathlib import Path

from restore_cli.basics.errors import RestoreError
from restore_cli.batch.list_files import FOUND_ROLES, Role
from restore_cli.batch.plan import NearbyFiles
from restore_cli.batch.redo import recorded_job
from restore_cli.records.list_keys import role_in
from restore_cli.records.record import (
    FINDINGS,
    PIPE,
    REMOVED,
    TABLE,
    Fingerprint,
    Record,
    path_beside,
    read_record,
    relative,
)

_NOUNS = {TABLE: "table of repairs", FINDINGS: "file of findings", REMOVED: "removed audio"}  # the rest are outputs


def problems(path: Path, with_inputs: bool, near: NearbyFiles) -> list[str]:
    """What no longer matches the record at `path`. Every byte is read; times are not trusted."""
    try:
        record = read_record(path)
    except RestoreError as error:
        return [str(error)]
    beside = path.with_suffix("")
    if record is None:
        return ["it has no record" if beside.exists() else "it is missing, and so is its record"]
    if record.state == "failed":
        return [f"it was not restored: {record.error}"]
    if record.state == "pending":
        return ["its run was cut short; run restore fix again"]
    files = vouched_for(path, record, with_inputs)
    faults = [f"the {what} {fault}" for what, known in files if (fault := _mismatch(known, path))]
    if with_inputs and (changes := _changed_lists(path, record, near)):
        faults.append(f"it is out of date: {', and '.join(f'the list {change}' for change in changes)}")
    return faults


def vouched_for(path: Path, record: Record, with_inputs: bool) -> list[tuple[str, Fingerprint]]:
    """The files that should match the record at `path`, each with a noun for messages."""
    files = []
    for role, known in record.written.items():
        # A record vouches for the files that are named after it, even if it was copied there or the output was a pipe.
        if (place := path_beside(path, role)) and place != path and place.is_file():
            known = Fingerprint(relative(place, path), known.size, 0, known.sha256)
        if role != REMOVED or known.location(path).exists():  # users may throw the removed audio away
            files.append((_NOUNS.get(role, "output"), known))
    if with_inputs:
        files.append(("input", record.input))
    return files


def _changed_lists(path: Path, record: Record, near: NearbyFiles) -> list[str]:
    """Each list that is new, altered or missing. A renamed one does not count, nor an empty one that is gone."""
    recorded = {known.path for known in record.lists.values()}
    try:
        lists = recorded_job(path.with_suffix(""), record, near).lists
    except RestoreError:  # it has settings that this version does not know
        lists = ()
    roles: tuple[Role, ...] = (Role.SIDECAR,) if record.output and record.output.path == PIPE else FOUND_ROLES
    roles += (Role.SHEET, Role.COVER) * bool(record.parts)
    new = [file.path for file in lists if file.role in roles and relative(file.path, path) not in recorded]
    changes = []
    for key, known in record.lists.items():
        if role_in(key) in FOUND_ROLES and not known.location(path).exists():
            if renamed := next((each for each in new if not _mismatch(known, path, each)), None):
                new.remove(renamed)
            if renamed or key in record.empty_lists:
                continue
        if fault := _mismatch(known, path):
            changes.append(fault)
    return changes + [f"{relative(each, path)} is new" for each in new]


def _mismatch(known: Fingerprint, record: Path, place: Path | None = None) -> str | None:
    place = place or known.location(record)
    try:
        if known.path == PIPE or known.matches(place):
            return None
    except OSError as error:
        return f"{known.path} cannot be read: {error.strerror}"
    return f"{known.path} was altered" if place.exists() else f"{known.path} is missing"
