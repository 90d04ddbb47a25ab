"""The kernels that work in vectors and tiles, against numpy, at sizes on each side of a vector's and a tile's."""

import numpy as np
import pytest

from restore_cli.dsp import networks
from restore_cli.dsp.band import Band
from restore_cli.engines.ar.band import band_matrix, solve_band
from restore_cli.engines.ar.model import NO_DRAW, fit
from restore_cli.stages.clicks.envelope import _bands
from restore_cli.stages.clicks.prediction import SHARP
from restore_cli.stages.clicks.whitening import LOW_SHARP, SMOOTH, _derive, whiten
from tests.support import RATE, noise


@pytest.mark.parametrize("order", [1, 7, 8, 9, 63, 130])
@pytest.mark.parametrize("frames", [400, 407, 2301])
def test_a_fit_of_any_size_is_least_squares(order, frames):
    x = np.convolve(noise(frames, order), [1, 0.8, 0.3], "same")
    lagged = np.lib.stride_tricks.sliding_window_view(x, order + 1)[:, ::-1]
    expected = np.linalg.lstsq(lagged[:, 1:], -lagged[:, 0])[0]
    assert fit(x, order, NO_DRAW, 0.0).taps[1:] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("seed", range(30))
def test_a_band_of_any_shape_is_solved(seed):
    generator = np.random.default_rng(seed)
    size, order = int(generator.integers(1, 90)), int(generator.integers(1, 40))
    where = np.cumsum(generator.choice([1, 1, 1, 1, 2, 5, 50], size))
    taps, bands = generator.standard_normal(order + 1), generator.uniform([4, -1, -1], [5, 1, 1], (size, 3))
    lags = np.correlate(taps, taps, "full")[order:].copy()
    dense = np.append(lags, 0)[np.abs(np.subtract.outer(where, where)).clip(max=order + 1)]
    for lag in range(3):
        bands[lag:, lag] *= where[lag:] - where[: size - lag] == lag * (lag <= order)
        bands[:lag, lag] = 0
        part = np.diag(bands[lag:, lag], -lag)[:size, :size]
        dense += 0.5 * (part + part.T * bool(lag))
    side, normals = generator.standard_normal((2, size))
    solution, draw = side.copy(), normals.copy()
    solve_band(band_matrix(where, lags, np.empty((0, 0)), bands, 0.5), solution, draw)
    assert solution == pytest.approx(np.linalg.solve(dense, side))
    assert draw == pytest.approx(np.linalg.solve(np.linalg.cholesky(dense).T, normals))


def stored_layers(name):
    with np.load(networks.WEIGHTS / f"{name}.npz") as stored:
        arrays = [stored[key].astype(float) for key in stored.files]
    return list(zip(arrays[::2], arrays[1::2]))


@pytest.mark.parametrize("name", ["classifier", "dips", "dip_bands"])
@pytest.mark.parametrize("count", [0, 1, 8, 21])
def test_a_perceptron_is_its_matrices(name, count):
    *hidden, last = stored_layers(name)
    state = rows = noise((count, len(hidden[0][0]))).astype(np.float32)
    for weights, bias in hidden:
        state = np.maximum(state @ weights + bias, 0)
    assert networks.perceptron(name, rows) == pytest.approx(state @ last[0] + last[1], rel=1e-3, abs=1e-3)


def test_a_convolution_over_scattered_rows_sees_zeros_between_them():
    (first, *hidden, last), places = stored_layers("envelope"), np.r_[10:17, 19, 40:53]
    rows = noise((len(places), len(first[0]))).astype(np.float32)
    state = np.zeros((70, len(first[1])))
    state[places] = np.maximum(rows @ first[0] + first[1], 0)
    for (weights, bias), step in zip(hidden, networks.DILATIONS):
        state[places] += np.maximum(np.hstack([state[places + at] for at in (-step, 0, step)]) @ weights + bias, 0)
    expected = state[places] @ last[0] + last[1]
    assert networks.convolution("envelope", rows, places) == pytest.approx(expected, rel=1e-3, abs=1e-3)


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
