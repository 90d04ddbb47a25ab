"""Changing the sample rate, by libsoxr: linear phase, no delay, and flat to 91% of the lower Nyquist frequency."""

from collections.abc import Iterable

import numpy as np
import soxr
from numpy.typing import NDArray

from restore_cli.dsp.arrays import Floats, Real, Singles


def resample(samples: NDArray[Real], rate: float, new_rate: float, is_finest: bool = False) -> NDArray[Real]:
    """Of one channel, or of channels by frames. The first frames coincide, and audio past the ends counts as zero."""
    if rate == new_rate:
        return samples
    return np.ascontiguousarray(soxr.resample(samples.T, rate, new_rate, "VHQ" if is_finest else "HQ").T)


def resample_stream(parts: Iterable[Floats], channels: int, rate: float, new_rate: float) -> Singles:
    """As `resample`, for consecutive parts of channels by frames, which need not be in memory together."""
    stream = soxr.ResampleStream(rate, new_rate, channels)
    done = [stream.resample_chunk(np.ascontiguousarray(part.T, np.float32)) for part in parts]
    return np.ascontiguousarray(np.vstack([*done, stream.resample_chunk(np.empty((0, channels), np.float32), True)]).T)
