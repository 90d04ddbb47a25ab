"""Folders and lists of files, through the real command."""

import os
import pty
import re
import shutil
import subprocess
import termios
from pathlib import Path

import pytest

from tests.batch.support import FIX, TRUTH, WORN, archive, outputs, statuses
from tests.support import RESTORE, ROOT, names, read, record, run, sdr, write_gaps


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
    broken[14000:14200] = 0
    archive("a.wav", audio=broken)
    write_gaps([(14000, 14200)], "archive/a.gaps.yaml")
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
