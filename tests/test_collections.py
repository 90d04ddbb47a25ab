"""Folders, lists of files, repeat runs, faults and the cluster, all through the real command."""

import json
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import sys
import termios
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support import RESTORE, ROOT, chord, names, read, record, run, sdr, wait_for, with_clicks, write, write_gaps

TRUTH = chord(0.5)
WORN = with_clicks(TRUTH)[0]
FIX = "fix", "archive", "-o", "restored"


def archive(*files, audio=WORN):
    for name in files:
        write(f"archive/{name}", audio, format="FLAC" if name.endswith("flac") else "WAV")


def statuses(*words, **options):
    lines = run(*words, "--json", **options).stdout.splitlines()
    return {Path(line["input"]).name: line["status"] for line in map(json.loads, lines)}


def outputs(folder="restored"):
    return [name for name in names(folder) if not name.endswith((".json", ".repairs.csv.gz"))]


def test_a_tree_is_mirrored_whatever_its_names():
    wanted = ["-dash.wav", "LOUD.WAV", os.fsdecode(b"caf\xe9.wav"), "disc 1/side a.flac", "Πόντος/κάλαντα.wav"]
    wanted += ["... Baby.wav", "...And Justice/one.wav", ".38 Special/two.wav", "1917.restored.wav"]
    archive(*wanted, ".hidden.wav", "._a.wav", ".trash/b.wav", "#recycle/c.wav", "$RECYCLE.BIN/d.wav", "@eaDir/e.wav")
    Path("archive/notes.txt").write_text("shelf 12")
    Path("archive/disc 1/loop").symlink_to("..")
    Path("archive/self.txt").symlink_to("self.txt")
    os.mkfifo("archive/pipe.wav")
    assert run(*FIX, "--profile", "vinyl").stderr.splitlines()[-2:] == [
        "10 skipped: 3 not audio (.txt .wav), 6 hidden or the system's, 1 reached by another name; -v names them",
        "9 files: 9 restored",
    ]
    assert outputs() == sorted(wanted)
    assert all(sdr(TRUTH, read(f"restored/{name}")) > sdr(TRUTH, WORN) + 10 for name in wanted)
    assert "9 outputs: 9 match" in run("verify", "restored", "--inputs").stderr


