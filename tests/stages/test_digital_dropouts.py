"""Digital dropouts are found exactly, and other flat stretches are left."""

import numpy as np
import pytest
from scipy import ndimage

from restore_cli import Settings, find_damage, fix
from tests.support import RATE, cut, quantised, sdr, song


def test_dropouts_are_found_exactly():
    truth = quantised(song())
    broken = cut(truth, [(20_000, 20_012), (50_000, 50_588), (120_000, 130_000)])
    broken[80_000:80_300] = broken[79_999]
    found = find_damage(broken, RATE, settings=Settings(remove="dropouts"))
    assert [gap[:2] for gap in found] == [(20_000, 20_012), (50_000, 50_588), (80_000, 80_300), (120_000, 130_000)]
    assert [gap.kind for gap in found] == 3 * ["dropout"] + ["found-silence"]
    out = fix(broken, RATE, settings=Settings(remove="dropouts")).audio
    assert sdr(truth[:100_000], out[:100_000]) > sdr(truth[:100_000], broken[:100_000]) + 15


@pytest.mark.parametrize(
    "audio",
    [
        np.concatenate([song()[:RATE], np.zeros((2 * RATE, 1)), song()[RATE:]]),
        song() * np.interp(np.arange(4 * RATE), [60_000, 60_300, 64_000, 64_300], [1, 0, 0, 1])[:, None],
        song() * np.geomspace(1, 1e-5, 4 * RATE)[:, None],
        np.clip(song(), -0.1, 0.1),
        0.3 * np.sign(np.sin(np.arange(RATE) / 20 + 0.01)),
        0.5 * np.sin(np.arange(RATE) / 300),
    ],
    ids=["track gap", "pause", "fade", "clipping", "square wave", "slow tone"],
)
def test_other_flat_stretches_are_no_dropouts(audio):
    assert find_damage(quantised(audio), RATE, settings=Settings(remove="dropouts")) == []


def keyed(hertz, on_ms, off_ms, restarts):
    """Tones with pauses of digital silence, both of whose lengths go round the given ones."""
    lengths = np.column_stack([np.resize(on_ms, 24), np.resize(off_ms, 24)]).ravel() * RATE // 1000
    part = np.arange(48).repeat(lengths)
    time = (np.arange(len(part)) - restarts * (np.cumsum(lengths) - lengths)[part]) / RATE
    return sum(0.2 * np.sin(2 * np.pi * each * time) for each in hertz)[:, None] * (part % 2 == 0)[:, None]


def gated_notes():
    level = np.convolve(song()[:, 0] ** 2, np.ones(441) / 441, "same")
    is_open = ndimage.binary_closing(level > np.quantile(level, 0.3), np.ones(RATE // 25))  # a gate holds for a while
    return song() * ndimage.binary_opening(is_open, np.ones(RATE // 25))[:, None]


@pytest.mark.parametrize(
    "audio",
    [
        keyed([750], [60, 180, 60, 60, 180], [60, 60, 180], restarts=False),
        keyed([852, 1209], [100], [60], restarts=True),
        keyed([2048, 6144], [70], [70, 70, 70, 450], restarts=True),
        gated_notes(),
    ],
    ids=["Morse", "dialling", "alarm", "gate"],
)
@pytest.mark.parametrize("remove", ["dropouts", "all"])
def test_silence_that_is_meant_is_no_dropout(audio, remove):
    assert [gap for gap in find_damage(quantised(audio), RATE, remove=remove) if gap.kind in ("dropout", "dip")] == []


def test_a_dropout_in_a_steady_tone_is_found():
    tone = quantised(0.3 * np.sin(np.arange(6 * RATE) / 7.1))[:, None]
    gaps = [(50_000, 52_000), (190_000, 191_024)]
    assert [gap[:2] for gap in find_damage(cut(tone, gaps), RATE, remove="dropouts")] == gaps
