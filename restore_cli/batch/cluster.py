"""The same jobs on a Dask cluster whose workers see the same paths."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from restore_cli.basics.errors import RestoreError, UsageError
from restore_cli.basics.version import __version__
from restore_cli.batch.job import Job, Result

CONNECT_SECONDS = 15


def run_on_cluster(jobs: list[Job], address: str) -> Iterator[Result]:
    """Dask hands a dead worker's job to another; the lock and the commit order make that safe."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise UsageError("--scheduler needs Dask; install restore with its 'cluster' extra") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RestoreError(f"no Dask scheduler answers at {address} ({error}); check the address") from None
    with client:
        if not client.nthreads():
            logging.getLogger("restore").info("the cluster has no workers yet; waiting for some")
        futures = client.map(_run_there, [_with_absolute_paths(job) for job in jobs], version=__version__, pure=False)
        job_of = dict(zip(futures, jobs))
        for future in as_completed(futures, loop=client.loop):
            try:
                yield replace(future.result(), job=job_of[future])
            except Exception as error:  # whatever the cluster raises, the other files go on
                yield Result(job_of[future], "failed", f"the cluster could not run it: {error!r}", error_status=1)


def _with_absolute_paths(job: Job) -> Job:
    def absolute(path: Path | None) -> Path | None:
        return path and path.absolute()

    lists = {role: path.absolute() for role, path in job.lists.items()}
    files = absolute(job.input), absolute(job.output), absolute(job.record)
    return replace(job, input=files[0], output=files[1], record=files[2], removed=absolute(job.removed), lists=lists)


def _run_there(job: Job, version: str) -> Result:
    from restore_cli.batch.run_job import run_job_safely

    if version != __version__:
        return Result(job, "failed", f"the worker has restore {__version__}, not {version}; upgrade it", error_status=1)
    return run_job_safely(job)
