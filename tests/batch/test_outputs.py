"""The files of one job appear together, stay current together, and make way together."""

import json
import shutil
from pathlib import Path

import pytest

from tests.batch.support import archive, on_a_share, statuses
from tests.support import chord, names, record, run

FIX = "fix", "archive", "-o", "out", "--remove", "none", "--jobs", "1"
# Has the real command write the parts that $PARTS names, and findings. It dies at the rename that $DIE_AT counts.
WITH_PARTS = """
import itertools, os
from restore_cli.batch import outputs, staging
from restore_cli.records.record import FINDINGS, part_role

seal, commit, renames = outputs.Outputs.seal, staging.Staged.commit, itertools.count(1)

def seal_with_parts(self, record):
    if FINDINGS not in self._files:
        self.open(FINDINGS).write(b"findings")
    for name in os.environ["PARTS"].split():
        self.open(part_role(name)).write(f"{name} with seed {record.settings['seed']}".encode())
    return seal(self, record)

def commit_or_die(self):
    if str(next(renames)) == os.environ["DIE_AT"]:
        os._exit(9)
    commit(self)

outputs.Outputs.seal, staging.Staged.commit = seal_with_parts, commit_or_die
"""
BESIDE = ["a.wav", "a.wav.findings.zip", "a.wav.json", "a.wav.repairs.csv.gz"]


def writing(parts, die_at=0):
    return on_a_share(WITH_PARTS) | {"PARTS": parts, "DIE_AT": str(die_at)}


@pytest.fixture(autouse=True)
def _one_recording(_in_an_empty_folder):
    archive("a.wav", audio=chord(0.05))


def test_all_files_are_recorded_current_and_verified():
    run(*FIX, env=writing("1.wav 2.wav"))
    assert names("out") == sorted([*BESIDE, "a/1.wav", "a/2.wav"])
    assert [part["path"] for part in record("out/a.wav")["parts"]] == ["a/1.wav", "a/2.wav"]
    assert statuses(*FIX) == {"a.wav": "current"}
    assert "1 output: 1 match" in run("verify", "out").stderr
    assert "3 written by restore" in run("fix", "out", "-o", "again", "-n").stderr

    shutil.copytree("out", "copy", copy_function=shutil.copyfile)  # which loses the times
    assert statuses(*FIX, "-o", "copy") == {"a.wav": "current"}
    assert record("copy/a.wav")["parts"][1]["mtime_ns"] == Path("copy/a/2.wav").stat().st_mtime_ns


@pytest.mark.parametrize("name", ["a/2.wav", "a.wav.findings.zip", "a.wav.repairs.csv.gz"])
def test_a_lost_file_fails_verification_and_is_made_again(name):
    run(*FIX, env=writing("1.wav 2.wav"))
    Path("out", name).unlink()
    assert f"{name} is missing" in run("verify", "out", status=1).stderr
    assert statuses(*FIX, env=writing("1.wav 2.wav")) == {"a.wav": "done"}
    run("verify", "out")


def test_only_our_own_unaltered_files_go_when_the_set_changes():
    run(*FIX, env=writing("1.wav 2.wav edited.wav"))
    Path("out/a/edited.wav").write_text("an hour's work")
    Path("out/a/cover.jpg").write_text("a picture")
    run(*FIX, "--seed", "1", env=writing("1.wav 3.wav"))
    assert names("out/a") == ["1.wav", "3.wav", "cover.jpg", "edited.wav"]
    for name in ("cover.jpg", "edited.wav"):
        Path("out/a", name).unlink()
    run(*FIX, "--seed", "2", env=writing(""))
    assert names("out") == BESIDE and not Path("out/a").exists()


def test_a_part_that_may_not_be_written_stops_them_all():
    run(*FIX, env=writing("1.wav 2.wav"))
    Path("out/a/2.wav").write_text("an hour's work")
    Path("out/a/3.wav").write_text("somebody's")
    for parts, words in (("1.wav 2.wav", "2.wav was altered"), ("1.wav 3.wav", "3.wav exists, and has no record")):
        assert words in run(*FIX, "--seed", "1", env=writing(parts), status=1).stderr
        assert [path.read_text() for path in sorted(Path("out/a").iterdir())] == [
            "1.wav with seed 0",
            "an hour's work",
            "somebody's",
        ]
        assert record("out/a.wav")["settings"]["seed"] == 0


@pytest.mark.parametrize("rename", [1, 2, 5, 7])
def test_kills_during_two_commits_in_a_row_leave_nothing_in_the_way(rename):
    one = "fix", "archive/a.wav", "-o", "out/a.wav", "--remove", "none", "--seed"
    run(*one, 0, env=writing("1.wav 2.wav old.wav"))
    run(*one, 1, env=writing("1.wav 2.wav", rename), status=9)
    run("verify", "out", status=int(rename > 1))
    run(*one, 2, env=writing("1.wav 2.wav", 2), status=9)
    run(*one, 3, env=writing("1.wav"))
    assert names("out") == sorted([*BESIDE, "a/1.wav"])
    run("verify", "out")


def test_removed_audio_and_the_files_of_a_copied_record_stay():
    one = "fix", "archive/a.wav", "--remove", "none", "-o"
    run(*one, "out/a.wav", "--removed", "taken.wav", env=writing("1.wav"))
    for suffix in ("", ".json"):
        shutil.copy(f"out/a.wav{suffix}", f"out/b.wav{suffix}")
    run(*one, "out/b.wav", "--seed", "1")
    run("verify", "out")
    run(*one, "out/a.wav", "--seed", "1")
    assert Path("taken.wav").exists()


def test_an_edited_record_cannot_have_a_file_elsewhere_deleted():
    run(*FIX)
    fields = record("out/a.wav")
    Path("out/a.wav.json").write_text(json.dumps(fields | {"parts": [fields["input"]], "findings": fields["input"]}))
    run(*FIX, "--seed", "1")
    assert names("archive") == ["a.wav"]


def test_findings_never_overwrite_a_list():
    Path("a.wav.findings.zip").write_text("gaps: []")
    done = run("fix", "archive/a.wav", "-o", "a.wav", "--gaps", "a.wav.findings.zip", "--force", status=2)
    assert "would overwrite the input" in done.stderr
