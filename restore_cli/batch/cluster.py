"""The same jobs on a Dask cluster whose workers see the same paths."""

import logging
from asyncio import CancelledError
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from restore_cli.basics.errors import RestoreError, UsageError
from restore_cli.basics.version import __version__
from restore_cli.batch.job import Job, JobResult

CONNECT_SECONDS = 15


def run_on_cluster(jobs: list[Job], address: str) -> Iterator[JobResult]:
    """Dask may run a job twice, if its worker dies. That is safe, since a job locks its output and commits it whole."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise UsageError("--scheduler needs Dask; install restore with its 'cluster' extra") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RestoreError(f"no Dask scheduler answers at {address} ({error}); check the address") from None
    unfinished = dict(enumerate(jobs))
    try:
        with client:
            if not client.nthreads():
                logging.getLogger("restore").info("the cluster has no workers yet; waiting for some")
            logging.disable()  # Dask logs a traceback, through many loggers, for each fault that is reported below
            futures = client.map(_run_on_worker, list(map(_with_absolute_paths, jobs)), version=__version__, pure=False)
            number_of = {future: number for number, future in enumerate(futures)}
            for future in as_completed(futures, loop=client.loop):
                if future.status == "error":  # such as a file that killed one worker after another
                    message = f"the cluster could not run it: {future.exception()!r}"
                    result = JobResult(jobs[number_of[future]], "failed", message, error_status=1)
                else:
                    result = future.result()
                yield replace(result, job=unfinished.pop(number_of[future]))
    except (Exception, CancelledError) as error:  # Dask has many ways to say that its scheduler is gone
        message = f"the scheduler at {address} was lost ({type(error).__name__}); run again when it is back"
        yield from (JobResult(job, "failed", message, error_status=1) for job in unfinished.values())


def _with_absolute_paths(job: Job) -> Job:
    def absolute(path: Path | None) -> Path | None:
        return path and path.absolute()

    return replace(
        job,
        input=absolute(job.input),
        output=absolute(job.output),
        record=absolute(job.record),
        removed=absolute(job.removed),
        lists=tuple(file.absolute() for file in job.lists),
        option_files=tuple(path.absolute() for path in job.option_files),
    )


def _run_on_worker(job: Job, version: str) -> JobResult:
    from restore_cli.batch.run_job import run_job_safely

    if version != __version__:
        return JobResult(
            job, "failed", f"the worker has restore {__version__}, not {version}; upgrade it", error_status=1
        )
    return run_job_safely(job)
