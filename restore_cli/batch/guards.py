"""Whether a job may trust its input, and replace what is in its way."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from restore_cli.basics.errors import ChecksumError, CorruptError, RestoreError, UsageError
from restore_cli.basics.platforms import why_misnamed
from restore_cli.batch.delivery import compare
from restore_cli.batch.inputs import open_input
from restore_cli.batch.job import Job
from restore_cli.batch.list_files import ALBUM_ROLES, FOUND_ROLES, Role, is_mask_name
from restore_cli.batch.originals import Originals
from restore_cli.batch.tree import readable_record, record_of_own
from restore_cli.records.list_keys import role_in
from restore_cli.records.record import OUTPUT, PIPE, REMOVED, Fingerprint, Record, is_restored_audio, read_record

_OTHER_NAME = "choose another name with -o"


def check_destinations(job: Job) -> None:
    """Refuse to write over an input, or over a file of an input folder that is not ours. --force does not lift this."""
    if job.input and why_misnamed(job.input.name) and not job.input.exists():  # such as a pattern that matched nothing
        raise RestoreError("it cannot be opened: no file matches that name")
    Originals(job.sources).check_targets(*job.targets)
    if job.among_inputs and job.output and job.record:
        for target, is_own in ((job.output, record_of_own), (job.record, readable_record)):
            if os.path.lexists(target) and not is_own(target):
                raise _among_inputs(target)


def check_delivery(job: Job) -> None:
    """Refuse an input that disagrees with a checksum that came with it."""
    if job.input and job.checksums:
        try:
            compare(job.input, job.checksums)
        except ChecksumError:
            # Opening it raises TruncatedError if it is cut short, and then a folder run can wait for the copy to end.
            with suppress(CorruptError), open_input(job.input):
                pass
            raise


class EarlierRun:
    """What an earlier run left under a job's record, and which of it the job may replace."""

    def __init__(self, job: Job, source: Fingerprint, lists: dict[str, Fingerprint]) -> None:
        """Raises if that run's audio is still there, and was made from another input or from lists that are gone."""
        self._job = job
        record = _existing_record(job)
        # After a kill during a commit, each file is as the pending record says or as the one that it replaces says.
        self._records = [each for each in (record, record and record.replaces) if each]
        self.unaltered: dict[str, Fingerprint] = {}  # by role
        self._maker: Record | None = None  # the record of the audio that is there
        for each in self._records:
            for role, known in each.written.items():
                if role not in self.unaltered and (path := job.path_of(role)) and known.matches(path):
                    self.unaltered[role] = known
                    if is_restored_audio(role):
                        self._maker = self._maker or each
                        if not job.force and (objection := _objection(job, each, source, lists)):
                            raise RestoreError(f"{path} {objection}, or replace it with --force")
        describes_files = record and (record.parts or (record.output and record.output.path != PIPE))
        if describes_files and not (job.output or job.force):  # --record names the record of some other output
            raise _in_the_way(job.record)
        for role in (REMOVED,) if job.settings.split else (OUTPUT, REMOVED):
            self.check_may_write(role)

    @property
    def record(self) -> Record | None:
        """One record that vouches for all of that run's files that are still unaltered."""
        maker = self._maker or next((each for each in self._records if each.state != "failed"), None)
        return maker and replace(maker.with_written(maker.written | self.unaltered), replaces=None)

    def check_may_write(self, role: str) -> None:
        """Audio is replaced only if it is that run's, unaltered. Nobody edits a table or findings, so any may be."""
        job, path = self._job, self._job.path_of(role)
        if not (path and os.path.lexists(path) and (is_restored_audio(role) or role == REMOVED)):
            return
        if Originals(map(job.path_of, self.unaltered)).find(path):  # by identity, since a disk may ignore letter case
            return
        if job.among_inputs:
            raise _among_inputs(path)
        if job.force:
            return
        if role == REMOVED:
            raise _in_the_way(path)
        is_recorded = any(role in each.written for each in self._records)
        fault = "was altered after it was written" if is_recorded else "exists, and has no record"
        raise RestoreError(f"{path} {fault}; {_OTHER_NAME}, or replace it with --force")

    def obsolete(self, roles: Collection[str]) -> list[Path]:
        """That run's unaltered files that have no successor among `roles`."""
        paths = (self._job.path_of(role) for role in self.unaltered if role not in roles)
        sources = Originals(self._job.sources)
        return [path for path in paths if path and not path.is_symlink() and not sources.find(path)]


def _existing_record(job: Job) -> Record | None:
    try:
        return read_record(job.record) if job.record else None
    except RestoreError as error:
        if job.force:
            return None
        raise RestoreError(f"{error}; move it, or replace it with --force") from None


def _among_inputs(path: Path) -> UsageError:
    return UsageError(f"writing {path} would overwrite the input folder's own file; give -o a folder elsewhere")


def _in_the_way(path: Path | None) -> RestoreError:
    return RestoreError(f"{path} exists; choose another name, or replace it with --force")


def _objection(job: Job, owner: Record, source: Fingerprint, lists: dict[str, Fingerprint]) -> str | None:
    """Why the job may not replace the audio that `owner` describes, and the gentlest remedy. None if it may."""
    remedy = _OTHER_NAME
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
        if not same and key not in owner.empty_lists and role_in(key) not in ALBUM_ROLES:
            unmatched.append(key)
    # A list that was found may have moved with its audio and been edited too, so a new one of the same role counts.
    movable = [_sort_of(key, given) for key, given in spare.items() if role_in(key) in (*FOUND_ROLES, Role.EMBEDDED)]
    for key in unmatched:
        if (sort := _sort_of(key, owner.lists[key])) not in movable:
            return key
        movable.remove(sort)
    return None


def _sort_of(key: str, file: Fingerprint) -> tuple[str, bool]:
    return role_in(key), is_mask_name(file.path)
