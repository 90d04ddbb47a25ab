"""No command writes to what it reads, by any name, and shares with odd habits still work."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.batch.support import on_a_share
from tests.support import RESTORE, chord, names, record, run, write, write_gaps

AUDIO = chord(0.1)
COPY = "--remove", "none"
NO_INODES = """
import os
def without_inode(real):
    def call(*words, **options):
        kind, (fields, extra) = real(*words, **options).__reduce__()
        return kind((fields[0], 0, *fields[2:]), extra)
    return call
os.stat, os.lstat, os.fstat = map(without_inode, (os.stat, os.lstat, os.fstat))
"""
NO_LOCKS = """
import fcntl
def flock(*_):
    raise OSError({}, "no locks here")
fcntl.flock = flock
"""


def contents():
    return {name: Path(name).read_bytes() for name in names() if not name.startswith("share")}


@pytest.mark.parametrize("choice", [("--include", "in/*"), ("--exclude", "b.wav"), ()])
def test_an_output_never_replaces_a_file_of_an_input_folder(choice):
    write("p/in/a.wav", AUDIO)
    write("p/in/in/a.wav", -AUDIO)
    before = contents()
    assert "would overwrite the input" in run("fix", "p/in", "-o", "p", "--force", *COPY, *choice, status=1).stderr
    assert before.items() <= contents().items() and names("p/in") == ["a.wav", "in/a.wav"]


@pytest.mark.parametrize(("link", "target"), [("in/z.wav", "../out/a.wav"), ("in/z", "../out")])
def test_nor_one_that_an_input_folder_links_to(link, target):
    write("in/a.wav", AUDIO)
    write("out/a.wav", -AUDIO)
    Path(link).symlink_to(target)
    before = contents()
    run("fix", "in", "-o", "out", "--force", "--exclude", "z*", *COPY, status=1)
    assert contents() == before


def test_force_still_redoes_our_own_outputs_in_an_input_folder():
    write("in/a.wav", AUDIO)
    for _ in range(2):
        assert "1 restored" in run("fix", "in", "-o", "in/out", "--force", *COPY).stderr


@pytest.mark.parametrize(
    "line",
    [
        "fix - -o - <song.wav 1<>song.wav",
        "fix - -o - <song.wav >>song.wav",
        "fix song.wav -o - >>linked.wav",
        "fix song.wav --json >>song.wav",
        "fix song.wav 2>>song.wav",
        "fix . -o ../elsewhere --json >>song.wav",
        "fix song.wav --gaps gaps.yaml -o - >>gaps.yaml",
        "fix - -o out.wav --removed linked.wav --force <song.wav",
        "fix song.wav -o out.wav --removed OUT.WAV",
        "fix song.wav -o - --record mine.yaml --profile mine.yaml --force",
        "fix song.wav -o - --record gaps.yaml --gaps gaps.yaml --force",
        "fix song.wav -o - --record mine.yaml --force >>mine.yaml",
        "fix - -o - --record song.wav --force </dev/null",
        "detect song.wav >>song.wav",
        "detect - -o page.html --force <song.wav",
        "detect song.wav -o mine.yaml --profile mine.yaml --force",
        "compare song.wav --gaps gaps.yaml --json >>song.wav",
    ],
)
def test_no_name_or_descriptor_leads_into_an_original(line):
    write("song.wav", AUDIO)
    os.link("song.wav", "linked.wav")
    os.link("song.wav", "page.html")
    write_gaps([(900, 920)])
    Path("mine.yaml").write_text("seed: 1\n")
    before = contents()
    done = subprocess.run(f"{RESTORE} {line}", shell=True, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 2 and contents() == before, done.stderr


def test_report_and_verify_spare_what_the_records_name():
    write("in/a.wav", AUDIO)
    Path("out").mkdir()
    Path("out/report.csv").write_text("start,end\n")
    os.link("in/a.wav", "page.html")
    run("fix", "in/a.wav", "-o", "out/", "--gaps", "out/report.csv")
    before = contents()
    for line in ("report out --force", "report out/a.wav -o page.html --force", "verify out --json >>in/a.wav"):
        done = subprocess.run(f"{RESTORE} {line}", shell=True, capture_output=True, text=True)
        assert done.returncode == 2 and "would overwrite the input" in done.stderr
    assert "exists" in run("fix", "in/a.wav", "-o", "-", "--record", "out/a.wav.json", status=1).stderr
    assert contents() == before


def test_a_share_where_every_inode_is_0():
    share = on_a_share(NO_INODES)
    for name in ("a.wav", "x/b.wav", "x/y/c.wav"):
        write(f"in/{name}", AUDIO)
    Path("in/x/loop").symlink_to("..")
    assert "3 restored" in run("fix", "in", "-o", "out", "-j", "1", *COPY, env=share).stderr
    assert "3 restored" in run("fix", "in", "-o", "out", "-j", "1", "--force", *COPY, env=share).stderr
    assert "3 match" in run("verify", "out", env=share).stderr
    assert "overwrite" in run("fix", "in/a.wav", "-o", "in/x/loop/a.wav", "--force", status=2, env=share).stderr
    with Path("in/a.wav").open("rb") as file:
        assert "overwrite" in run("fix", "-", "-o", "in/a.wav", "--force", status=2, env=share, stdin=file).stderr


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK])
def test_a_share_without_locks_is_written_and_still_keeps_runs_apart(number):
    share = on_a_share(NO_LOCKS.format(number) + NO_INODES * (number == errno.ENOLCK))
    write("in/a.wav", AUDIO)
    script = """
import pathlib
from restore_cli.batch.staging import folder_lock
with folder_lock(pathlib.Path("out")):
    print(flush=True)
    input()
"""
    with subprocess.Popen([sys.executable, "-c", script], env=share, stdin=-1, stdout=-1) as holder:
        holder.stdout.readline()
        run("fix", "in", "-o", "out", *COPY, env=share, status=75)
        holder.kill()
    run("fix", "in", "-o", "out", *COPY, env=share)
    assert names("out") == ["a.wav", "a.wav.json", "a.wav.repairs.csv.gz"] and record("out/a.wav")["state"] == "done"


def test_names_that_an_output_disk_cannot_tell_apart():
    for name in ("a.wav", "A.wav", "b.wav"):
        write(f"in/{name}", AUDIO)
    Path("out").mkdir()
    Path("out/.RESTORE.LOCK").symlink_to(".restore.lock")  # how a disk that ignores case looks
    assert run("fix", "in", "-o", "out", "--force", *COPY, status=1).stderr.count("is also another file's") == 2
    assert Path("out/b.wav").exists() and not Path("out/a.wav").exists()
