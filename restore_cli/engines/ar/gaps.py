"""The gap step: the Gaussian density of the damaged samples, given a model and everything else.

Symbols and equation numbers are explained in `restore_cli.engines.ar`.

The excitation energy is x'Qx, with Q = K'K for a known model (10). EM replaces aa' in Q by its
expectation aa' + sigma^2 C, which gives the matrix of (58). Q is Toeplitz except in its first and
last p rows. The last are corrected here (the `corner`). The first p samples only start the model's recursion, and
are never solved for.
"""

import numpy as np

from restore_cli.dsp.arrays import Floats, Ints
from restore_cli.dsp.jit import glue, kernel, part
from restore_cli.dsp.vectors import add_correlation, add_scaled
from restore_cli.engines.ar.band import band_matrix, invert_diagonal, solve_band
from restore_cli.engines.ar.model import NO_DRAW
from restore_cli.engines.ar.toeplitz import solve_toeplitz

SHORTEST_TOEPLITZ = 32  # samples; for a shorter gap the band solver is as quick
KNOWN_MODEL = np.empty((0, 0))


@glue
def conditional(
    x: Floats,
    where: Ints,
    taps: Floats,
    excitation_variance: float,
    observed: Floats,
    precision: Floats,
    generators: Floats,
    normals: Floats,
    variances: Floats,
) -> Floats:
    """Solve (12), or (58) given the model's `generators` times sigma, for the samples `where`, none below p.

    `observed` is the signal plus a disturbance whose inverse covariance has the bands `precision`. A missing sample
    has zeros there. Returns the mean. Unless they are empty, `normals` becomes a draw about the mean and `variances`
    the conditional variances, both for an excitation variance of one.
    """
    lags, corner, corner_product = _diagonals(x, where, taps, generators)
    # The solve is for the change in x, so that rounding errors do not build up.
    step = _right_side(x, where, lags, corner_product, observed, precision, excitation_variance)
    _solve_system(where, lags, corner, precision, excitation_variance, step, normals, variances)
    for i in range(len(where)):
        step[i] += x[where[i]]
    return step


def inverse_times(
    side: Floats, where: Ints, taps: Floats, excitation_variance: float, precision: Floats, x: Floats
) -> Floats:
    """The conditional covariance times `side`."""
    lags, corner, _ = _diagonals(x, where, taps, KNOWN_MODEL)
    product = excitation_variance * side
    _solve_system(where, lags, corner, precision, excitation_variance, product, NO_DRAW, NO_DRAW)
    return product


def band_cost(where: Ints, precision: Floats, frames: int, order: int) -> float:
    """Multiplications to factorise the part of D that is not Toeplitz."""
    widths = np.arange(len(where)) - where.searchsorted(where - order)
    systems = _systems(where, precision, int(where.searchsorted(frames - order)), order).tolist()
    return float(sum(widths[start:end] @ widths[start:end] for start, end, is_lone in systems if not is_lone)) / 2


@glue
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
    systems = _systems(where, precision, len(where) - len(corner), len(lags) - 1)
    for index in range(len(systems)):
        start, end = systems[index, 0], systems[index, 1]
        if systems[index, 2]:
            solve_toeplitz(lags, side[start:end], normals[start:end], variances[start:end])
        else:
            late = corner[: len(corner) * (end == len(where))]
            matrix = band_matrix(where[start:end], lags, late, precision[start:end], weight)
            solve_band(matrix, side[start:end], normals[start:end])
            if len(variances):
                invert_diagonal(matrix, variances[start:end])


@part
def _right_side(
    x: Floats, where: Ints, lags: Floats, corner_product: Floats, observed: Floats, precision: Floats, weight: float
) -> Floats:
    """The system's right-hand side: weight * precision * (observed - x), minus the rows `where` of Qx."""
    order, start = len(lags) - 1, 0
    both_ways, side = np.empty(2 * order + 1), np.empty(len(where))
    for i in range(len(where)):
        side[i] = weight * (observed[i] - x[where[i]])
    side = bands_times(precision, side)
    for k in range(order + 1):
        both_ways[order - k] = both_ways[order + k] = -lags[k]
    while start < len(where):
        end, room = start + 1, len(x) - order - where[start]
        while end < min(len(where), start + room) and where[end] == where[end - 1] + 1:
            end += 1
        add_correlation(side[start:end], both_ways[: len(x) + order - where[start]], x[where[start] - order :])
        if room <= 0:
            side[start] += corner_product[-room]
        start = end
    return side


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
def _systems(where: Ints, precision: Floats, inner: int, order: int) -> Ints:
    """Rows of start, end, and whether it is a lone gap, for the independent parts of D.

    A lone gap is a long run of missing samples among the first `inner`, with no other damage within p of it.
    Its part of D is Toeplitz. All the damage between two lone gaps forms one banded system.
    """
    systems, count, start = np.empty((2 * len(where) // SHORTEST_TOEPLITZ + 1, 3), np.int64), 0, 0
    while start < len(where):
        end, is_missing = start + 1, precision[start, 0] == 0
        while end < len(where) and where[end] - where[end - 1] <= order:
            end, is_missing = end + 1, is_missing and precision[end, 0] == 0
        is_run = where[end - 1] - where[start] == end - 1 - start >= SHORTEST_TOEPLITZ - 1
        is_lone = is_missing and is_run and end <= inner
        if is_lone or count == 0 or systems[count - 1, 2]:
            systems[count, 0], systems[count, 2], count = start, is_lone, count + 1
        systems[count - 1, 1] = start = end
    return systems[:count]


@kernel
def _diagonals(x: Floats, where: Ints, taps: Floats, generators: Floats) -> tuple[Floats, Floats, Floats]:
    """Q's diagonals, and the correction for its last corner.

    The Toeplitz form counts residuals beyond the window's end, which do not exist. Their contribution is returned
    twice: as a matrix over the damaged samples among the last p, and multiplied by the last p samples of x.
    """
    order, inner = len(taps) - 1, len(where)
    while inner and where[inner - 1] >= len(x) - order:
        inner -= 1
    late = where[inner:]
    lags, covariance_row = np.zeros(order + 1), np.zeros(order + 1)
    corner, product, newest_first = np.zeros((len(late), len(late))), np.zeros(order), np.empty(order)
    for k in range(order):
        newest_first[k] = x[len(x) - 1 - k]
    i, has_generators = 0, len(generators) > 0
    for k in range(order, -1, -1):
        # Unsigned indices spare numba's check for negative ones. A slice would too, but costs as much as this loop.
        at, count, tap = np.uint64(k), np.uint64(order - k + 1), taps[k]
        for d in range(count):
            lags[d] += tap * taps[at + d]
        if k == 0:
            break
        if has_generators:
            for row in range(4):
                add_scaled(covariance_row, generators[row, k] * (-1 if row < 2 else 1), generators[row, k:])
            add_scaled(lags, 1.0, covariance_row[: order - k + 1])
        if len(late):  # the partial sums in `lags` are now the correction for the row of sample N - k
            at, own, total = np.uint64(k - 1), newest_first[k - 1], 0.0
            for d in range(count):
                total += newest_first[at + d] * lags[d]
                product[at + d] += own * lags[d]
            product[at] += total - own * lags[0]
        if i < len(late) and late[i] == len(x) - k:
            for j in range(i + 1):
                corner[i, j] = lags[late[i] - late[j]]
            i += 1
    for k in range(order):
        newest_first[k] = product[order - 1 - k]
    return lags, corner, newest_first
