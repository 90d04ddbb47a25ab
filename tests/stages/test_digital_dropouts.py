"""Digital dropouts are found exactly, and other flat stretches are left."""

import numpy as np
import pytest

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
