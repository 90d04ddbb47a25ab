"""How coarsely audio was once quantised."""

from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.jit import kernel

# Samples that were once equal, as on a clipped peak, differ by up to this many steps after a gain with dither.
DITHER_STEPS = 2.5


@kernel
def smallest_step(x: Floats) -> float:
    """The least change between neighbouring samples. That is the step of their quantiser, however they are stored."""
    step = 1.0
    for t in range(1, len(x)):
        change = abs(x[t] - x[t - 1])
        step = change if 0 < change < step else step
    return max(step, 2.0**-23)
