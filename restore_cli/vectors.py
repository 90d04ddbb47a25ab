"""Small loops that kernels share. They stand in for BLAS, whose call costs more than a short vector."""

import numpy as np

from restore_cli.arrays import Floats
from restore_cli.jit import kernel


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
def lag_products(x: Floats, order: int) -> Floats:
    """The first row of L'L: the sum over s < N - p of x[s] x[s + k], for k = 0..p."""
    rows = len(x) - order
    products = np.zeros(order + 1)
    # Tiles stay in the first-level cache, and four lags share each load.
    for tile in range(0, rows, 1536):
        head = x[tile : min(tile + 1536, rows)]
        for lag in range(0, order - 2, 4):
            shifted = x[tile + lag :]
            sum0 = sum1 = sum2 = sum3 = 0.0
            for s in range(len(head)):
                sum0 += head[s] * shifted[s]
                sum1 += head[s] * shifted[s + 1]
                sum2 += head[s] * shifted[s + 2]
                sum3 += head[s] * shifted[s + 3]
            products[lag] += sum0
            products[lag + 1] += sum1
            products[lag + 2] += sum2
            products[lag + 3] += sum3
        for lag in range((order + 1) // 4 * 4, order + 1):
            products[lag] += dot(head, x[tile + lag :])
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
