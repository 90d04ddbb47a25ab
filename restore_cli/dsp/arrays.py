"""Array types. Audio inside the package is float64, channels by frames, with full scale at 1."""

from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Real = TypeVar("Real", np.float32, np.float64)


def runs(flags: Flags) -> tuple[Ints, Ints]:
    """Starts and exclusive ends of the stretches where `flags` is true."""
    padded = np.zeros(len(flags) + 2, bool)
    padded[1:-1] = flags
    edges = (padded[1:] != padded[:-1]).nonzero()[0]
    return edges[::2], edges[1::2]


def expand(starts: Ints, ends: Ints) -> Ints:
    """Every index of every half-open span, in the spans' order."""
    lengths = ends - starts
    return np.arange(lengths.sum()) + np.repeat(ends - np.cumsum(lengths), lengths)
