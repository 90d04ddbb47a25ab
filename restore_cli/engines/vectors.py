"""Two loops that kernels share. They stand in for BLAS, whose call costs more than a short vector."""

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
