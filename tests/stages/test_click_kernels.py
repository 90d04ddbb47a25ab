"""The click finder's vector kernels against numpy."""

import numpy as np
import pytest

from restore_cli.dsp.band import Band
from restore_cli.stages.clicks.envelope import _bands
from restore_cli.stages.clicks.prediction import SHARP
from restore_cli.stages.clicks.whitening import LOW_SHARP, SMOOTH, _derive, whiten
from tests.support import RATE, noise


@pytest.mark.parametrize(("frames", "factor", "smoothing"), [(9, 7, 4), (333, 1, 1), (1000, 7, 4), (1001, 30, 17)])
def test_the_derived_rows_are_a_triangle_and_straight_lines(frames, factor, smoothing):
    signals, low = np.zeros((7, frames), np.float32), noise((3, -(-frames // factor))).astype(np.float32)
    signals[SHARP] = noise(frames, 1)
    _derive(noise(frames, 2), low, factor, smoothing, signals)
    box = np.full(smoothing, 1 / smoothing)
    smooth = np.convolve(signals[SHARP], np.convolve(box, box))[smoothing - 1 :][:frames]
    assert signals[SMOOTH] == pytest.approx(smooth, abs=1e-5)
    lines = np.interp(np.arange(frames) / factor, np.arange(low.shape[1]), low[SHARP])
    assert signals[LOW_SHARP] == pytest.approx(lines, abs=1e-5)


def test_the_short_model_is_least_squares_without_the_rows_that_hold_a_click():
    x, excluded = np.convolve(noise(1500).clip(-2, 2), [1, 0.8, 0.3], "same"), np.zeros(1500, bool)
    x[700:705], excluded[700:705] = 0, True
    (taps,) = whiten(x, excluded, RATE, Band(RATE / 2, 0)).taps
    order = len(taps) - 1
    rows = np.delete(np.lib.stride_tricks.sliding_window_view(x, order + 1), np.s_[700 - order : 705 + 8], 0)
    assert taps[:-1] == pytest.approx(np.linalg.lstsq(rows[:, :-1], -rows[:, -1])[0], abs=1e-5)


def test_a_click_s_bands_are_the_inverse_covariance_of_the_samples_that_it_reaches():
    generator, where = np.random.default_rng(0), np.r_[0:9, 10:30]
    weight, (reflection, far) = generator.uniform(1, 2, 29), generator.uniform(-0.8, 0.8, (2, 29)).astype(np.float32)
    faintest = np.where(np.isin(where, [0, 4, 15, 16, 17, 29]), np.inf, 0)
    follows = [np.subtract.outer(where, where) * np.eye(29, k=-lag) == lag for lag in (1, 2)]
    whitening = np.eye(29) - follows[0] * (reflection * (1 - far))[:, None] - follows[1] * far[:, None]
    precision = (whitening.T @ np.diag(weight) @ whitening)[np.ix_(faintest == 0, faintest == 0)]
    reached, bands = _bands(where, weight, reflection, far, faintest)
    assert np.array_equal(reached, where[faintest == 0])
    kept = np.flatnonzero(faintest == 0)
    for lag in range(3):
        is_unbroken = kept[lag:] - kept[: len(kept) - lag] == lag
        assert bands[lag:, lag] == pytest.approx(np.diag(precision, -lag) * is_unbroken, abs=1e-5)
