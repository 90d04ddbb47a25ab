"""Whether a job has anything to do, judged by the record of its output."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import get_args

from restore_cli.basics.version import __version__
from restore_cli.batch.job import Job, JobResult
from restore_cli.batch.list_files import ALBUM_ROLES, GIVEN_ROLES, NAMED_ROLES, Role
from restore_cli.batch.tree import readable_record
from restore_cli.records.list_keys import role_in
from restore_cli.records.record import REMOVED, ChosenBy, Fingerprint, Record, is_restored_audio, relative
from restore_cli.records.upgrade import is_same_value
from restore_cli.settings.options import Settings

IsSame = Callable[[Fingerprint, Path], bool]
_Pair = tuple[Fingerprint | None, Path]  # what the record says of a file, if anything, and where the file should be
_DEFAULTS = Settings().as_json()


def result_if_untouched(job: Job) -> JobResult | None:
    """The quick check, which opens only the record. None unless every file still has its recorded size and time."""
    record = _finished_record(job)
    if record and (record.error or not set(job.checksum_texts) <= set(record.checksums)):
        return None  # the full check clears an old error, and compares the input with a checksum that is new
    if not (record and job.input and job.record and record.input.path == relative(job.input, job.record)):
        return None
    recorded = ((record.lists.get(key), file) for key, file in job.lists_by_key.items())
    if any(known and known.path != relative(file.path, job.record) for known, file in recorded):
        return None
    return _result_from_record(job, record, Fingerprint.looks_like)


def result_if_not_due(job: Job) -> JobResult | None:
    """The full check, once the lists have been read. None if the output has to be made.

    Lists are always hashed. Other files are hashed if their time has changed, and the input if it has moved.
    """
    record = _finished_record(job)
    if not (record and job.input and job.record):
        return None
    has_moved = record.input.path != relative(job.input, job.record)
    if has_moved and not record.input.matches(job.input):
        return None

    def is_same(known: Fingerprint, path: Path) -> bool:
        if any(path == file.path for file in job.lists if file.role is not Role.EMBEDDED):
            return known.matches(path)
        return (has_moved and path == job.input) or known.is_still(path)

    if result := _result_from_record(job, record, is_same):
        return result
    if _is_tuned(job, record) and _are_intact(_written(job, record, is_restored_audio), Fingerprint.is_still):
        advice = "run that command again, or replace it with --force"
        message = f"{job.output} was made separately, and its input or its list has changed since; {advice}"
        return JobResult(job, "failed", message, error_status=1)
    return None


def is_from_older_version(record: Record) -> bool:
    def numbers(version: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d{1,9}", version)[:3]]

    return numbers(record.tool) < numbers(__version__)


def _finished_record(job: Job) -> Record | None:
    record = readable_record(job.record) if job.input and job.output and job.record and not job.force else None
    return record if record and record.state == "done" else None


def _result_from_record(job: Job, record: Record, is_same: IsSame) -> JobResult | None:
    """`current`, `kept` if a more specific command made the output, or None if anything has changed."""
    assert job.input and job.record
    is_tuned = _is_tuned(job, record)
    lists = {key: file for key, file in job.lists_by_key.items() if not (is_tuned and file.role in ALBUM_ROLES)}
    if is_tuned and _had_named_lists(
        job, record, GIVEN_ROLES
    ):  # --gaps or --mask took the place of the lists beside the input
        named = {known.path for key, known in record.lists.items() if role_in(key) in GIVEN_ROLES}
        lists = {
            key: file
            for key, file in lists.items()
            if file.role is Role.OUTPUT_SIDECAR and relative(file.path, job.record) not in named
        }
    sources = [(record.input, job.input), *((record.lists.get(key), file.path) for key, file in lists.items())]
    if is_tuned:
        is_intact = _are_intact(sources + _written(job, record, is_restored_audio), is_same)
        return JobResult(job, "kept", record=record) if is_intact else None
    if not _asks_the_same(job, record) or (job.redo_older and is_from_older_version(record)):
        return None
    is_intact = len(record.lists) == len(lists) and _are_intact(sources + _written(job, record), is_same)
    return JobResult(job, "current", record=record) if is_intact else None


def _written(job: Job, record: Record, is_wanted: Callable[[str], bool] = bool) -> list[_Pair]:
    """The files that the record lists, and the removed audio if this run asks for it."""
    written = record.written
    roles = filter(is_wanted, dict.fromkeys([*written, REMOVED]))
    return [(written.get(role), path) for role in roles if (path := job.path_of(role))]


def _are_intact(files: list[_Pair], is_same: IsSame) -> bool:
    return all(known and is_same(known, path) for known, path in files)


def _is_tuned(job: Job, record: Record) -> bool:
    """True if a more specific command made this output with other lists or settings.

    A named file outranks one from --files-from, and that outranks one found in a folder.
    """
    rank = get_args(ChosenBy).index
    if rank(record.asked.chosen_by) <= rank(job.asked.chosen_by):
        return False
    is_inferred = bool(record.asked.possible_profiles)  # then only its lists show that the file was named
    return _had_named_lists(job, record) or not (is_inferred or _asks_the_same(job, record))


def _had_named_lists(job: Job, record: Record, roles: tuple[Role, ...] = NAMED_ROLES) -> bool:
    """True if the output was made with --gaps, --mask or --tracks, and this job lacks that option."""
    return bool(set(map(role_in, record.lists)).intersection(roles) - {file.role for file in job.lists})


def _asks_the_same(job: Job, record: Record) -> bool:
    """A setting has changed only if the user changed it: a new default, built-in profile or setting is no change."""
    now, then, base = job.asked, record.asked.assuming(job.asked.profile), record.base_settings

    def is_asked_alike(name: str) -> bool:
        is_typed_alike = now.settings.get(name) == then.settings.get(name)
        return is_typed_alike and (name in now.settings or now.profile == then.profile)

    def is_unchanged(name: str, value: object) -> bool:
        is_known = name in now.settings or not job.is_auto  # with --profile auto, only a survey knows the rest
        return is_known and is_same_value(value, base.get(name, _DEFAULTS[name]))

    replaced = job.overridden.keys() - {"tags"}  # a list's tags add to the command's, which therefore still count
    if "remove" not in replaced and not is_asked_alike("remove") and _left_any(record, job.settings.named):
        return False
    return all(
        name in replaced or is_unchanged(name, value) or is_asked_alike(name)
        for name, value in (job.settings.as_json() | job.overridden).items()
    )


def _left_any(record: Record, names: tuple[str, ...]) -> bool:
    """True if the run left one of these kinds for want of evidence, or of a programme. Naming it may change that."""
    if not (record.totals and names):
        return False
    doubted = {name for name, each in record.totals.judged.items() if not each.is_believed}
    return record.totals.has_programme is False or not doubted.isdisjoint(names)