def test_repeat_runs_do_only_what_changed():
    archive("a.wav", "b.wav", "c.wav")
    assert run(*FIX, "-q").stderr == ""
    imported = run(*FIX, "-q", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "numpy" not in imported  # so no audio was read
    archive("a.wav", "d.wav", audio=WORN[::-1])
    Path("archive/b.gaps.yaml").write_text("keep: [[0.0, 0.5]]")
    os.utime("archive/c.wav", (1e9, 1e9))
    assert statuses(*FIX) == {"a.wav": "done", "b.wav": "done", "c.wav": "current", "d.wav": "done"}
    assert Path("restored/b.wav").read_bytes() == Path("archive/b.wav").read_bytes()
    Path("moved").mkdir()
    for folder in ("archive", "restored"):
        shutil.move(folder, "moved")
    assert set(statuses(*FIX, cwd="moved").values()) == {"current"}
    assert set(statuses(*FIX, "--sensitivity", "0.4", cwd="moved").values()) == {"done"}


def test_a_sidecar_adds_to_what_is_found():
    broken = WORN.copy()
    broken[11000:11200] = 0
    archive("a.wav", audio=broken)
    write_gaps([(11000, 11200)], "archive/a.gaps.yaml")
    run(*FIX)
    assert record("restored/a.wav")["totals"]["repairs"] == {"missing": 1, "click": 6}


@pytest.mark.parametrize("separator", [b"\n", b"\r\n", b"\0"])
def test_files_from_with_include_and_exclude(separator):
    files = ["a.wav", "b.flac", "old/c.wav", "new/d.wav", "new/._d.wav"]
    archive(*files)
    listing = separator.join(f"./archive/{name}".encode() for name in files) + separator
    run("fix", "--files-from", "-", "-o", "restored", "--include", "*.WAV", "--exclude", "old", input=listing)
    assert outputs() == ["archive/a.wav", "archive/new/d.wav"]


def test_outputs_inside_the_tree_are_passed_over():
    archive("a.wav")
    run("fix", "archive/a.wav", "-o", "archive/fixed.wav", "--removed", "archive/taken.wav")
    for _ in range(2):
        assert list(statuses("fix", "archive", "-o", "archive/out")) == ["a.wav"]


def test_two_inputs_never_share_an_output():
    archive("x/a.wav", "y/a.wav", "b.wav")
    done = run("fix", "archive/x/a.wav", "archive/y/a.wav", "archive/b.wav", "-o", "restored", status=1)
    assert done.stderr.count("is also another file's") == 2 and outputs() == ["b.wav"]
    run("fix", "archive/x", "archive/y", "-o", "both")
    assert outputs("both") == ["x/a.wav", "y/a.wav"]
    assert "overwrite the inputs" in run("fix", "archive", "-o", "archive", "--force", status=2).stderr
    assert "-o FOLDER" in run("fix", "archive", status=2).stderr


def test_nothing_is_written_in_a_bag():
    archive("data/a.wav")
    Path("archive/bagit.txt").write_text("BagIt-Version: 1.0\n")
    assert "BagIt" in run("fix", "archive/data/a.wav", status=2).stderr
    assert "BagIt" in run("fix", "archive", "-o", "archive/data/out", status=2).stderr
    run(*FIX)
    assert names("archive") == ["bagit.txt", "data/a.wav"]


def test_bad_files_stop_nothing_and_are_listed_last():
    archive("good.wav", "short.wav", "arriving.wav", "listed.wav")
    for name in ("short.wav", "arriving.wav"):
        os.truncate(f"archive/{name}", 9000)
    os.utime("archive/short.wav", (1e9, 1e9))
    Path("archive/letter.wav").write_text("This is a letter, not a recording. " * 9)
    Path("archive/gone.wav").symlink_to("nowhere.wav")
    Path("archive/listed.gaps.yaml").write_text("gapz: []")
    *_, summary, gone, letter, listed, short = run(*FIX, status=1).stderr.splitlines()
    assert summary == "6 files: 1 restored, 1 still being copied, 4 failed"
    assert "cannot be opened" in gone and "not audio" in letter and "line 1" in listed and "truncated" in short
    assert outputs() == ["good.wav"] and record("restored/short.wav")["state"] == "failed"
    archive("short.wav")
    assert statuses(*FIX, "--include", "short*", "--include", "arr*") == {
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


@pytest.fixture
def slow_archive():
    """Files that each take a second or more."""
    for name in ("a", "b", "c"):
        archive(f"{name}.wav", audio=TRUTH)
        write_gaps([(9000, 9020)], f"archive/{name}.gaps.yaml")
    return *FIX, "--remove", "none", "--method", "gibbs", "--iterations", "900", "--jobs", "2"


def start_and_find_a_worker(words, processes=None):
    """Start a run, and wait until some process holds a file's lock."""
    process = subprocess.Popen([RESTORE, *words], stderr=subprocess.PIPE, start_new_session=True, text=True)

    def working():
        for each in processes or psutil.Process(process.pid).children():
            if any(re.search(r"\.restore-\w+\.lock", file.path) for file in each.open_files()):
                return each
        return None

    return process, wait_for(working)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_signal_leaves_no_partial_output_and_no_worker(slow_archive, number, status):
    process, _ = start_and_find_a_worker(slow_archive)
    family = psutil.Process(process.pid).children()
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
    assert "Traceback" not in process.communicate()[1] and process.returncode == status
    wait_for(lambda: not any(each.is_running() and each.status() != "zombie" for each in family), 20)
    assert all(name.startswith(".restore") and number == signal.SIGKILL for name in outputs())
    run(*FIX, "--remove", "none")
    assert outputs() == ["a.wav", "b.wav", "c.wav"]


def test_a_signal_that_strikes_in_a_callback_is_not_lost():
    script = """
import ctypes, signal, time
from restore_cli.basics.interrupts import exit_on
exit_on(signal.SIGTERM)
ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGTERM))()
for _ in range(3000):
    time.sleep(0.01)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (done.returncode, done.stderr) == (143, b"")


def test_a_killed_worker_fails_one_file_and_an_overlapping_run_leaves(slow_archive):
    process, worker = start_and_find_a_worker(slow_archive)
    worker.kill()
    assert "another run is writing" in run(*FIX, status=75).stderr
    errors = process.communicate()[1]
    assert process.returncode == 1 and "2 restored, 1 failed" in errors and "lack of memory" in errors
    assert len(outputs()) == 2


def test_a_file_that_changes_while_it_is_read_waits(slow_archive):
    process, _ = start_and_find_a_worker([*slow_archive, "--include", "a.wav"])
    while process.poll() is None:
        os.utime("archive/a.wav")
    assert process.returncode == 0 and "still being copied" in process.stderr.read() and not outputs()


def test_one_output_is_locked_against_a_run_on_that_file_alone(slow_archive):
    process, _ = start_and_find_a_worker([*slow_archive, "--include", "a.wav", "--iterations", "100000"])
    try:
        run("fix", "archive/a.wav", "-o", "restored/a.wav", status=75)
    finally:
        process.terminate()
        process.communicate()


def test_cron_with_nowhere_to_cache(tmp_path):
    """A file named __pycache__ blocks the install folder, and a file as home blocks that, even for root."""
    shutil.copytree(ROOT / "restore_cli", "install/restore_cli", ignore=shutil.ignore_patterns("__pycache__"))
    for folder in [path for path in Path("install").rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()
    Path("home").touch()
    Path("tmp").mkdir()
    archive("a.wav")
    write_gaps([(9000, 9020)])
    bare = {
        "PATH": "/usr/bin:/bin",
        "HOME": f"{tmp_path}/home",
        "PYTHONPATH": f"{tmp_path}/install",
        "TMPDIR": f"{tmp_path}/tmp",
    }
    words = "fix", "archive/a.wav", "--gaps", "gaps.yaml", "--force"
    assert "compiling" in run(*words, env=bare).stderr
    assert "compiling" not in run(*words, env=bare).stderr
    assert [path.stat().st_mode & 0o777 for path in Path("tmp").iterdir()] == [0o700]


def test_a_terminal_gets_a_bar_with_the_time_left():
    archive("a.wav", "b.wav")
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    subprocess.run([RESTORE, *FIX], stderr=theirs, check=True)
    assert re.search(r"2 files +\d+%.* left", os.read(ours, 65536).decode())


def test_verify_names_what_no_longer_matches():
    archive("a.wav", "b.wav", "c.wav", "d.wav")
    run(*FIX)
    before = Path("restored/a.wav").stat()
    with Path("restored/a.wav").open("r+b") as file:  # bit rot keeps size and time
        file.seek(500)
        file.write(b"rot")
    os.utime("restored/a.wav", ns=(before.st_atime_ns, before.st_mtime_ns))
    Path("restored/b.wav").unlink()
    Path("restored/c.wav.json").write_text('{"format": 2}')
    summary, a, b, c = run("verify", "restored", status=1).stderr.splitlines()
    assert summary == "4 outputs: 1 match their records"
    assert "was altered" in a and "is missing" in b and "newer restore" in c
    archive("d.wav", audio=TRUTH)
    run("verify", "restored/d.wav")
    assert "input ../archive/d.wav was altered" in run("verify", "restored/d.wav", "--inputs", status=1).stderr


@pytest.fixture
def cluster():
    """The address of a scheduler on this machine, its process, and those of two workers."""

    def dask(*words):
        local = "--scheduler-file scheduler.json --host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
        command = [sys.executable, "-m", "dask", *words, *local.split()]
        return psutil.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)

    processes = [dask("scheduler", "--port", "0"), *(dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2))]
    try:
        found = wait_for(
            lambda: Path("scheduler.json").exists() and re.search(r'"(tcp://.*?)"', Path("scheduler.json").read_text())
        )
        yield found[1], processes[0], processes[1:]
    finally:
        for each in processes:
            with suppress(psutil.NoSuchProcess):
                each.kill()
            each.wait()


def test_a_cluster_survives_a_dead_worker_and_gives_the_same_audio(slow_archive, cluster):
    address, _, workers = cluster
    process, worker = start_and_find_a_worker([*slow_archive, "--scheduler", address], workers)
    worker.kill()
    assert "3 restored" in process.communicate(timeout=200)[1] and process.returncode == 0
    run(*slow_archive, "-o", "local")
    assert outputs() == ["a.wav", "b.wav", "c.wav"]
    assert all(Path("restored", name).read_bytes() == Path("local", name).read_bytes() for name in outputs())


def test_a_lost_scheduler_fails_the_unfinished_files_by_name(slow_archive, cluster):
    address, scheduler, workers = cluster
    process, _ = start_and_find_a_worker([*slow_archive, "--scheduler", address], workers)
    for each in (scheduler, *workers):
        each.kill()
    errors = process.communicate(timeout=200)[1]
    summary, *failures = (line for line in errors.splitlines() if "no workers yet" not in line)
    assert (process.returncode, summary) == (1, "3 files: 3 failed")
    assert all(f"the scheduler at {address} was lost" in line for line in failures)
