"""How coarsely audio was once quantised."""

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.jit import kernel

# Samples that were once equal, as on a clipped peak, differ by up to this many steps after a gain with dither.
DITHER_STEPS = 2.5


@kernel
def smallest_step(x: Floats) -> float:
    """The least change between neighbouring samples. That is the step of their quantiser, however they are stored."""
    # Positive floats are in the order of their bits, and the compiler vectorises a minimum only of integers.
    least = np.float64(1).view(np.int64)
    for t in range(np.uint64(1), np.uint64(len(x))):
        bits = np.float64(abs(x[t] - x[t - np.uint64(1)])).view(np.int64)
        least = min(least, bits if bits else np.int64(2**62))
    return float(max(np.int64(least).view(np.float64), 2.0**-23))
