"""The command does what a list or an option plainly means, and asks where that is not plain."""

import os
from pathlib import Path

import numpy as np
import pytest

from tests.support import RATE, chord, cut, names, noise, read, record, run, sdr, with_clicks, write
from tests.test_collections import statuses

TRUTH = chord(1.0)
WORN, PLACES = with_clicks(TRUTH, per_second=6)
FIX = "fix", "side.wav", "--gaps", "list.txt", "--jobs", "1"
OUTPUT = "side.restored.wav"


def listed(text):
    Path("list.txt").write_text(text)


def changed_clicks(before, output=OUTPUT):
    after = read(output)
    return [bool((after[place : place + 20] != before[place : place + 20]).any()) for place in PLACES]


def test_marker_names_are_free_text_and_audition_counts_at_its_own_rate():
    gaps = [(4410, 4851), (22050, 22491)]
    before = write("side.wav", cut(TRUTH, gaps))
    header = "Name\tStart\tDuration\tTime Format\tType\tDescription\n"
    for text in (
        "0.100000\t0.110000\tin, out\n0.500000\t0.510000\tstart;end\n",
        header + '# 1\t4800\t480\t48000 Hz\tCue\t\n"open\t24000\t480\t48000 Hz\tCue\t\n',
    ):
        listed(text)
        run(*FIX)
        assert np.array_equal(cut(read(OUTPUT), gaps), before) and sdr(TRUTH, read(OUTPUT)) > 45


