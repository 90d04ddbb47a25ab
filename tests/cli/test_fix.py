"""The promises, for one file."""

import csv
import gzip
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import restore_cli
from tests.support import RATE, RESTORE, chord, cut, names, read, record, run, sdr, write, write_gaps

GAPS = [(9000, 9100), (30000, 30441)]
FIX = "fix", "song.wav", "--gaps", "gaps.yaml"
OUTPUT = Path("song.restored.wav")
TRUTH = chord(channels=2)


@pytest.fixture(autouse=True)
def broken():
    write_gaps(GAPS)
    return write("song.wav", cut(TRUTH, GAPS))


def test_the_main_job(broken):
    original = Path("song.wav").read_bytes()
    done = run(*FIX, "--method", "gibbs", "--removed", "taken.wav")
    assert done.stdout == b"" and "4 gaps" in done.stderr
    assert Path("song.wav").read_bytes() == original
    assert sdr(TRUTH, read(OUTPUT)) > 50
    assert np.array_equal(read("taken.wav"), broken - read(OUTPUT))
    assert names() == ["gaps.yaml", str(OUTPUT), f"{OUTPUT}.json", f"{OUTPUT}.repairs.csv.gz", "song.wav", "taken.wav"]

    about = record(OUTPUT)
    assert (about["format"], about["state"], about["settings"]["method"]) == (1, "done", "gibbs")
    assert about["totals"]["changed_samples"] == np.count_nonzero(broken != read(OUTPUT))
    for known in (about["input"], about["output"], about["lists"]["gaps"], about["table"], about["removed"]):
        path = Path(known["path"])
        assert not path.is_absolute() and (known["size"], known["mtime_ns"]) == (
            path.stat().st_size,
            path.stat().st_mtime_ns,
        )
        assert known["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    with gzip.open(about["table"]["path"], "rt") as table:
        rows = list(csv.DictReader(table))
    assert [(row["start"], row["length"], row["channel"]) for row in rows[1:3]] == [
        ("9000", "100", "2"),
        ("30000", "441", "1"),
    ]
    assert all(len(row["band_db"].split()) == 7 for row in rows)


def test_a_mask_and_python_give_the_same_audio_as_a_list(broken):
    np.save("mask.npy", cut(np.zeros(RATE, bool), GAPS, True))
    run(*FIX, "--order", "64", "--window", "4096")
    run("fix", "song.wav", "--mask", "mask.npy", "-o", "masked.wav", "--order", "64", "--window", "4096", "--jobs", "1")
    assert Path("masked.wav").read_bytes() == OUTPUT.read_bytes()
    result = restore_cli.fix(broken, RATE, gaps=GAPS, settings=restore_cli.Settings(order=64, window="4096"))
    assert np.array_equal(np.rint(result.audio * 2**15) / 2**15, read(OUTPUT))


def test_a_gap_that_is_too_long_is_named_and_the_rest_is_repaired():
    truth, gaps = chord(4), [(9000, 9100), (RATE, RATE * 7 // 2)]
    before = write("song.wav", cut(truth, gaps))
    write_gaps(gaps)
    for _ in range(2):  # also when the output is up to date
        assert "0:01.000 to 0:03.500" in run(*FIX, "-q", status=1).stderr
    assert np.array_equal(read(OUTPUT)[9100:], before[9100:]) and sdr(truth[9000:9100], read(OUTPUT)[9000:9100]) > 30
    assert "longer than" in record(OUTPUT)["left_alone"][0]["reason"]


def test_dry_run_writes_nothing():
    done = run(*FIX, "--dry-run", "--json", "-o", "new/out.wav")
    assert json.loads(done.stdout)["totals"]["repairs"] == {"missing": 4}
    assert sorted(map(str, Path().iterdir())) == ["gaps.yaml", "song.wav"]


@pytest.mark.parametrize("option", ["-o", "--removed"])
@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_the_input_is_never_written(option, link):
    original = Path("song.wav").read_bytes()
    if link:
        link("song.wav", "other.wav")
    assert "overwrite the input" in run(*FIX, option, "other.wav" if link else "song.wav", "--force", status=2).stderr
    assert Path("song.wav").read_bytes() == original


def test_only_its_own_unaltered_output_is_replaced():
    OUTPUT.write_bytes(b"somebody's work")
    assert "has no record" in run(*FIX, status=1).stderr
    assert OUTPUT.read_bytes() == b"somebody's work"
    run(*FIX, "--force")
    assert "up to date" in run(*FIX).stderr

    first = OUTPUT.read_bytes()
    write_gaps(GAPS[:1])
    run(*FIX)
    assert OUTPUT.read_bytes() != first

    write_gaps(GAPS, "other.yaml")
    write("other.wav", TRUTH)
    assert "gaps.yaml, which this run lacks" in run("fix", "song.wav", status=1).stderr
    assert "which this run lacks" in run("fix", "song.wav", "--gaps", "other.yaml", status=1).stderr
    assert "another input" in run("fix", "other.wav", "--gaps", "gaps.yaml", "-o", OUTPUT, status=1).stderr
    OUTPUT.write_bytes(OUTPUT.read_bytes()[:-2] + b"me")
    assert "was altered" in run(*FIX, status=1).stderr


def test_other_files_in_the_way_are_spared():
    for name, options in ((f"{OUTPUT}.json", ()), ("taken.wav", ("--removed", "taken.wav"))):
        Path(name).write_text('{"catalogue": 12}')
        assert "--force" in run(*FIX, *options, status=1).stderr
        assert Path(name).read_text() == '{"catalogue": 12}' and not OUTPUT.exists()
        Path(name).unlink()


@pytest.mark.parametrize("renames", range(4))
def test_a_kill_between_any_two_steps_of_the_commit_wedges_nothing(renames):
    run(*FIX)
    old = OUTPUT.read_bytes()
    write_gaps(GAPS[:1])
    script = f"""
import itertools, os
from restore_cli.cli.main import main
real, count = os.replace, itertools.count()
os.replace = lambda a, b: os.kill(os.getpid(), 9) if ".restore-" in str(a) and next(count) == {renames} else real(a, b)
main()
"""
    assert subprocess.run([sys.executable, "-c", script, *FIX]).returncode == -9
    left = OUTPUT.read_bytes()
    run(*FIX)
    assert left in (old, OUTPUT.read_bytes()) and OUTPUT.read_bytes() != old
    assert len(names()) == 5
    run("verify", OUTPUT)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "gibs"], "did you mean gibbs"),
        (["--order", "0"], "order: '0'"),
        (["--order", "900", "--window", "1000"], "too short for order"),
        (["--iterations", "5", "--burn-in", "5"], "leaves none"),
        (["--mask", "absent.npy"], "absent.npy"),
        (["--profile", "shelac"], "gentle, shellac, tape, vinyl"),
        (["-o", "out.wma"], "must end in"),
        (["-o", "-", "--json"], "cannot share stdout"),
        (["song.wav", "gaps.yaml"], "several inputs"),
    ],
)
def test_wrong_usage_exits_2(options, message):
    assert message in run(*FIX, *options, status=2).stderr
    assert names() == ["gaps.yaml", "song.wav"]


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_reader_that_closes_early(unbuffered):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen(
        [RESTORE, *FIX, "-o", "-", "-q"], env=os.environ | {"PYTHONUNBUFFERED": unbuffered}, **pipes
    )
    process.stdout.read(2000)  # past the header, so that the last write has begun
    process.stdout.close()
    assert process.stderr.read().decode().splitlines() == [
        "restore: song.wav: the reader of the output closed it early"
    ]
    assert process.wait() == 1


def test_help_imports_no_numeric_library():
    imported = run("fix", "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "click" in imported and not any(name in imported for name in ("numpy", "scipy", "numba", "soundfile"))


def test_shell_completion():
    words = {"_RESTORE_COMPLETE": "bash_complete", "COMP_WORDS": "restore fix --profile sh", "COMP_CWORD": "3"}
    assert run(env=os.environ | words).stdout.split() == [b"plain,shellac"]
