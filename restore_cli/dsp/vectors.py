"""Small loops that kernels share. They stand in for BLAS, whose overhead outweighs the work on a short vector."""

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.jit import kernel, part
from restore_cli.dsp.simd import (
    HAS_WIDE_REGISTERS,
    VECTOR_BYTES,
    Vector,
    element,
    filled,
    lanes_of,
    load,
    plus_scaled,
    store,
)

TILE = 8  # the doubles in a SIMD vector, and also the vectors of sums that `tile_product` keeps in registers
_CACHED_ROWS = 256  # rows of TILE samples that are worked on at once, so that they stay in the L1 cache
_Four = tuple[Vector, Vector, Vector, Vector]


@part
def dot(short: Floats, long: Floats) -> float:
    """The inner product over the length of `short`."""
    total = 0.0
    for i in range(len(short)):
        total += short[i] * long[i]
    return total


@part
def add_scaled(long: Floats, weight: float, short: Floats) -> None:
    """Add `weight * short` to the start of `long`."""
    for i in range(len(short)):
        long[i] += weight * short[i]


@kernel
def aligned_zeros(count: int) -> Floats:
    """Zeros that start on a cache line, since a SIMD vector that straddles two takes twice as long to load."""
    values = np.zeros(count + TILE)
    return values[-np.int64(values.ctypes.data) % VECTOR_BYTES // values.itemsize :][:count]


@part
def tile_product(
    vectors: np.ndarray, first: int, weights: np.ndarray, at: int, step: int, stride: int, count: int
) -> tuple[Vector, ...]:
    """Eight weighted sums of the `count` vectors from `first` on. The weight of vector k in sum c is
    weights[at + k step + c stride].

    The sums stay in registers, so the processor multiplies at its full rate.
    """
    zero, lanes = filled(vectors, 0), lanes_of(vectors)
    early = late = zero, zero, zero, zero
    for k in range(count):
        vector = load(vectors, first + k * lanes)
        early = _four_more(early, vector, weights, at + k * step, stride)
        if HAS_WIDE_REGISTERS:
            late = _four_more(late, vector, weights, at + k * step + 4 * stride, stride)
    for k in range(0 if HAS_WIDE_REGISTERS else count):  # narrower registers hold only four sums at once
        late = _four_more(late, load(vectors, first + k * lanes), weights, at + k * step + 4 * stride, stride)
    return early + late


@part
def _four_more(sums: _Four, vector: Vector, weights: np.ndarray, at: int, stride: int) -> _Four:
    return (
        plus_scaled(sums[0], element(weights, at), vector),
        plus_scaled(sums[1], element(weights, at + stride), vector),
        plus_scaled(sums[2], element(weights, at + 2 * stride), vector),
        plus_scaled(sums[3], element(weights, at + 3 * stride), vector),
    )


@part
def add_to(array: np.ndarray, at: int, weight: float, vector: Vector) -> None:
    """Add `weight * vector` to the array, starting at index `at`."""
    store(array, at, plus_scaled(load(array, at), weight, vector))


@part
def add_correlation(out: Floats, short: Floats, long: Floats) -> None:
    """Add the sum over s of short[s] long[s + k] to each out[k]. Four lags share each load."""
    whole, length = len(out) // 4 * 4, np.uint64(len(short))
    for lag in range(0, whole, 4):
        sum0 = sum1 = sum2 = sum3 = 0.0
        at0, at1, at2, at3 = np.uint64(lag), np.uint64(lag + 1), np.uint64(lag + 2), np.uint64(lag + 3)
        for s in range(length):
            sum0 += short[s] * long[at0 + s]
            sum1 += short[s] * long[at1 + s]
            sum2 += short[s] * long[at2 + s]
            sum3 += short[s] * long[at3 + s]
        out[lag] += sum0
        out[lag + 1] += sum1
        out[lag + 2] += sum2
        out[lag + 3] += sum3
    for lag in range(whole, len(out)):
        total = 0.0
        for s in range(length):
            total += short[s] * long[np.uint64(lag) + s]
        out[lag] += total


@part
def correlate(x: Floats, taps: Floats, out: Floats) -> None:
    """out[t] is the sum over k of taps[k] x[t + k]."""
    at_once, shifted = TILE * TILE, aligned_zeros(TILE * (len(taps) + TILE - 1))
    for k in range(len(taps)):
        for lane in range(TILE):
            shifted[np.uint64(TILE * (k + lane) + lane)] = taps[k]
    for start in range(0, len(out) if len(out) >= at_once else 0, at_once):
        start = min(start, len(out) - at_once)
        sums = tile_product(shifted, 0, x, start, 1, TILE, len(taps) + TILE - 1)
        for c in range(TILE):
            store(out, start + TILE * c, sums[c])
    for t in range(len(out) if len(out) < at_once else 0):
        out[t] = dot(taps, x[t:])


@part
def lag_products(x: Floats, order: int) -> Floats:
    """For each lag k from 0 to `order`, the sum of x[s] x[s + k] over all s below len(x) - order.

    This is the first row of the normal equations of an autoregressive fit. To use `tile_product`, x is folded into
    rows of eight. In the product of those rows with later ones, each diagonal then belongs to one lag.
    """
    shifts = -(-order // TILE)
    rows, products = max(0, len(x) // TILE - shifts), np.zeros(TILE * (shifts + 2))
    for first in range(0, rows, _CACHED_ROWS):
        for shift in range(shifts + 1):
            sums = tile_product(x, TILE * (first + shift), x, TILE * first, TILE, 1, min(_CACHED_ROWS, rows - first))
            for c in range(TILE):
                add_to(products, TILE * (shift + 1) - c, 1.0, sums[c])
    for s in range(TILE * rows, len(x) - order):
        for k in range(order + 1):
            products[np.uint64(TILE + k)] += x[s] * element(x, s + k)
    return products[TILE : TILE + order + 1]


@part
def square_for_elimination(size: int) -> Floats:
    """A square matrix of zeros for `eliminate`, with its rows padded to whole SIMD vectors."""
    width = -(-size // TILE) * TILE
    return aligned_zeros(size * width).reshape(size, width)


@part
def eliminate(moments: Floats) -> None:
    """Gaussian elimination on the lower half, last row first. [0, 0] is left as the residual energy of variable 0.

    The matrix is from `square_for_elimination`. Its upper half is overwritten with meaningless values.
    """
    size, width = moments.shape
    for pivot in range(size - 1, 0, -1):
        scale = -1 / moments[pivot, pivot]
        for first in range(0, pivot, TILE):
            row = load(moments, pivot * width + first)
            for j in range(first, pivot):
                add_to(moments, j * width + first, scale * element(moments, pivot * width + j), row)
