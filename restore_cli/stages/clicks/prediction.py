"""The residuals of a short AR model, which is fitted to each frame and then refitted without its outliers.

A "row" is one equation of the least-squares fit, and L is the matrix of rows, so L'L is the matrix of the normal
equations.
"""

import numpy as np

from restore_cli.dsp.arrays import Flags, Floats, Ints, Singles
from restore_cli.dsp.jit import kernel, part
from restore_cli.dsp.simd import element, load
from restore_cli.dsp.vectors import (
    TILE,
    add_to,
    aligned_zeros,
    correlate,
    dot,
    eliminate,
    lag_products,
    square_for_elimination,
)

OUTLIER_DEVIATIONS = 4.0  # standard deviations, beyond which a residual's rows are left out of the refit
SILENCE = 1e-16  # power; 160 dB down
# The rows of `signals`: the forward and backward prediction residuals, and the output of the matched filter for an
# impulse.
FORWARD, BACKWARD, SHARP = range(3)


@kernel
def residuals(
    x: Floats, excluded: Flags, order: int, frame: int, needed: Flags, linger: int, floor: float, signals: Singles
) -> Floats:
    """Fill in the rows FORWARD, BACKWARD and SHARP for the `needed` frames, and return each frame's taps.

    `linger` is how many further samples after an outlier are left out, and `floor` is the noise power that is assumed.
    """
    order, frames = min(order, len(x) // 4), len(needed)
    forward, work, models = np.zeros(3 * frame + order), np.zeros(3 * frame + order), np.zeros((frames, order + 1))
    moments, rejected = square_for_elimination(order + 1), np.empty((3 * frame, 2), np.int64)
    for index in range(frames):
        if not needed[index]:
            continue
        taps = models[index]
        start, stop = index * frame, len(x) if index == frames - 1 else (index + 1) * frame
        # The rows run past the frame, since the matched filter looks `order` residuals ahead.
        first, last = max(order, start - 2 * order), min(len(x), stop + order)
        differences = aligned_zeros(moments.size + TILE * len(moments)).reshape(len(moments), -1)
        _add_rows(differences, x, first, last, 1.0)
        _fit(differences, floor * (last - first), moments, taps)
        correlate(x[first - order : last], taps, forward[: last - first])
        count, spoilt = _reject(forward[: last - first], excluded[first - order : last], order, linger, rejected)
        refit = 0 < spoilt < last - first - 4 * order
        for run in range(count * refit):  # keep 1e-9 of each row, or rounding could make L'L indefinite
            _add_rows(differences, x, first + rejected[run, 0], first + rejected[run, 1], 1e-9 - 1)
        if refit:
            _fit(differences, floor * (last - first), moments, taps)
            correlate(x[first - order : last], taps, forward[: last - first])
        mirrored, norm = taps[::-1].copy(), 1 / np.sqrt(dot(taps, taps))
        lead, ahead = max(start, first), min(stop, len(x) - order)
        for t in range(last - first, last - first + order):
            forward[t] = 0
        _store(signals[FORWARD, lead:stop], forward[lead - first :], 1.0)
        correlate(forward[lead - first :], mirrored, work[: stop - lead])
        _store(signals[SHARP, lead:stop], work, norm)
        backward = work[order:]
        correlate(x[start:], mirrored, backward[: ahead - start])
        _store(signals[BACKWARD, start:ahead], backward, 1.0)
        # At either end, the predictor that has no context borrows from the other.
        _store(signals[BACKWARD, ahead:stop], forward[ahead - first :], 1.0)
        if start == 0:
            _store(signals[FORWARD, :order], backward, 1.0)
            for t in range(order):
                work[t] = 0
            correlate(work, taps, forward[:order])
            _store(signals[SHARP, :order], forward, norm)
    return models


@part
def _add_rows(differences: Floats, x: Floats, first: int, last: int, weight: float) -> None:
    """Add the rows that predict x[first:last] to L'L, which is held as differences along its diagonals.

    Column k of a row is stored at k + TILE - 1, so that all but the first are whole vectors.
    """
    (size, width), order = differences.shape, len(differences) - 1
    products, ends = lag_products(x[first - order : last], order), np.zeros((2, width))
    for k in range(order):
        ends[0, k], ends[1, k] = element(x, last - order + k), element(x, first - order + k)
    for j in range(size):
        differences[j, TILE - 1] += weight * products[j]
        for k in range(0, j, TILE):
            add_to(differences, j * width + TILE + k, weight * element(ends, j - 1), load(ends, k))
            add_to(differences, j * width + TILE + k, -weight * element(ends, width + j - 1), load(ends, width + k))


@part
def _fit(differences: Floats, ridge: float, moments: Floats, taps: Floats) -> None:
    """Least squares. The taps run from the oldest sample to the predicted one, whose tap is 1."""
    order = len(taps) - 1
    for j in range(order + 1):
        for k in range(j + 1):
            row, column = order - k, order - j
            before = element(moments, (row + 1) * moments.shape[1] + column + 1) if k else 0.0
            moments[np.uint64(row), np.uint64(column)] = before + differences[j, k + TILE - 1]
    loading = 1e-9 * abs(differences[0, TILE - 1]) + ridge + SILENCE
    for j in range(order + 1):
        moments[j, j] += loading
    eliminate(moments)
    taps[order] = 1
    for j in range(1, order + 1):
        total = 0.0
        for k in range(j):
            total -= moments[j, k] * element(taps, order - k)
        taps[order - j] = total / moments[j, j] if moments[j, j] > 0 else 0.0


@part
def _reject(residual: Floats, excluded: Flags, order: int, linger: int, rejected: Ints) -> tuple[int, int]:
    """List the runs of rows that hold an outlier or an excluded sample, and count runs and rows.

    `excluded` starts `order` early.
    """
    limit, rows = np.inf, len(residual)
    for _ in range(3):
        total = 0.0
        for t in range(rows):
            size = abs(residual[t])
            total += size if size < limit else limit
        limit = 2.5 * total / rows
    limit *= OUTLIER_DEVIATIONS / 2  # the limit was about two deviations
    count = spoilt = end = 0
    for t in range(-order, rows):
        if element(excluded, t + order) or (t >= 0 and abs(element(residual, t)) > limit):
            if count == 0 or t > end:
                rejected[count, 0], end, count = max(t, 0), max(t, 0), count + 1
            until = min(t + order + 1 + linger * (t >= 0), rows)
            rejected[count - 1, 1], spoilt, end = until, spoilt + until - end, until
    return count, spoilt


@part
def _store(out: Singles, values: Floats, scale: float) -> None:
    for t in range(len(out)):
        out[t] = values[t] * scale
