"""Whether a job has anything to do, judged by the record of its output."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

from restore_cli.basics.version import __version__
from restore_cli.batch.job import Job, JobResult
from restore_cli.batch.list_files import FOUND_ROLES, Role, role_in
from restore_cli.batch.tree import readable_record
from restore_cli.records.record import ChosenBy, Fingerprint, Record, relative, table_path
from restore_cli.settings.options import Settings

IsSame = Callable[[Fingerprint, Path], bool]
_DEFAULTS = Settings().as_json()

# Release 0.1 did not record what was asked for, so what it supplied by itself is kept here. Never edit these.
_FIRST_DEFAULTS: dict[str, Any] = {
    "method": "ml",
    "effort": "normal",
    "sensitivity": 0.5,
    "reduction": 15.0,
    "kind": "missing",
    "seed": 0,
}
_FIRST_PROFILES: dict[str | None, dict[str, Any]] = {
    "gentle": {"remove": ["clicks"], "sensitivity": 0.25},
    "shellac": {"remove": ["clicks", "hum"], "sensitivity": 0.6},
    "tape": {"remove": ["dropouts", "clipping", "hum", "hiss"], "reduction": 12.0},
    "vinyl": {"remove": ["clicks", "hum"], "sensitivity": 0.5},
}


def result_if_untouched(job: Job) -> JobResult | None:
    """From sizes and times alone. Lists that look as they did say what they said, so none is read."""
    record = _finished_record(job)
    if record and record.error:  # which a closer look clears
        return None
    if not (record and job.input and job.record and record.input.path == relative(job.input, job.record)):
        return None
    if any(key and record.lists[key].path != relative(file.path, job.record) for key, file in job.paired_with(record)):
        return None
    return _result_from_record(job, record, Fingerprint.looks_like)


def result_if_not_due(job: Job) -> JobResult | None:
    """None if the job is due. Hashes decide for lists, where a time differs, and where the input has moved."""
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
    if job.output and _is_tuned(job, record) and record.output and record.output.is_still(job.output):
        advice = "run that command again, or replace it with --force"
        message = f"{job.output} was tuned by naming its file, and the file or its list has changed since; {advice}"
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
    assert job.input and job.output and job.record
    files = [(record.input, job.input), (record.output, job.output)]
    is_tuned = _is_tuned(job, record)
    shuts_out_the_inputs = is_tuned and _had_own_lists(job, record)
    named = {known.path for key, known in record.lists.items() if role_in(key) not in FOUND_ROLES}
    files += [
        (record.lists.get(key or ""), file.path)
        for key, file in job.paired_with(record)
        if not shuts_out_the_inputs
        or (file.role is Role.OUTPUT_SIDECAR and relative(file.path, job.record) not in named)
    ]
    if is_tuned:
        is_intact = all(known and is_same(known, path) for known, path in files)
        return JobResult(job, "kept", record=record) if is_intact else None
    if not _asks_the_same(job, record) or (job.redo_older and is_from_older_version(record)):
        return None
    files += [(record.table, table_path(job.record)), *([(record.removed, job.removed)] if job.removed else [])]
    is_intact = len(record.lists) == len(job.lists) and all(known and is_same(known, path) for known, path in files)
    return JobResult(job, "current", record=record) if is_intact else None


def _is_tuned(job: Job, record: Record) -> bool:
    """The output was singled out more closely than this run singles it out, and made in another way."""
    closeness = get_args(ChosenBy).index
    was_chosen_by = record.asked.chosen_by if record.asked else "name" if _had_own_lists(job, record) else "folder"
    if closeness(was_chosen_by) <= closeness(job.asked.chosen_by):
        return False
    return _had_own_lists(job, record) or not _asks_the_same(job, record)


def _had_own_lists(job: Job, record: Record) -> bool:
    return bool(set(map(role_in, record.lists)) - {*FOUND_ROLES, *(file.role for file in job.lists)})


def _asks_the_same(job: Job, record: Record) -> bool:
    """A setting has changed only if the user changed it: a new default, built-in profile or setting is no change."""
    now, then, base = job.asked, record.asked, record.base_settings

    def is_asked_alike(name: str) -> bool:
        if then:
            return now.settings.get(name) == then.settings.get(name) and (
                name in now.settings or now.profile == then.profile
            )
        supplied = _FIRST_DEFAULTS | _FIRST_PROFILES.get(now.profile, {})
        is_known = now.profile is None or now.profile in _FIRST_PROFILES
        return is_known and name not in now.settings and _is_equal(record.settings.get(name), supplied.get(name))

    def is_unchanged(name: str, value: object) -> bool:
        is_known = name in now.settings or not job.is_auto  # else only a survey could tell
        return is_known and _is_equal(value, base.get(name, _DEFAULTS[name]))

    return all(
        name in job.overridden or is_unchanged(name, value) or is_asked_alike(name)
        for name, value in job.settings.as_json().items()
    )


def _is_equal(one: object, other: object) -> bool:
    """The order of what is removed is the stage table's, and no choice of the user's."""
    if isinstance(one, list) and isinstance(other, list):
        return sorted(map(str, one)) == sorted(map(str, other))
    return one == other
