"""The delay between the channels of a mono recording."""

import numpy as np
import pytest
from scipy import interpolate, signal

from restore_cli import Settings, fix
from tests.support import RATE, chord, noise, read, record, run, sdr, song, with_clicks, write

AZIMUTH = Settings(remove="azimuth")


def late(audio, frames):
    fine = signal.resample_poly(audio, 8, 1, window=("kaiser", 10))
    return interpolate.CubicSpline(np.arange(len(fine)) / 8, fine)((np.arange(len(audio)) - frames).clip(0))


def pair(left, right, hiss=1e-5):
    return np.column_stack([left, right]) + hiss * noise((len(left), 2))


@pytest.mark.parametrize(("frames", "gain"), [(2.6, 1), (-0.3, 0.6), (14, 1), (1.2, -1)])
def test_a_delay_is_measured_to_a_fraction_of_a_sample(frames, gain):
    music = song()[:, 0]
    skewed = pair(music, gain * late(music, frames))
    result = fix(skewed, RATE, settings=AZIMUTH)
    assert result.totals.azimuth_us * RATE / 1e6 == pytest.approx(frames, abs=0.02)
    assert np.array_equal(result.audio[:, 0], skewed[:, 0])
    assert sdr(gain * music, result.audio[:, 1]) > sdr(gain * music, skewed[:, 1]) + 25


def test_a_wandering_delay_is_followed_across_blocks_whatever_the_jobs():
    music = np.tile(song()[:, 0], 3)
    skewed = pair(music, late(music, 2 + 1.5 * np.sin(np.arange(len(music)) / RATE)))
    one, three = (fix(skewed, RATE, settings=AZIMUTH, jobs=jobs).audio for jobs in (1, 3))
    assert np.array_equal(one, three) and sdr(music, one[:, 1]) > sdr(music, skewed[:, 1]) + 20


def test_noise_and_clicks_in_each_wall_do_not_hide_it():
    music = song()[:, 0]
    walls = (with_clicks(x[:, None], seed=seed)[0] for seed, x in enumerate((music, late(music, 2.6))))
    totals = fix(pair(*walls, hiss=0.05 * music.std()), RATE, settings=AZIMUTH).totals
    assert totals.azimuth_us * RATE / 1e6 == pytest.approx(2.6, abs=0.15)


def room(audio, seed):
    return audio + signal.fftconvolve(audio, 0.01 * noise(8000, seed) * np.exp(-np.arange(8000) / 2000))[: len(audio)]


UNTOUCHED = {
    "mono in both": lambda x: pair(x, x),
    "panned": lambda x: pair(x, 0.3 * x, 0),
    "two players": lambda x: pair(x + 0.4 * late(x[::-1], 9), late(x, 5) + 0.6 * x[::-1]),
    "spaced microphones": lambda x: pair(room(x, 1), room(late(x, 6), 2)),
    "a doubling effect": lambda x: pair(x, late(x, 300)),
    "a chord": lambda _: chord(2, channels=2),
    "one tone": lambda x: pair(*0.3 * np.sin(0.2 * np.arange(len(x)) + [[0], [0.5]])),
    "a dead channel": lambda x: pair(x, 0 * x, 0),
    "noise": lambda x: pair(0 * x, 0 * x, 0.1),
    "silence": lambda x: pair(0 * x, 0 * x, 0),
    "one channel": lambda x: x,
    "a moment": lambda x: pair(x[:50], x[1:51]),
}


@pytest.mark.parametrize("name", UNTOUCHED)
def test_anything_else_comes_back_bit_for_bit(name):
    audio = UNTOUCHED[name](song()[:, 0])
    result = fix(audio, RATE, settings=AZIMUTH)
    assert np.array_equal(result.audio, audio) and not result.totals.repairs


def test_the_command_aligns_before_it_mixes_and_the_detected_list_does_the_same():
    music = song()[:, 0]
    write("a.wav", pair(music, late(music, 2.6)), subtype="PCM_24")
    said = run("fix", "a.wav", "-o", "b.wav", "--remove", "azimuth", "--mono", "sum").stderr
    assert "azimuth of +5" in said and record("b.wav")["totals"]["azimuth_us"] == pytest.approx(59, abs=0.5)
    assert sdr(music, read("b.wav")[:, 0]) > 45
    run("detect", "a.wav", "--remove", "azimuth", "-o", "a.yaml")
    run("fix", "a.wav", "-o", "c.wav", "--gaps", "a.yaml", "--mono", "sum")
    assert np.array_equal(read("b.wav"), read("c.wav"))
