"""Digital errors: a few wrong samples, with the music exact on both sides.

One wrong sample left in place distorts the whole fill, and a right one that is discarded is lost. So their extent is
found by least squares and not by the network. It is the shortest run of samples whose correction brings the prediction
residual down to that of the music.
"""

from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Flags, Floats, Ints, Singles, runs
from restore_cli.dsp.jit import kernel, part
from restore_cli.dsp.simd import element
from restore_cli.stages.clicks.prediction import FORWARD, SHARP
from restore_cli.stages.clicks.whitening import Whitened

TOO_LONG = 12  # samples; a glitch is shorter than this
# In multiples of the music's residual power: a glitch's least peak, and the most that may remain once it is corrected.
LEAST_PEAK, MOST_LEFT = 400.0, 3.0
# The energy that each sample must explain to be included, on the same scale. A glitch ends abruptly, so both costs give
# the same run. An analogue click dies away, so they give different ones.
LOW_COST, HIGH_COST = 9.0, 250.0


class Glitches(NamedTuple):
    spans: Ints  # rows of start and end, of the spans that are one glitch each
    wrong: Ints  # rows of start and end of the wrong samples within them
    variances: Floats  # of each glitch's error


def find_glitches(x: Floats, own: Whitened, clicks: Flags) -> Glitches:
    spans = np.column_stack(runs(clicks))
    noises = np.exp(own.background[FORWARD, spans[:, 0] // own.tick], dtype=np.float64)
    wrong, variances = _glitches(x, own.signals[SHARP], spans, noises, own.taps, own.frame)
    is_glitch = variances > 0
    return Glitches(spans[is_glitch], wrong[is_glitch], variances[is_glitch])


@kernel
def _glitches(
    x: Floats, sharp: Singles, spans: Ints, noises: Floats, models: Floats, frame: int
) -> tuple[Ints, Floats]:
    wrong, variances, order = np.zeros((len(spans), 2), np.int64), np.zeros(len(spans)), models.shape[1] - 1
    for index in range(len(spans)):
        start, stop, noise = spans[index, 0], spans[index, 1], noises[index]
        peak = start
        for t in range(start, stop):
            peak = t if abs(sharp[t]) > abs(sharp[peak]) else peak
        if sharp[peak] * sharp[peak] < LEAST_PEAK * noise or start < order or stop + order > len(x):
            continue
        taps, residual, energy = models[min(peak // frame, len(models) - 1)], np.zeros(stop + order - start), 0.0
        for t in range(len(residual)):
            for k in range(order + 1):
                residual[t] += taps[k] * element(x, start + t - order + k)
            energy += residual[t] * residual[t]
        earliest = max(start, peak + 1 - TOO_LONG)
        explained, gain = _explained(residual[earliest - start :], taps, peak + 1 - earliest)
        first, length = best = _best_run(explained, LOW_COST * noise)
        is_abrupt = length < TOO_LONG and best == _best_run(explained, HIGH_COST * noise)
        if is_abrupt and energy - explained[first, length] < MOST_LEFT * noise * len(residual):
            wrong[index, 0], wrong[index, 1] = earliest + first, earliest + first + length
            variances[index] = explained[first, length] / gain / length
    return wrong, variances


@part
def _explained(residual: Floats, taps: Floats, starts: int) -> tuple[Floats, float]:
    """The energy that errors in a run of samples could explain, by its start and length; and the filter's gain."""
    order, lags, correlations = (
        len(taps) - 1,
        np.zeros(TOO_LONG),
        np.zeros(min(len(residual) + 1 - len(taps), 2 * TOO_LONG)),
    )
    for k in range(order + 1):
        for lag in range(min(TOO_LONG, order + 1 - k)):
            lags[lag] += taps[k] * element(taps, k + lag)
        for t in range(len(correlations)):
            correlations[t] += taps[order - k] * element(residual, t + k)
    factor, solved = np.zeros((TOO_LONG, TOO_LONG)), np.empty(TOO_LONG)  # one Cholesky factor serves every run
    for i in range(TOO_LONG):
        for j in range(i + 1):
            total = lags[i - j]
            for k in range(j):
                total -= factor[i, k] * factor[j, k]
            factor[i, j] = total / factor[j, j] if j < i else np.sqrt(max(total, 1e-14 * lags[0]))
    explained = np.zeros((starts, TOO_LONG + 1))
    for first in range(starts):
        for i in range(min(TOO_LONG, len(correlations) - first)):
            total = correlations[first + i]
            for k in range(i):
                total -= factor[i, k] * solved[k]
            solved[i] = total / factor[i, i]
            explained[first, i + 1] = explained[first, i] + solved[i] * solved[i]
    return explained, lags[0]


@part
def _best_run(explained: Floats, cost: float) -> tuple[int, int]:
    best, worth = (0, 1), -np.inf
    for first in range(len(explained)):
        for length in range(1, TOO_LONG + 1):
            if explained[first, length] - cost * length > worth:
                best, worth = (first, length), explained[first, length] - cost * length
    return best
