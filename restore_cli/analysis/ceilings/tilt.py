"""Clipping ahead of a coupling capacitor or another high-pass filter, which makes the plateaus sag and wander."""

import numpy as np

from restore_cli.analysis.ceilings.shapes import peak_shapes
from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.jit import kernel

LEVEL_SHARE = 0.8  # of the highest peaks: the level at which shapes are measured, low enough to allow for wander
# A plateau has lost at least the first share of the level, and strays from a straight line by at most the second share
# of that loss. A round, parabolic top strays by 0.075.
LEAST_OVERSHOOT, MOST_BULGE = 0.15, 0.025
LEAST_PLATEAUS, LEAST_WIDTH_SECONDS = 4, 2e-4
CORNERS_HZ = (1.5, 150)  # the range of high-pass corner frequencies that is accepted
LEAK = 0.03  # of the integrator, as a share of the tilt, so that a DC offset cannot build up without end


def plateau_tilt(x: Floats, tops: Floats, rate: int) -> float:
    """The share of their height that straight-topped peaks lose in each sample, or zero if there are none."""
    level = LEVEL_SHARE * float(np.quantile(tops, 0.97))
    if level <= 0:
        return 0.0
    overshoots, heights, ripples, slopes, widths = peak_shapes(x, rate, level)
    bulges = np.sqrt(np.maximum(ripples**2 - slopes**2 * (widths**2 - 1) / 12, 0))
    lost = overshoots - heights
    is_plateau = (lost > LEAST_OVERSHOOT) & (bulges < MOST_BULGE * lost) & (widths > max(3, LEAST_WIDTH_SECONDS * rate))
    if np.count_nonzero(is_plateau) < LEAST_PLATEAUS:
        return 0.0
    widest = is_plateau & (widths >= np.median(widths[is_plateau]))
    least, tilt, most = np.quantile(-slopes[widest] / (1 + heights[widest]), (0.25, 0.5, 0.75))
    return float(tilt) if most - least < tilt and CORNERS_HZ[0] < tilt * rate / (2 * np.pi) < CORNERS_HZ[1] else 0.0


def untilted(x: Floats, tilt: float) -> Floats:
    """Undo a first-order high-pass filter, so that the plateaus are level again."""
    return _plus_leaky_integral(x - x.mean(), tilt) + float(x.mean())


@kernel
def _plus_leaky_integral(x: Floats, tilt: float) -> Floats:
    out, total = np.empty_like(x), 0.0
    for t, value in enumerate(x):
        total += tilt * (value - LEAK * total)
        out[t] = value + total
    return out
