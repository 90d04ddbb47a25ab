"""`detect` writes what the name of its output asks for."""

from pathlib import Path

import numpy as np
import pytest
import yaml

from restore_cli.damage.entries import Shape
from restore_cli.damage.masks import MASK_SUFFIXES, mask_bytes, read_mask
from restore_cli.damage.spans import make_spans
from restore_cli.stages import KINDS
from tests.support import RATE, chord, cut, mains, names, read, run, with_clicks, write

DETECT = "detect", "side.wav", "--jobs", "1"


def test_a_mask_marks_what_the_list_does_and_can_be_fed_back():
    audio = chord(0.5, channels=2)
    audio[:, 1:] = with_clicks(audio[:, 1:])[0]
    write("side.wav", audio)
    expected = np.zeros(audio.shape, bool)
    for entry in yaml.safe_load(run(*DETECT).stdout)["gaps"]:
        expected[entry["start"] : entry["end"], entry["channel"] - 1] = True
    assert expected[:, 1].any() and not expected[:, 0].any()
    for name, load in (("found.npy", np.load), ("side.mask.txt", np.loadtxt), ("Side_Mask.WAV", read)):
        run(*DETECT, "-o", name)
        assert np.array_equal(load(name) != 0, expected)
    assert run(*DETECT, "--format", "mask").stdout == Path("side.mask.txt").read_bytes()
    run("fix", "side.wav", "--mask", "found.npy", "--kind", "click", "-o", "masked.wav")
    changed = read("masked.wav") != read("side.wav")
    assert changed.any() and not (changed & ~expected).any()


def test_a_mask_leaves_out_damage_that_it_would_have_replaced():
    audio = chord(3.0)
    write("side.wav", cut(audio + mains(len(audio), 50), [(RATE, RATE + 200)]))
    assert "leaves out hum" in run(*DETECT, "--remove", "hum,dropouts", "-o", "found.npy", "-q").stderr
    mask = np.load("found.npy")
    assert mask.shape == (len(audio),) and mask[RATE : RATE + 200].all() and mask.sum() < 300


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("-o", "found.npz"), "cannot write a mask as found.npz"),
        (("-o", "found.mat"), "end it in one of .npy"),
        (("-o", "found.wav"), ".mask.wav for a mask"),
        (("-o", "found.npy", "--format", "yaml"), "disagree"),
        (("-o", "found.yaml", "--format", "mask"), "cannot write a mask"),
    ],
)
def test_a_name_that_cannot_be_honoured_is_refused(words, message):
    write("side.wav", chord(0.1))
    assert message in run(*DETECT, *words, status=2).stderr and names() == ["side.wav"]


@pytest.mark.parametrize("suffix", MASK_SUFFIXES)
@pytest.mark.parametrize("channels", [1, 2])
def test_each_kind_of_mask_reads_back_across_blocks(suffix, channels):
    shape, spans = Shape(8000, channels, 2**18 + 900), [(0, 3), (2**18 - 5, 2**18 + 7), (2**18 + 899, 2**18 + 900)]
    tables = (make_spans([start], [end], channels - 1, KINDS["click"]) for start, end in spans)
    Path(f"mask{suffix}").write_bytes(b"".join(mask_bytes(tables, shape, suffix)))
    flags = np.hstack(list(read_mask(Path(f"mask{suffix}"), shape)))
    assert np.flatnonzero(flags[-1]).tolist() == [frame for span in spans for frame in range(*span)]
    assert not flags[:-1].any()
