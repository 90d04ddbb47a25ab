"""The AR engines' vector kernels against numpy, at sizes on each side of a vector's and a tile's."""

import numpy as np
import pytest

from restore_cli.engines.ar.band import band_matrix, solve_band
from restore_cli.engines.ar.model import NO_DRAW, fit
from tests.support import noise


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
