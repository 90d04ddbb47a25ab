"""The low ringing after a crack, as a smooth function whose level and bandwidth fall with time.

The tail is a sum of bell-shaped basis functions (bumps) that widen with time. Their weights have a Gaussian prior.
The music in the low band is a stationary process with the spectrum of the audio on both sides. The tail's size,
decay and smoothness are those with the highest marginal likelihood, so where nothing rings, nothing is taken.
"""

from itertools import product

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.stft import analyse, power_of

LOW_RATE = 1400
CONTEXT_MS = 500
LEAST_BUMPS, BUMPS_A_NEPER = 44, 19.3  # a tail of over 220 ms gets more, so that its start is drawn as finely
BUMP_REACH = 6  # in the distance between two bumps
WIDENING_SECONDS = 0.025  # bumps are twice as wide by then
DECAYS_SECONDS = (0.006, 0.012, 0.025, 0.05, 0.1, 0.2)
SMOOTHNESS_BUMPS = (0.7, 1.5, 3.0, 6.0)
# White noise added to the music's covariance, as a share of the largest sample's power. It stands for the error of
# the basis itself. Without it, the weights would swing wildly to fit a tail in silence exactly.
LEAST_MISFIT = 3e-6
LARGEST_TAIL = 1.5  # times the audio's peak; a larger tail is a failed fit, and is not subtracted
SIZES = np.geomspace(1e-3, 3, 10)  # the prior standard deviations that are tried, times the largest sample


def tail_of(x: Floats, start: int, break_end: int, end: int, rate: int) -> Floats:
    """The ringing in x[start:end]. The crack itself, up to `break_end`, is left out of the fit."""
    factor = max(1, rate // LOW_RATE)
    time = np.arange(end - start) / rate
    count = max(LEAST_BUMPS, int(BUMPS_A_NEPER * np.log1p(time[-1] / WIDENING_SECONDS)))
    warped = np.log1p(time / WIDENING_SECONDS) / np.log1p(time[-1] / WIDENING_SECONDS) * (count + 1)
    left = np.arange(end - start, 0, -1)
    fade = np.minimum(1, np.minimum(left / (0.1 * (end - start)), left[::-1] / (break_end - start)))

    def bump(index: int) -> tuple[slice, Floats]:
        """Where it is more than rounding error, and its values there."""
        near = slice(*warped.searchsorted(index - 1 + np.array([-BUMP_REACH, BUMP_REACH])))
        return near, np.exp(-0.5 * ((warped[near] - index + 1) / 0.9) ** 2) * fade[near]

    bumps = [bump(index) for index in range(count)]
    centres = np.interp(np.arange(-1, count - 1), warped, time)

    low, peak = _low_band(x, factor), np.abs(x).max()
    first, last = max(0, start // factor - 150), min(len(low), end // factor + 100)
    basis = np.empty((last - first, count))
    for column, (near, values) in zip(basis.T, bumps):
        placed = np.zeros(len(x))
        placed[start:end][near] = values
        column[:] = _low_band(placed[first * factor : last * factor], factor)
    lags = np.abs(np.subtract.outer(*[np.arange(last - first)] * 2))
    covariance = _autocovariance([low[: max(0, start // factor - 3)], low[end // factor :]], last - first)[lags]
    spoilt = np.arange(max(first, start // factor - 2), min(last, break_end // factor + 3)) - first
    covariance += LEAST_MISFIT * peak**2 * np.eye(len(covariance))
    covariance[spoilt, spoilt] += peak**2
    weighted = np.linalg.solve(covariance, basis)
    gram, projections = basis.T @ weighted, low[first:last] @ weighted

    best_evidence, best_weights = 0.0, np.zeros(count)
    for decay, smoothness in product(DECAYS_SECONDS, SMOOTHNESS_BUMPS):
        root = np.exp(-centres / decay)[:, None] * np.exp(
            -((np.subtract.outer(np.arange(count), np.arange(count)) / smoothness) ** 2)
        )
        strengths, axes = np.linalg.eigh(root.T @ gram @ root)
        along = axes.T @ root.T @ projections
        variances = (SIZES[:, None] * peak) ** 2 / smoothness
        gains = variances / (1 + variances * strengths.clip(0))
        evidence = gains @ along**2 - np.log1p(variances * strengths.clip(0)).sum(axis=1)
        if evidence.max() > best_evidence:
            best_evidence, best_weights = evidence.max(), root @ axes @ (gains[evidence.argmax()] * along)
    tail = np.zeros(end - start)
    for weight, (near, values) in zip(best_weights, bumps):
        tail[near] += weight * values
    return np.asarray(tail * (np.abs(tail).max() <= LARGEST_TAIL * np.abs(x[start:end]).max()))


def _low_band(x: Floats, factor: int) -> Floats:
    cells = x[: len(x) // factor * factor].reshape(-1, factor).mean(axis=1)
    return np.convolve(cells, [0.25, 0.5, 0.25], "same") if len(cells) > 2 else cells


def _autocovariance(sides: list[Floats], lags: int) -> Floats:
    size = 256
    frames = [power_of(analyse(side, size, 4, 2))[2:-3] for side in sides if len(side) > size]
    spectrum = (
        np.concatenate(frames).mean(axis=0)
        if frames
        else np.full(size // 2 + 1, np.mean(np.concatenate([*sides, [0.01]]) ** 2))
    )
    spectrum = spectrum + 1e-5 * spectrum.max() + 1e-14
    finer = np.interp(np.linspace(0, size // 2, lags + 1), np.arange(len(spectrum)), spectrum)
    return np.fft.irfft(finer)[:lags]
