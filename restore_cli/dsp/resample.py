"""Changing the sample rate, by libsoxr: linear phase, no delay, and flat to 91% of the lower Nyquist frequency."""

from typing import TypeVar

import numpy as np
import soxr
from numpy.typing import NDArray

Real = TypeVar("Real", np.float32, np.float64)


def resample(samples: NDArray[Real], rate: float, new_rate: float, is_finest: bool = False) -> NDArray[Real]:
    """Along the last axis of one or two. The first frames coincide, and all beyond the ends is taken as zero."""
    if rate == new_rate:
        return samples
    return np.ascontiguousarray(soxr.resample(samples.T, rate, new_rate, "VHQ" if is_finest else "HQ").T)