@pytest.mark.parametrize(
    "text", ["0.0\t0.5\tkeep this\n", "start,end,type\n0.0,0.5,keep\n", "- {start: 0.0, end: 0.5, label: keep}"]
)
def test_a_label_that_says_keep(text):
    before = write("side.wav", WORN)
    listed(text)
    run(*FIX, "--remove", "clicks")
    assert np.array_equal(read(OUTPUT)[: RATE // 2], before[: RATE // 2]) and all(changed_clicks(before)[3:])


def test_a_region_labelled_crackle_loses_its_clicks_and_keeps_its_music():
    before = write("side.wav", WORN)
    listed("0.0\t0.5\tcrackle\n")
    run(*FIX)
    half = slice(RATE // 2)
    assert changed_clicks(before) == [True] * 3 + [False] * 3 and np.mean(read(OUTPUT) != before) < 0.01
    assert sdr(TRUTH[half], read(OUTPUT)[half]) > sdr(TRUTH[half], before[half]) + 15


@pytest.mark.parametrize(
    "text",
    [
        "0.3\t0.6\tsecond verse\n",
        "0.3\t0.6\t\n",
        "start,end,notes\n0.3,0.6,not sure\n",
        "- {start: 0.3, end: 0.6, label: no clicks here}",
        "0.3\t0.31\tkeep the rim shot\n",
    ],
)
def test_sound_under_a_doubtful_label_is_not_replaced(text):
    write("side.wav", TRUTH)
    listed(text)
    assert "0:00.300 to 0:00." in run(*FIX, status=2).stderr and names() == ["list.txt", "side.wav"]


def test_there_is_no_doubt_about_a_hole_or_a_stated_kind():
    write("side.wav", TRUTH)
    listed("0.28\t0.62\tsecond verse\n")
    assert "1 synthesised" in run(*FIX, "--dry-run", "--kind", "missing").stderr
    write("side.wav", cut(TRUTH, [(RATE * 3 // 10, RATE * 6 // 10)]) + 2e-4 * noise(TRUTH.shape))
    assert "1 synthesised" in run(*FIX, "--dry-run").stderr


def test_a_keep_stretch_in_whole_seconds_is_never_read_as_samples():
    write("side.wav", chord(6, 8000), 8000)
    listed("keep: [{start: 2, end: 7}]")
    assert "7 could be seconds or samples" in run(*FIX, status=2).stderr


def test_a_keep_stretch_with_a_kind_holds_back_only_that_kind():
    gap = [(PLACES[0] + 2000, PLACES[0] + 2100)]
    before = write("side.wav", cut(WORN, gap))
    for keep in ("keep: [{start: 0.0s, end: 0.5s, kind: click}]", "  - {start: 0s, end: 0.5s, label: keep clicks}"):
        listed(f"unit: samples\ngaps:\n  - [{gap[0][0]}, {gap[0][1]}]\n{keep}")
        run(*FIX, "--remove", "clicks")
        assert changed_clicks(before) == [False] * 3 + [True] * 3
        assert sdr(TRUTH[slice(*gap[0])], read(OUTPUT)[slice(*gap[0])]) > 30


@pytest.mark.parametrize(("name", "words"), [("side.gaps.yaml", ()), ("list.txt", ("--gaps", "list.txt"))])
def test_an_entry_deleted_from_a_detected_list_is_not_found_again(name, words):
    before = write("side.wav", WORN)
    run("detect", "side.wav", "--profile", "shellac", "-o", name)
    lines = Path(name).read_text().splitlines(keepends=True)
    lines.remove([line for line in lines if "click" in line and "settles" not in line][-1])
    Path(name).write_text("".join(lines))
    assert "its list settles clicks" in run("fix", "side.wav", *words, "--profile", "shellac").stderr
    assert changed_clicks(before) == [True] * 5 + [False]


def test_a_list_that_two_recordings_could_claim():
    fix = "fix", "in", "-o", "out", "--remove", "none", "--jobs", "1"
    write("in/side.wav", chord(0.5, 96000), 96000)
    write("in/side.flac", chord(0.5))
    sidecar = Path("in/side.gaps.yaml")

    def repairs():
        return [record(f"out/side.{end}")["totals"]["repairs"].get("missing", 0) for end in ("wav", "flac")]

    sidecar.write_text("- [9600, 9700]")
    assert run(*fix, status=1).stderr.count("may be meant for side.") == 2
    assert "may be meant for side.wav" in run("fix", "in/side.flac", status=2).stderr
    sidecar.write_text("- [0.1, 0.101]")
    run(*fix)
    assert repairs() == [1, 1]
    sidecar.write_text("audio: {rate: 96000, frames: 48000}\ngaps: [[9600, 9700]]")
    run(*fix)
    assert repairs() == [1, 0]


def test_a_setting_typed_for_a_stage_that_does_not_run():
    write("side.wav", chord(0.2))
    for words in (("--reduction", "9"), ("--noise-from", "0-0.1", "--profile", "gentle")):
        assert "give --remove clicks,hiss" in run("fix", "side.wav", *words, status=2).stderr
    assert (
        "does not remove clicks" in run("detect", "side.wav", "--profile", "tape", "--sensitivity", 1, status=2).stderr
    )
    assert names() == ["side.wav"]
    # The command line says what to do, so this is a script that passes every option.
    assert "can do nothing" in run("fix", "side.wav", "--remove", "none", "--reduction", "9", "-q").stderr
    Path("mine.yaml").write_text("remove: none\nreduction: 9")
    assert run("fix", "side.wav", "--profile", "mine.yaml", "-q").stderr == ""
    Path("side.gaps.yaml").write_text("- {start: 0.0, end: 0.2, kind: hiss}")
    assert run("fix", "side.wav", "--profile", "mine.yaml", "--reduction", "6", "-q", "-n").stderr == ""


def test_a_lists_own_settings_win_and_keep_its_output_current():
    fix = "fix", "in", "-o", "out", "--remove", "none", "--jobs", "1"
    for name in "ab":
        write(f"in/{name}.wav", chord(0.1))
    Path("in/a.gaps.yaml").write_text("settings: {seed: 7}")
    run(*fix, "--seed", "1")
    assert [record(f"out/{name}.wav")["settings"]["seed"] for name in "ab"] == [7, 1]
    assert statuses(*fix, "--seed", "2") == {"a.wav": "current", "b.wav": "done"}
    imported = run(*fix, "--seed", "2", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "2 up to date" in imported and "numpy" not in imported  # so no list was read
