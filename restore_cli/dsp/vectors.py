"""Small loops that kernels share. They stand in for BLAS, whose call costs more than a short vector."""

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.jit import kernel


@kernel
def dot(short: Floats, long: Floats) -> float:
    """The inner product over the length of `short`."""
    total = 0.0
    for i in range(len(short)):
        total += short[i] * long[i]
    return total


@kernel
def add_scaled(long: Floats, weight: float, short: Floats) -> None:
    """Add `weight * short` to the start of `long`."""
    for i in range(len(short)):
        long[i] += weight * short[i]


@kernel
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


@kernel
def lag_products(x: Floats, order: int) -> Floats:
    """The first row of L'L: the sum over s < N - p of x[s] x[s + k], for k = 0..p."""
    rows, products = len(x) - order, np.zeros(order + 1)
    for tile in range(0, rows, 1536):  # tiles stay in the first-level cache
        add_correlation(products, x[tile : min(tile + 1536, rows)], x[tile:])
    return products


@kernel
def eliminate(moments: Floats) -> None:
    """Gaussian elimination on the lower half, last row first. [0, 0] is left as the residual energy of variable 0."""
    for pivot in range(len(moments) - 1, 0, -1):
        scale = 1 / moments[pivot, pivot]
        for j in range(pivot):
            weight = moments[pivot, j] * scale
            for k in range(j + 1):
                moments[j, k] -= weight * moments[pivot, k]
