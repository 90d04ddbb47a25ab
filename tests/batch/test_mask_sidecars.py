"""`song.mask.npy` is used as `song.gaps.yaml` is."""

from pathlib import Path

import numpy as np
import pytest

from tests.batch.support import statuses
from tests.support import chord, cut, read, record, run, sdr, write, write_gaps

FIX = "fix", "in", "-o", "out", "--remove", "none", "--jobs", "1"
TRUTH, GAPS = chord(0.2), [(2000, 2030), (6000, 6030)]


def save_mask(path, gaps, frames=None):
    Path(path).parent.mkdir(exist_ok=True)
    with Path(path).open("wb") as file:
        np.save(file, cut(np.zeros(frames or len(TRUTH), bool), gaps, True))


def gaps_filled(output):
    return record(output)["totals"]["repairs"].get("missing", 0)


@pytest.mark.parametrize("name", ["in/song.mask.npy", "out/SONG.wav.MASK.NPY"])
def test_a_mask_is_added_changed_lost_and_taken_back(name):
    for each in ("song", "other"):
        write(f"in/{each}.wav", cut(TRUTH, GAPS))
    run(*FIX)
    save_mask(name, GAPS[:1])
    assert "is new" in run("verify", "out", "--inputs", status=1).stderr
    assert statuses(*FIX) == {"song.wav": "done", "other.wav": "current"} and gaps_filled("out/song.wav") == 1
    save_mask(name, GAPS)
    assert statuses(*FIX)["song.wav"] == "done" and sdr(TRUTH, read("out/song.wav")) > 50
    assert statuses(*FIX)["song.wav"] == "current"
    run("fix", "in/song.wav", "--mask", name, "-o", "named.wav")
    assert np.array_equal(read("named.wav"), read("out/song.wav"))

    Path(name).unlink()
    write_gaps([], Path(name).with_name("song.gaps.yaml"))  # a new list does not stand for the lost mask
    assert "which this run lacks" in run(*FIX, status=1).stderr and gaps_filled("out/song.wav") == 2
    save_mask(name, []) if name.startswith("in") else Path(name).touch()
    assert statuses(*FIX)["song.wav"] == "done" and gaps_filled("out/song.wav") == 0
    Path(name).unlink()
    run(*FIX)


def test_a_mask_and_a_list_add_up_unless_the_damage_is_given():
    write("song.wav", cut(TRUTH, GAPS))
    save_mask("song.mask.npy", GAPS[:1])
    write_gaps(GAPS[1:], "song.gaps.yaml")
    run("fix", "song.wav", "--remove", "none")
    assert gaps_filled("song.restored.wav") == 2
    said = run("fix", "song.wav", "--gaps", "song.gaps.yaml", "-o", "given.wav").stderr
    assert "add --mask song.mask.npy" in said and gaps_filled("given.wav") == 1


def test_masks_that_match_nothing_or_two_recordings():
    write("in/song.wav", cut(TRUTH, GAPS))
    write("in/song.flac", chord(0.3))
    write("in/short.wav", chord(0.1))
    for name in ("in/song", "in/short", "in/snog", "out/snog"):
        save_mask(f"{name}.mask.npy", GAPS)
    said = run(*FIX, status=1).stderr
    assert said.count("snog.mask.npy: this mask matches no recording") == 2 and "has a length of 8820" in said
    assert [gaps_filled(f"out/song.{end}") for end in ("wav", "flac")] == [2, 0]
