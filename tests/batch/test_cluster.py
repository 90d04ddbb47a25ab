"""Folder runs on a Dask cluster whose workers or scheduler die."""

from pathlib import Path

from tests.batch.support import outputs, start_and_find_a_worker
from tests.support import run


def test_a_cluster_survives_a_dead_worker_and_gives_the_same_audio(three_gaps, gate, cluster):
    address, _, workers = cluster
    process, worker = start_and_find_a_worker([*three_gaps, "--scheduler", address], workers)
    worker.kill()
    worker.wait()  # so that its lock is free
    gate.unlink()
    assert "3 restored" in process.communicate(timeout=200)[1] and process.returncode == 0
    run(*three_gaps, "-o", "local")
    assert outputs() == ["a.wav", "b.wav", "c.wav"]
    assert all(Path("restored", name).read_bytes() == Path("local", name).read_bytes() for name in outputs())


def test_a_lost_scheduler_fails_the_unfinished_files_by_name(three_gaps, gate, cluster):
    address, scheduler, workers = cluster
    process, _ = start_and_find_a_worker([*three_gaps, "--scheduler", address], workers)
    for each in (scheduler, *workers):
        each.kill()
    errors = process.communicate(timeout=200)[1]
    summary, *failures = (line for line in errors.splitlines() if "no workers yet" not in line)
    assert (process.returncode, summary) == (1, "3 files: 3 failed")
    assert all(f"the scheduler at {address} was lost" in line for line in failures)
