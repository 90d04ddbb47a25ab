"""Survey or repair a file from Python, with the command's guards, lists, locks and record."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from restore_cli.api import as_the_command, checked_jobs, checked_names, prepared
from restore_cli.basics.errors import LockedError, RestoreError, UsageError
from restore_cli.batch.asking import asked_for
from restore_cli.batch.discovery import Request
from restore_cli.batch.inputs import open_named_input
from restore_cli.batch.job import Job
from restore_cli.batch.list_files import named_lists
from restore_cli.batch.plan import plan_jobs
from restore_cli.batch.runner import run_plan
from restore_cli.records.record import PIPE, Record
from restore_cli.settings.options import Settings
from restore_cli.settings.profiles import profile_files, read_profile
from restore_cli.streaming.source import Source
from restore_cli.streaming.workers import Workers
from restore_cli.surveying.result import Survey

Name: TypeAlias = str | os.PathLike[str]
_ERRORS = {error.exit_status: error for error in (RestoreError, UsageError, LockedError)}


class FileResult(NamedTuple):
    output: Path  # with `split`, the folder of tracks
    status: Literal["done", "current"]
    record: Record

    @property
    def tracks(self) -> list[Path]:
        """Their files, in the order of `record.tracks`. There are none without `split`."""
        return [self.output / Path(known.path).name for known in self.record.parts]


def fix_file(
    source: Name,
    output: Name | None = None,
    *,
    profile: Name | None = None,
    settings: Settings | None = None,
    gaps: Name | Iterable[Name] = (),
    mask: Name | None = None,
    tracks: Name | None = None,
    removed: Name | None = None,
    force: bool = False,
    jobs: int | None = None,
    **changes: Any,
) -> FileResult:
    """Do what `restore fix` does with one named file. Raises `RestoreError` where that would fail.

    `changes` are settings by name, such as `reduction=9`. They win over `profile` or `settings`.
    """
    if profile is not None and settings is not None:
        raise UsageError("give a profile or settings, not both; to change a profile, add such as reduction=9")
    request = Request((os.fspath(source),), None, None if output is None else os.fspath(output))
    if not request.is_single or {PIPE, ""} & {*request.inputs, request.output}:
        raise UsageError("fix_file takes one file to one file; call it for each file of a folder, and fix for arrays")
    changes = {"split": True} | changes if tracks is not None else changes
    name = None if profile is None else os.fspath(profile)
    supplied = {} if name is None else read_profile(name)
    whole = (settings or Settings(**supplied)).with_values(checked_names(changes))
    typed = (whole.changes_from_defaults() if settings else {}) | {each: getattr(whole, each) for each in changes}
    template = Job(
        input=None,
        output=None,
        record=None,
        settings=whole,
        asked=asked_for(name, supplied, typed),
        lists=named_lists(
            map(Path, [gaps] if isinstance(gaps, str | os.PathLike) else gaps),
            None if mask is None else Path(mask),
            None if tracks is None else Path(tracks),
        ),
        removed=None if removed is None else Path(removed),
        force=force,
        option_files=profile_files(name),
    )
    with as_the_command():
        (result,) = run_plan(plan_jobs(request, template), None, checked_jobs(jobs), None, _NoProgress())
    if result.error_status:
        raise _ERRORS[result.error_status](f"{result.job.name}: {result.message}")
    assert result.output and result.record
    return FileResult(result.output, cast(Literal["done", "current"], result.status), result.record)


def survey(
    audio: Name | ArrayLike,
    rate: int | None = None,
    *,
    settings: Settings | None = None,
    jobs: int | None = None,
    **changes: Any,
) -> Survey:
    """What is wrong with a file, or with an array at `rate`, and the settings to repair it with."""
    from restore_cli.surveying import examination

    settings = (settings or Settings()).with_values(checked_names(changes))
    with as_the_command(), ExitStack() as stack:
        if isinstance(audio, str | os.PathLike) and rate is None:
            source: Source = stack.enter_context(open_named_input(Path(audio)))
        elif isinstance(audio, str | os.PathLike) or rate is None:
            raise UsageError("give the name of a file alone, or an array and its rate")
        else:
            source, _ = prepared(np.asarray(audio), rate, settings, jobs)
        return examination.survey(source, settings, Workers(checked_jobs(jobs)))


class _NoProgress:
    """A `Watcher` that shows nothing."""

    def begin(self, jobs: list[Job]) -> None: ...
    def advance(self, job: Job, label: str, share: float) -> None: ...
