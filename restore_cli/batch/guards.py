"""Whether a job may replace what is in its way."""

import os
from pathlib import Path

from restore_cli.basics.errors import RestoreError, UsageError
from restore_cli.batch.job import Job
from restore_cli.batch.list_files import FOUND_ROLES, Role, role_in
from restore_cli.batch.originals import Originals
from restore_cli.batch.tree import readable_record, record_of_own
from restore_cli.records.record import PIPE, Fingerprint, Record, read_record


def check_destinations(job: Job) -> None:
    """Refuse what no option allows."""
    Originals(job.sources).check_targets(*job.targets)
    if job.among_inputs and job.output and job.record:
        for target, is_own in ((job.output, record_of_own), (job.record, readable_record)):
            if os.path.lexists(target) and not is_own(target):
                raise UsageError(
                    f"writing {target} would overwrite the input folder's own file; give -o a folder elsewhere"
                )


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
        if not job.force and (objection := _objection(job, owner, bool(candidates), source, lists)):
            raise RestoreError(f"{job.output} {objection}, or replace it with --force")
    if job.force:
        return owner
    if not job.output and record and record.output and record.output.path != PIPE:
        raise _in_the_way(job.record)
    if job.removed and os.path.lexists(job.removed):  # noqa: SIM102
        if not any(each.removed and each.removed.matches(job.removed) for each in candidates):
            raise _in_the_way(job.removed)
    return owner


def _in_the_way(path: Path | None) -> RestoreError:
    return RestoreError(f"{path} exists; choose another name, or replace it with --force")


def _objection(
    job: Job, owner: Record | None, has_record: bool, source: Fingerprint, lists: dict[str, Fingerprint]
) -> str | None:
    """What is wrong, and the gentlest remedy."""
    remedy = "choose another name with -o"
    if owner is None:
        return f"was altered after it was written; {remedy}" if has_record else f"exists, and has no record; {remedy}"
    if source.path == PIPE:
        is_same_input = owner.input.sha256 == source.sha256
    else:  # the same place, or the same bytes in another
        is_same_input = owner.input.path == source.path or bool(job.input and owner.input.matches(job.input))
    if not is_same_input:
        return f"was made from another input ({owner.input.path}); {remedy}"
    if (lacked := _lacked_list(owner, lists)) is None:
        return None
    if role_in(lacked) in FOUND_ROLES and not owner.lists[lacked].location(job.anchor).exists():
        remedy = "put that list back, or an empty file in its place to take back what it said"
    return f"was made with the damage listed in {owner.lists[lacked].path}, which this run lacks; {remedy}"


def _lacked_list(owner: Record, lists: dict[str, Fingerprint]) -> str | None:
    """The key of a list that the output was made with, and that none of `lists` stands for."""
    spare, unmatched = dict(lists), []
    for key, used in owner.lists.items():
        same = [name for name, given in lists.items() if used.path == given.path or used.sha256 == given.sha256]
        spare = {name: given for name, given in spare.items() if name not in same}
        if not same and key not in owner.empty_lists:
            unmatched.append(key)
    movable = [role for role in map(role_in, spare) if role in (*FOUND_ROLES, Role.EMBEDDED)]  # with their audio
    for key in unmatched:
        if role_in(key) not in movable:
            return key
        movable.remove(role_in(key))
    return None
