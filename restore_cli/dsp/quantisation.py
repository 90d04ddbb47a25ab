"""How coarsely audio was once quantised."""

from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.jit import kernel

DITHER_STEPS = 2.5  # how far apart samples of one plateau may be after the file was turned down


@kernel
def smallest_step(x: Floats) -> float:
    """The quantisation step, whatever format the samples are stored in now."""
    step = 1.0
    for t in range(1, len(x)):
        change = abs(x[t] - x[t - 1])
        step = change if 0 < change < step else step
    return max(step, 2.0**-23)
