"""Lost samples are joined and stale buffers filled; sequenced music, which repeats and jumps by nature, stays."""

import json

import numpy as np
import pytest
from scipy import signal

from benchmarks import sudden
from restore_cli import Settings, find_damage, fix
from tests.support import RATE, chord, noise, quantised, read, run, sdr, song, with_clicks, write

DROPOUTS = Settings(remove="dropouts")
TIME = np.arange(3 * RATE)[:, None] / RATE


def music(seed):
    generator = np.random.default_rng(seed)
    rate = int(generator.choice([22_050, 44_100, 48_000, 96_000]))
    audio = song(rate)[: 3 * rate] if seed % 2 else chord(3, rate, 1 + seed // 2 % 2, seed)
    audio = quantised(audio * generator.uniform(0.3, 1))
    return audio, rate, sudden.uneven_places(generator, len(audio), rate, 0.6)


def treble_at(audio, rate, places):
    treble = signal.sosfiltfilt(signal.butter(4, 7000, "high", fs=rate, output="sos"), audio, axis=0)
    return np.sum(treble[places[:, None] + np.arange(-40, 40)] ** 2)


@pytest.mark.parametrize("seed", range(6))
def test_lost_samples_are_joined_without_a_click(seed):
    truth, rate, starts = music(seed)
    damaged, joins = sudden.with_lost_samples(truth, starts, (7, 44, 128, 480, 1024, 2048)[seed])
    out = fix(damaged, rate, settings=DROPOUTS).audio
    assert out.shape == damaged.shape and np.mean(out != damaged) < 0.005
    assert treble_at(out, rate, joins) < max(0.05 * treble_at(damaged, rate, joins), 2 * treble_at(truth, rate, starts))


@pytest.mark.parametrize("seed", range(6))
def test_stale_and_repeated_buffers_are_filled(seed):
    truth, rate, starts = music(seed)
    length, age = ((32, 32), (128, 512), (441, 441), (512, 1024), (1024, 256), (2048, 2048))[seed]
    damaged = sudden.with_stale_buffers(truth, starts, length, age)
    assert sdr(truth, fix(damaged, rate, settings=DROPOUTS).audio) > sdr(truth, damaged) + 8


def sequenced(length, spacing):
    """One sample, played again and again."""
    sample = noise((length, 1)) * np.geomspace(0.2, 0.01, length)[:, None]
    return np.resize(np.pad(sample, ((0, spacing - length), (0, 0))), TIME.shape)


@pytest.mark.parametrize(
    "audio",
    [
        sequenced(2000, 5500),
        sequenced(3000, 3000),
        0.3 * np.sin(2 * np.pi * 997 * TIME),
        0.3 * signal.sawtooth(2 * np.pi * 63 * TIME),
        0.3 * np.sin(2 * np.pi * 441 * TIME) * (TIME % 0.9 > 0.85),
    ],
    ids=["drum machine", "roll", "tone", "sawtooth", "pips"],
)
def test_sequenced_sound_is_left(audio):
    assert find_damage(quantised(audio), RATE, settings=DROPOUTS) == []


def test_a_click_is_no_jump():
    assert find_damage(with_clicks(chord(3), per_second=4)[0], RATE, settings=DROPOUTS) == []


def test_the_command_counts_each_break_as_a_dropout():
    stale = sudden.with_stale_buffers(chord(3), np.array([30_000]), 512, 512)
    before = write("capture.wav", sudden.with_lost_samples(stale, np.array([60_000, 99_000]), 96)[0])
    assert json.loads(run("survey", "capture.wav", "--json").stdout)["measures"]["dropouts"] == 3
    assert "3 dropouts" in run("fix", "capture.wav", "--remove", "dropouts", "-o", "out.wav").stderr
    assert np.count_nonzero(read("out.wav") != before) < 720
