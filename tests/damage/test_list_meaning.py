"""The command does what a gap list plainly means, and asks where that is not plain."""

from pathlib import Path

import numpy as np
import pytest

from tests.support import RATE, chord, cut, names, noise, read, run, sdr, with_clicks, write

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
    assert "synthesised sound" in run(*FIX, "--dry-run", "--kind", "missing").stderr
    write("side.wav", cut(TRUTH, [(RATE * 3 // 10, RATE * 6 // 10)]) + 2e-4 * noise(TRUTH.shape))
    assert "synthesised sound" in run(*FIX, "--dry-run").stderr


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
