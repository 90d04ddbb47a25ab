"""Worker processes, each doing one file at a time. One that dies costs only its own file."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from typing import cast

from restore_cli.basics.interrupts import exit_on
from restore_cli.basics.platforms import IS_WINDOWS
from restore_cli.basics.process import tune_process
from restore_cli.batch.job import Job, JobResult

_GRACE_SECONDS = 5  # for a worker to clear its unfinished files away before it is killed
_MOST_ON_WINDOWS = 60  # workers; one call there can wait for only 63 things


def run_in_processes(
    jobs: list[Job], cores: int, on_progress: Callable[[Job, str, float], None]
) -> Iterator[JobResult]:
    """Start the largest file first. A file that has half of the remaining bytes gets half of the cores as threads."""
    waiting = deque(sorted(((job.input_size + 1, job) for job in jobs), key=lambda item: -item[0]))
    remaining = sum(size for size, _ in waiting)
    most_busy = min(cores, _MOST_ON_WINDOWS) if IS_WINDOWS else cores
    context = multiprocessing.get_context("spawn")
    processes: dict[Connection, multiprocessing.process.BaseProcess] = {}
    busy: dict[Connection, tuple[int, Job]] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < most_busy:
                link = next((each for each in processes if each not in busy), None)
                if link is None:
                    link, far_end = context.Pipe()
                    is_first = not processes and logging.getLogger("restore").isEnabledFor(logging.INFO)
                    processes[link] = context.Process(target=_serve, args=(far_end, is_first), daemon=True)
                    processes[link].start()
                    far_end.close()
                size, job = busy[link] = waiting.popleft()
                with suppress(OSError):  # a dead worker is noticed below
                    link.send(replace(job, threads=max(1, -(-cores * size // remaining))))
            for link in cast(list[Connection], wait(list(busy))):
                size, job = busy[link]
                try:
                    answer = link.recv()
                except (EOFError, OSError):
                    answer = _dead_worker_result(job, processes.pop(link))
                if isinstance(answer, JobResult):
                    remaining -= size
                    del busy[link]
                    yield answer
                else:
                    on_progress(job, *answer)
    finally:
        _stop(list(processes.values()))


def _dead_worker_result(job: Job, process: multiprocessing.process.BaseProcess) -> JobResult:
    process.join()
    cause = "was killed, perhaps for lack of memory; try a lower --jobs" if (process.exitcode or 0) < 0 else "stopped"
    return JobResult(job, "failed", f"its worker {cause}", error_status=1)


def _stop(processes: list[multiprocessing.process.BaseProcess]) -> None:
    for process in processes:
        process.terminate()
    for process in processes:
        process.join(_GRACE_SECONDS)
        process.kill()
        process.join()  # its locks must be free before what it left is swept


def _serve(link: Connection, says_notices: bool) -> None:
    """A worker's life. Only the first `says_notices`, such as that kernels are being compiled, so each is said once."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent, which ends its workers
    exit_on(signal.SIGTERM)
    tune_process()
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("restore").setLevel(logging.INFO if says_notices else logging.WARNING)
    try:
        from restore_cli.batch.run_job import run_job_safely

        while True:
            link.send(run_job_safely(link.recv(), lambda label, share: link.send((label, share))))
    finally:
        os._exit(0)  # without waiting for threads that are still in a kernel


def _leave_with_parent() -> None:
    """End this worker when the main process dies, even of SIGKILL."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    signal.raise_signal(signal.SIGTERM)
    time.sleep(1)
    os._exit(1)
