"""Whether a job may write where it wants to, and whether it needs to."""

import os
from collections.abc import Callable
from pathlib import Path

from restore_cli.basics.errors import RestoreError, UsageError
from restore_cli.batch.job import Job
from restore_cli.records.record import PIPE, Fingerprint, Record, read_record, relative, table_path


def check_destination(target: Path, sources: list[Path]) -> None:
    """Refuse what no option allows."""
    for source in sources:
        if target.exists() and source.exists() and target.samefile(source):
            raise UsageError(f"writing {target} would overwrite the input {source}; choose another name")
    if target.exists() and not target.is_file():
        raise UsageError(f"{target} is not a regular file; choose another name, or - for standard output")
    check_outside_bag(target.parent)


def check_outside_bag(folder: Path) -> None:
    place = folder.resolve()
    for each in (place, *place.parents):
        if each.name == "data" and (each.parent / "bagit.txt").exists():
            raise UsageError(f"{folder} is in the payload of the BagIt bag {each.parent}; give -o a place outside it")


def check_destinations(job: Job) -> None:
    targets = [path for path in (job.output, job.removed, job.record, job.record and table_path(job.record)) if path]
    if len({path.parent.resolve() / path.name for path in targets}) < len(targets):
        raise UsageError("the output, its record and --removed need different names")
    for target in targets:
        check_destination(target, [path for path in (job.input, *job.lists.values()) if path])
    redirected = [(0, targets)] if job.input is None else [(1, [job.input])] if job.output is None else []
    for descriptor, paths in redirected:
        if any(path.is_file() and os.path.samestat(os.fstat(descriptor), path.stat()) for path in paths):
            raise UsageError("the output would overwrite the input; choose another name")


def current_record(job: Job, is_same: Callable[[Fingerprint, Path], bool]) -> Record | None:
    """The job's record, if running it again would change nothing."""
    if job.force or not (job.input and job.output and job.record):
        return None
    try:
        record = read_record(job.record)
    except RestoreError:
        return None
    if not record or record.state != "done" or set(record.lists) != set(job.lists):
        return None
    if any(record.settings.get(name) != value for name, value in job.settings.as_json().items()):
        return None
    files = [(record.input, job.input), (record.output, job.output), (record.table, table_path(job.record))]
    files += [(record.lists[role], path) for role, path in job.lists.items()]
    files += [(record.removed, job.removed)] if job.removed else []
    same_input = record.input.path == relative(job.input, job.record)
    return record if same_input and all(known and is_same(known, path) for known, path in files) else None


def claim_outputs(job: Job, source: Fingerprint, lists: dict[str, Fingerprint]) -> Record | None:
    """Check that all that the job would replace is its own. Returns the record of the existing output."""
    try:
        record = read_record(job.record) if job.record else None
    except RestoreError as error:
        if job.force:
            return None
        raise RestoreError(f"{error}; move it, or replace it with --force") from None
    candidates = [each for each in (record, record and record.replaces) if each]
    owner = None
    if job.output and os.path.lexists(job.output):
        owner = next((each for each in candidates if each.output and each.output.matches(job.output)), None)
        if not job.force and (objection := _objection(owner, bool(candidates), source, lists)):
            raise RestoreError(f"{job.output} {objection}; choose another name with -o, or replace it with --force")
    is_in_the_way = job.removed and os.path.lexists(job.removed) and not job.force
    if is_in_the_way and not any(
        each.removed and job.removed and each.removed.matches(job.removed) for each in candidates
    ):
        raise RestoreError(f"{job.removed} exists; choose another name, or replace it with --force")
    return owner


def _objection(
    owner: Record | None, has_record: bool, source: Fingerprint, lists: dict[str, Fingerprint]
) -> str | None:
    if owner is None:
        return "was altered after it was written" if has_record else "exists, and has no record"
    if owner.input.path != source.path or (source.path == PIPE and owner.input.sha256 != source.sha256):
        return f"was made from another input ({owner.input.path})"
    for used in owner.lists.values():
        if not any(used.path == given.path or used.sha256 == given.sha256 for given in lists.values()):
            return f"was made with the damage listed in {used.path}, which this run lacks"
    return None
