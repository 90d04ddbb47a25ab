"""Running a plan: skip what is current, then do the rest here, in worker processes or on a cluster."""

import os
from collections.abc import Generator
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

from restore_cli.basics.errors import UsageError
from restore_cli.batch.job import Job, JobResult
from restore_cli.batch.originals import check_outside_bag, folded
from restore_cli.batch.plan import Plan
from restore_cli.batch.staging import folder_lock, sweep
from restore_cli.batch.up_to_date import result_if_untouched


class Watcher(Protocol):
    """Follows a run, as a progress bar does."""

    def begin(self, jobs: list[Job]) -> None:
        """These jobs are about to run."""

    def advance(self, job: Job, label: str, share: float) -> None:
        """`share`, from 0 to 1, of the pass called `label` over the job's audio is done."""


def run_plan(
    plan: Plan, folder: Path | None, cores: int, scheduler: str | None, watcher: Watcher
) -> Generator[JobResult, None, None]:
    """`folder` is locked for the whole run, so that an overlapping run leaves at once."""
    with ExitStack() as stack:
        writes = any(not job.dry_run for job in plan.jobs)
        if folder and writes:
            lock = stack.enter_context(folder_lock(folder))
            if lock.with_name(lock.name.upper()).exists():  # true if the disk ignores case, as exFAT and SMB do
                plan.refuse_shared_outputs(folded)
        yield from plan.refused
        if writes:
            _sweep(plan, folder)
        due = []
        for job in plan.jobs:
            if result := result_if_untouched(job):
                yield result
            else:
                due.append(job)
        watcher.begin(due)
        if writes:
            stack.callback(_sweep, Plan(due), None)  # at the end, for what killed workers left
        if due and scheduler:
            from restore_cli.batch.cluster import run_on_cluster

            yield from run_on_cluster(due, scheduler)
        elif len(due) == 1 and not due[0].in_collection:
            from restore_cli.batch.run_job import run_job

            yield run_job(replace(due[0], threads=cores), partial(watcher.advance, due[0]))
        elif due:
            from restore_cli.batch.pool import run_in_processes

            yield from run_in_processes(due, cores, watcher.advance)


def _sweep(plan: Plan, tree: Path | None) -> None:
    """Remove the unfinished files of killed runs, from the jobs' folders and all of `tree`."""
    places = {path.parent for job in plan.jobs for path in (job.record, job.removed) if path}
    for place in places | {Path(below) for below, _, _ in (os.walk(tree) if tree else ())}:
        with suppress(OSError, UsageError):
            check_outside_bag(place)
            sweep(place, [entry.name for entry in os.scandir(place)])
