"""Profiles and whole files from Python."""

from pathlib import Path

import numpy as np
import pytest

import restore_cli
from restore_cli import LockedError, RestoreError, Settings, UsageError, fix_file, load_profile
from restore_cli.api import as_the_command
from restore_cli.batch.redo import redo
from restore_cli.batch.staging import Staging
from tests.support import RATE, chord, cut, names, read, run, sdr, with_clicks, write, write_gaps

TRUTH = chord(0.5)


def test_profiles():
    Path("mine.yaml").write_text("remove: hiss\nreduction: 9")
    assert load_profile(Path("mine.yaml")) == Settings(remove="hiss", reduction=9)
    assert load_profile("shellac", sensitivity=0.5) == Settings(remove="clicks,hum")
    with pytest.raises(UsageError, match="is not a file, nor one of"):
        load_profile("shelac")


def test_a_file_is_restored_as_the_command_restores_it():
    write("in/side.wav", with_clicks(TRUTH)[0])
    Path("in/side.gaps.yaml").write_text("settings: {bits: 24}")
    done = fix_file(Path("in/side.wav"), "out/", profile="gentle")
    assert (done.output, done.status, done.record.own_settings) == (Path("out/side.wav"), "done", {"bits": "24"})
    assert sdr(TRUTH, read(done.output)) > sdr(TRUTH, read("in/side.wav")) + 10
    assert fix_file("in/side.wav", "out", settings=load_profile("gentle")).status == "current"
    assert "1 up to date" in run("fix", "in", "-o", "out", "--profile", "gentle").stderr
    run("fix", "in/side.wav", "-o", "command.wav", "--profile", "gentle")
    assert Path("command.wav").read_bytes() == done.output.read_bytes()


def test_the_guards_and_locks_hold():
    before = write("a.wav", cut(TRUTH, [(4000, 4100)]))
    write_gaps([(4000, 4100)])
    output = fix_file("a.wav", gaps="gaps.yaml", removed="taken.wav").output
    assert sdr(TRUTH, read(output)) > 50 and np.array_equal(read("taken.wav"), before - read(output))
    files = names()
    for arguments, error, words in (
        ({}, RestoreError, "gaps.yaml, which this run lacks"),
        ({"output": "a.wav", "force": True}, UsageError, "would overwrite the input"),
        ({"output": "-"}, UsageError, "one file to one file"),
        ({"profile": "tape", "settings": Settings()}, UsageError, "not both"),
    ):
        with pytest.raises(error, match=words):
            fix_file("a.wav", **arguments)
    with Staging() as staging, pytest.raises(LockedError):
        staging.lock(output)
        fix_file("a.wav", force=True)
    assert names() == files and np.array_equal(read("a.wav"), before)


def test_auto_takes_changes_and_is_redone_as_it_was_first_done():
    write("in/side.wav", with_clicks(chord(2), per_second=80)[0])
    done = fix_file("in/side.wav", "out/", profile="auto", format="flac", jobs=1)
    assert done.output.name == "side.flac" and done.record.settings["sensitivity"] == 0.6
    assert "1 up to date" in run("fix", "in", "-o", "out", "--profile", "auto", "--format", "flac").stderr
    Path("out/side.gaps.yaml").write_text("settings: {remove: hum}")
    assert redo(done.output).record.settings["remove"] == ["hum"]
    Path("out/side.gaps.yaml").write_text("")
    with as_the_command():
        again = redo(done.output).record
    assert (again.output.sha256, again.notes) == (done.record.output.sha256, done.record.notes)


def test_every_function_takes_settings_by_name():
    audio, gaps = with_clicks(chord(0.3))[0], [(5000, 5040)]
    by_name = restore_cli.fix(audio, RATE, gaps=gaps, settings=Settings(method="gibbs", order=20), method="em")
    whole = restore_cli.fix(audio, RATE, gaps=gaps, settings=Settings(method="em", order=20))
    assert np.array_equal(by_name.audio, whole.audio) and by_name.spread is None
    assert restore_cli.find_damage(audio, RATE) and not restore_cli.find_damage(audio, RATE, remove="none")
    with pytest.raises(UsageError, match="no channel 2"):
        restore_cli.survey(audio, RATE, channels=2)
    for function in (restore_cli.fix, restore_cli.find_damage, restore_cli.survey):
        with pytest.raises(UsageError, match="did you mean method"):
            function(audio, RATE, metod="em")
    with pytest.raises(UsageError, match="did you mean method"):
        restore_cli.fix_file("song.wav", metod="em")
