"""The gap step: the Gaussian density of the damaged samples, given a model and everything else.

The excitation energy is x'Qx, with Q = K'K for a known model (10). EM replaces aa' in Q by its
expectation aa' + sigma^2 C, which gives the matrix of (58). Q is Toeplitz but for its corners.
The last corner is corrected here. The first p samples only start the recursion, and stay as they are.
"""

from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Floats, Ints
from restore_cli.dsp.jit import kernel
from restore_cli.dsp.vectors import add_correlation, add_scaled, dot
from restore_cli.engines.ar.solvers import solve_band, solve_toeplitz

SHORTEST_TOEPLITZ = 32  # below this, the band solver is as quick
NO_DRAW = np.empty(0)
KNOWN_MODEL = np.empty((0, 0))


class Conditional(NamedTuple):
    """One value for each sample that was solved for."""

    mean: Floats
    deviation: Floats  # a draw about the mean; empty unless asked for
    variance: Floats  # empty unless asked for


def conditional(
    x: Floats,
    where: Ints,
    taps: Floats,
    excitation_variance: float,
    observed: Floats,
    precision: Floats,
    *,
    generators: Floats = KNOWN_MODEL,
    normals: Floats = NO_DRAW,
    with_variance: bool = False,
) -> Conditional:
    """Solve (12), or (58) given the model's `generators`, for the samples `where`, none below p.

    `observed` is the signal plus a disturbance whose inverse covariance has the bands `precision`.
    A missing sample has zeros there.
    """
    sigma = excitation_variance**0.5
    deviation, variance = normals.copy(), np.empty(len(where) if with_variance else 0)
    mean = _solve(x, where, taps, generators * sigma, observed, precision, excitation_variance, deviation, variance)
    return Conditional(mean, sigma * deviation, excitation_variance * variance)


def inverse_times(
    side: Floats, where: Ints, taps: Floats, excitation_variance: float, precision: Floats, x: Floats
) -> Floats:
    """The conditional covariance times `side`."""
    inner = _count_below(where, len(x) - len(taps) + 1)
    lags, corner, _ = _diagonals(x, where[inner:], taps, KNOWN_MODEL)
    product = excitation_variance * side
    _solve_system(where, lags, corner, precision, excitation_variance, product, NO_DRAW, NO_DRAW)
    return product


@kernel
def _solve(
    x: Floats,
    where: Ints,
    taps: Floats,
    generators: Floats,
    observed: Floats,
    precision: Floats,
    excitation_variance: float,
    normals: Floats,
    variances: Floats,
) -> Floats:
    order, count = len(taps) - 1, len(where)
    inner = _count_below(where, len(x) - order)
    lags, corner, corner_pull = _diagonals(x, where[inner:], taps, generators)
    both_ways, step = np.empty(2 * order + 1), np.empty(count)
    for k in range(order + 1):
        both_ways[order - k] = both_ways[order + k] = -lags[k]

    # The solve is for the change in x, so that rounding errors do not build up.
    for i in range(count):
        step[i] = excitation_variance * (observed[i] - x[where[i]])
    step = bands_times(precision, step)
    start = 0
    while start < inner:
        end = start + 1
        while end < inner and where[end] == where[end - 1] + 1:
            end += 1
        add_correlation(step[start:end], both_ways, x[where[start] - order :])
        start = end
    for i in range(inner, count):
        step[i] += dot(x[where[i] - order :], both_ways) + corner_pull[where[i] - len(x) + order]
    _solve_system(where, lags, corner, precision, excitation_variance, step, normals, variances)
    for i in range(count):
        step[i] += x[where[i]]
    return step


@kernel
def bands_times(bands: Floats, vector: Floats) -> Floats:
    """The product with a symmetric matrix whose entry [i, i - k] is bands[i, k]."""
    product = np.zeros(len(vector))
    for i in range(len(vector)):
        for band in range(min(i + 1, bands.shape[1])):
            product[i] += bands[i, band] * vector[i - band]
            if band:
                product[i - band] += bands[i, band] * vector[i]
    return product


