"""Gap filling at the best effort, and gaps too long to interpolate."""

import numpy as np
import pytest
from scipy import signal

from restore_cli import Gap, Settings, fix
from tests.support import RATE, chord, cut, noise, sdr, song

GAPS = [(start, start + 882) for start in range(16_000, 160_000, 22_050)]


def mean_gap_sdr(truth, out):
    return np.mean([sdr(truth[start:end, 0], out[start:end, 0]) for start, end in GAPS])


def test_more_effort_fills_close_quiet_partials_better():
    truth = sum(chord(4, seed=seed, floor=0.003) for seed in range(4))
    fast, normal, best = (
        mean_gap_sdr(truth, fix(cut(truth, GAPS), RATE, gaps=GAPS, settings=Settings(effort=effort)).audio)
        for effort in ("fast", "normal", "best")
    )
    assert fast + 0.3 < normal < best - 0.3


def test_an_intact_channel_helps_only_if_it_carries_the_same_programme():
    truth = song() + 0.03 * signal.lfilter([0.3], [1, -0.7], noise(song().shape), axis=0)
    alone = mean_gap_sdr(truth, fix(cut(truth, GAPS), RATE, gaps=GAPS).audio)
    related = signal.lfilter([0, 0, 0.6, 0.2], [1], truth, axis=0) + 1e-3 * noise(truth.shape, 1)
    helped, unrelated = (
        mean_gap_sdr(truth, fix(np.hstack([cut(truth, GAPS), other]), RATE, gaps=[Gap(*gap, 1) for gap in GAPS]).audio)
        for other in (related, truth[::-1])
    )
    assert helped > alone + 8 and unrelated > alone - 0.3


@pytest.mark.parametrize("seconds", [0.15, 0.6, 2.0])
@pytest.mark.parametrize("room_seconds", [0.3, 4], ids=["continued", "borrowed"])
def test_a_long_gap_keeps_its_level_and_joins_smoothly(seconds, room_seconds):
    truth = chord(seconds + 2 * room_seconds, channels=2, floor=1e-3)
    start, end = round(room_seconds * RATE), round((room_seconds + seconds) * RATE)
    result = fix(cut(truth, [(start, end)]), RATE, gaps=[(start, end)])
    levels = [
        part.std() / truth.std() for part in np.array_split(result.audio[start:end], max(1, round(seconds / 0.1)))
    ]
    assert 0.75 < min(levels) <= max(levels) < 1.3
    assert np.abs(np.diff(result.audio, 2, axis=0)).max() < 2 * np.abs(np.diff(truth, 2, axis=0)).max()
    assert result.totals.synthesised == 2
    assert np.array_equal(cut(result.audio, [(start, end)]), cut(truth, [(start, end)]))


def test_a_repeated_passage_is_borrowed():
    truth, gap = np.concatenate([song(), 0.7 * song()]), (5 * RATE, 6 * RATE)
    assert sdr(truth[slice(*gap)], fix(cut(truth, [gap]), RATE, gaps=[gap]).audio[slice(*gap)]) > 20
