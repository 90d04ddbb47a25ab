"""Folder runs that meet bad files, a full disk, signals, dead workers and other runs."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.batch.support import FIX, archive, outputs, start_and_find_a_worker, statuses, with_the_clock_stopped
from tests.support import chord, record, run, wait_for

ENDLESS = "--iterations", "100000"  # so that no file is finished before the test acts, however busy the machine is


def test_bad_files_stop_nothing_and_are_listed_last():
    archive("good.wav", "short.wav", "arriving.wav", "listed.wav")
    for name in ("short.wav", "arriving.wav"):
        os.truncate(f"archive/{name}", 9000)
    os.utime("archive/short.wav", (1e9, 1e9))
    Path("archive/letter.wav").write_text("This is a letter, not a recording. " * 9)
    Path("archive/gone.wav").symlink_to("nowhere.wav")
    Path("archive/listed.gaps.yaml").write_text("gapz: []")
    now = with_the_clock_stopped()
    *_, summary, gone, letter, listed, short = run(*FIX, env=now, status=1).stderr.splitlines()
    assert summary == "6 files: 1 restored, 1 still being copied, 4 failed"
    assert "cannot be opened" in gone and "not audio" in letter and "line 1" in listed and "truncated" in short
    assert outputs() == ["good.wav"] and record("restored/short.wav")["state"] == "failed"
    archive("short.wav")
    assert statuses(*FIX, "--include", "short*", "--include", "arr*", env=now) == {
        "short.wav": "done",
        "arriving.wav": "waiting",
    }


def test_a_full_disk_costs_only_the_file_that_does_not_fit():
    archive("small.wav")
    run(*FIX)  # so that no kernel is cached under the limit
    archive("large.wav", audio=chord(5))
    archive("later.wav")
    done = run(*FIX, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000)))
    assert "large.wav: File too large" in done.stderr
    assert outputs() == ["later.wav", "small.wav"]


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_signal_leaves_no_partial_output_and_no_worker(three_gaps, number, status):
    process, _ = start_and_find_a_worker([*three_gaps, *ENDLESS])
    family = psutil.Process(process.pid).children()
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
    assert "Traceback" not in process.communicate()[1] and process.returncode == status
    wait_for(lambda: not any(each.is_running() and each.status() != "zombie" for each in family))
    assert all(name.startswith(".restore") and number == signal.SIGKILL for name in outputs())
    run(*FIX, "--remove", "none")
    assert outputs() == ["a.wav", "b.wav", "c.wav"]


@pytest.mark.parametrize(
    "swallowing",
    [
        "ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGTERM))()",
        "with contextlib.suppress(BaseException): signal.raise_signal(signal.SIGTERM)",
    ],
)
def test_a_signal_whose_exception_is_swallowed_is_not_lost(swallowing):
    script = f"""
import contextlib, ctypes, signal, time
from restore_cli.basics.interrupts import exit_on
exit_on(signal.SIGTERM)
{swallowing}
for _ in range(3000):
    time.sleep(0.01)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (done.returncode, done.stderr) == (143, b"")


def test_a_killed_worker_fails_one_file_and_an_overlapping_run_leaves(three_gaps, gate):
    process, worker = start_and_find_a_worker(three_gaps)
    worker.kill()
    assert "another run is writing" in run(*FIX, status=75).stderr
    gate.unlink()
    errors = process.communicate()[1]
    assert process.returncode == 1 and "2 restored, 1 failed" in errors and "lack of memory" in errors
    assert len(outputs()) == 2


def test_a_file_that_changes_while_it_is_read_waits(three_gaps, gate):
    process, _ = start_and_find_a_worker([*three_gaps, "--include", "a.wav"])
    wait_for(Path("gate reached").exists)
    os.utime("archive/a.wav")
    gate.unlink()
    assert "still being copied" in process.communicate()[1] and process.returncode == 0 and not outputs()


def test_one_output_is_locked_against_a_run_on_that_file_alone(three_gaps, gate):
    process, _ = start_and_find_a_worker([*three_gaps, "--include", "a.wav"])
    try:
        wait_for(Path("gate reached").exists)
        run("fix", "archive/a.wav", "-o", "restored/a.wav", status=75)
    finally:
        process.terminate()
        process.communicate()
