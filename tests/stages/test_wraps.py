"""Peaks that wrapped round are unwrapped exactly; signals that leap by nature stay."""

import json

import numpy as np
import pytest
from scipy import signal

from restore_cli import Gap, Settings, find_damage, fix
from tests.support import RATE, chord, noise, quantised, read, run, sdr, song, write

CLIPPING = Settings(remove="clipping")
PHASE = 2 * np.pi * 110.3 * np.arange(RATE)[:, None] / RATE


def overloaded(music, peak):
    truth = music * peak / np.abs(music).max()
    return truth, (truth + 1) % 2 - 1


@pytest.mark.parametrize("seed", range(8))
def test_wrapped_peaks_are_unwrapped_exactly(seed):
    generator = np.random.default_rng(seed)
    rate = int(generator.choice([22_050, 44_100, 96_000]))
    truth, wrapped = overloaded(song(rate) if seed % 2 else chord(1.5, rate, 2, seed), generator.uniform(1.02, 2.2))
    assert np.abs(fix(wrapped, rate, settings=CLIPPING).audio - truth).max() < 1e-9


def test_a_file_that_was_turned_down_afterwards_is_unwrapped_too():
    truth, wrapped = overloaded(chord(2), 1.4)
    assert sdr(0.7 * truth, fix(0.7 * wrapped, RATE, settings=CLIPPING).audio) > 60


@pytest.mark.parametrize(
    "audio",
    [
        0.98 * signal.square(PHASE) + 0.004 * noise(PHASE.shape),
        0.999 * signal.square(PHASE, 0.1),
        0.999 * signal.sawtooth(PHASE),
        0.999 * np.sin(PHASE * 150),
        np.random.default_rng(0).uniform(-1, 1, PHASE.shape),
    ],
    ids=["square wave", "pulses", "sawtooth", "high tone", "noise"],
)
def test_what_leaps_by_nature_is_not_unwrapped(audio):
    assert "wrapped" not in {gap.kind for gap in find_damage(quantised(audio), RATE, settings=CLIPPING)}


def test_a_listed_passage_is_unwrapped_and_a_sound_one_is_left():
    truth, wrapped = overloaded(np.vstack([chord(1) * np.hanning(RATE)[:, None], chord(1) / 9]), 1.5)
    gaps = [Gap(100, RATE - 100, kind="wrapped"), Gap(RATE + 100, RATE + 900, kind="wrapped")]
    assert np.abs(fix(wrapped, RATE, gaps=gaps).audio - truth).max() < 1e-9


def test_the_command_reports_wrapped_peaks_and_makes_room_for_them():
    truth, wrapped = overloaded(song(), 1.3)
    write("loud.wav", wrapped)
    assert "clipping" in json.loads(run("survey", "loud.wav", "--json").stdout)["found"]
    assert "wrapped peaks" in run("fix", "loud.wav", "--remove", "clipping", "-o", "out.wav").stderr
    out = read("out.wav")
    assert sdr(truth, out * np.sum(truth * out) / np.sum(out * out)) > 70