@kernel
def _solve_system(
    where: Ints,
    lags: Floats,
    corner: Floats,
    precision: Floats,
    weight: float,
    side: Floats,
    normals: Floats,
    variances: Floats,
) -> None:
    """Solve with D plus `weight` times the precision, in independent parts and in place."""
    order, count, inner, start = len(lags) - 1, len(where), len(where) - len(corner), 0
    while start < count:
        end = _lone_gap_end(where, precision, start, inner, order)
        if end > start:
            solve_toeplitz(lags, side[start:end], normals[start:end], variances[start:end])
        else:
            end += 1
            while end < count and (
                where[end] - where[end - 1] <= order or _lone_gap_end(where, precision, end, inner, order) == end
            ):
                end += 1
            first, offsets = band_shape(where[start:end], order)
            values = np.empty(offsets[-1])
            for i in range(start, end):
                left, last = start + first[i - start], offsets[i - start + 1] - 1
                for j in range(left, i + 1):
                    values[np.uint64(last - i + j)] = lags[np.uint64(where[i] - where[np.uint64(j)])]
                for j in range(max(inner, left), i + 1):
                    values[last - i + j] -= corner[i - inner, j - inner]
                for band in range(min(i + 1 - left, precision.shape[1])):
                    values[last - band] += weight * precision[i, band]
            solve_band(values, offsets, first, side[start:end], normals[start:end], variances[start:end])
        start = end


@kernel
def _lone_gap_end(where: Ints, precision: Floats, start: int, inner: int, order: int) -> int:
    """The end of the Toeplitz system that begins at `start`, or `start` if none does.

    That is a long run of missing samples, with no other damage and no corner within p of it.
    """
    if start and where[start] - where[start - 1] <= order:
        return start
    end = start
    while end < inner and where[end] - where[start] == end - start and precision[end, 0] == 0:
        end += 1
    is_alone = end == len(where) or where[end] - where[end - 1] > order
    return end if end - start >= SHORTEST_TOEPLITZ and is_alone else start


@kernel
def band_cost(where: Ints, precision: Floats, frames: int, order: int) -> float:
    """Multiplications to factorise the part of D that is not Toeplitz."""
    first, _ = band_shape(where, order)
    inner, cost, i = _count_below(where, frames - order), 0.0, 0
    while i < len(where):
        end = _lone_gap_end(where, precision, i, inner, order)
        cost += (i - first[i]) ** 2 / 2
        i = max(end, i + 1)
    return cost


@kernel
def _count_below(where: Ints, limit: int) -> int:
    count = len(where)
    while count and where[count - 1] >= limit:
        count -= 1
    return count


@kernel
def band_shape(where: Ints, order: int) -> tuple[Ints, Ints]:
    """For each row of D, its first column and where it starts in storage."""
    first, offsets = np.zeros(len(where), np.int64), np.zeros(len(where) + 1, np.int64)
    column = 0
    for i in range(len(where)):
        while where[i] - where[column] > order:
            column += 1
        first[i], offsets[i + 1] = column, offsets[i] + i - column + 1
    return first, offsets


@kernel
def _diagonals(x: Floats, late: Ints, taps: Floats, generators: Floats) -> tuple[Floats, Floats, Floats]:
    """Q's diagonals, and what residuals past the window's end would add to them.

    That excess is returned as a matrix over the `late` samples, and as a product with the last p of x.
    """
    order = len(taps) - 1
    lags, covariance_row = np.zeros(order + 1), np.zeros(order + 1)
    corner, pull, newest_first = np.zeros((len(late), len(late))), np.zeros(order), np.empty(order)
    for k in range(order):
        newest_first[k] = x[len(x) - 1 - k]
    i, has_generators = 0, len(generators) > 0
    for k in range(order, -1, -1):
        # Unsigned indices in place of slices, which cost as much as loops this short.
        at, count, tap = np.uint64(k), np.uint64(order - k + 1), taps[k]
        for d in range(count):
            lags[d] += tap * taps[at + d]
        if k == 0:
            break
        if has_generators:
            for row in range(4):
                add_scaled(covariance_row, generators[row, k] * (-1 if row < 2 else 1), generators[row, k:])
            add_scaled(lags, 1.0, covariance_row[: order - k + 1])
        if len(late):  # `lags` now holds the excess in the row of sample N - k
            at, own, total = np.uint64(k - 1), newest_first[k - 1], 0.0
            for d in range(count):
                total += newest_first[at + d] * lags[d]
                pull[at + d] += own * lags[d]
            pull[at] += total - own * lags[0]
        if i < len(late) and late[i] == len(x) - k:
            for j in range(i + 1):
                corner[i, j] = lags[late[i] - late[j]]
            i += 1
    for k in range(order):
        newest_first[k] = pull[order - 1 - k]
    return lags, corner, newest_first
