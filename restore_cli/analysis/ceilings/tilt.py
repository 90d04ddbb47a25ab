"""Clipping ahead of a coupling capacitor or another high-pass filter, which makes the plateaus sag and wander."""

import numpy as np

from restore_cli.analysis.ceilings.shapes import peak_shapes
from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.jit import kernel

LEVEL_SHARE = 0.8  # of the highest peaks, which leaves room for the wander
LEAST_AIM, MOST_BULGE = 0.15, 0.025  # a parabola's top strays from a straight line by 0.075 of its aim
LEAST_PLATEAUS, LEAST_WIDTH_SECONDS = 4, 2e-4
CORNERS_HZ = (1.5, 150)
LEAK = 0.03  # of the tilt, so that an offset cannot build up without end


def plateau_tilt(x: Floats, tops: Floats, rate: int) -> float:
    """The share of their height that straight-topped peaks lose in each sample, or zero if there are none."""
    level = LEVEL_SHARE * float(np.quantile(tops, 0.97))
    if level <= 0:
        return 0.0
    aims, heights, ripples, slopes, widths = peak_shapes(x, rate, level)
    bulges = np.sqrt(np.maximum(ripples**2 - slopes**2 * (widths**2 - 1) / 12, 0))
    lost = aims - heights
    is_plateau = (lost > LEAST_AIM) & (bulges < MOST_BULGE * lost) & (widths > max(3, LEAST_WIDTH_SECONDS * rate))
    if np.count_nonzero(is_plateau) < LEAST_PLATEAUS:
        return 0.0
    widest = is_plateau & (widths >= np.median(widths[is_plateau]))
    least, tilt, most = np.quantile(-slopes[widest] / (1 + heights[widest]), (0.25, 0.5, 0.75))
    return float(tilt) if most - least < tilt and CORNERS_HZ[0] < tilt * rate / (2 * np.pi) < CORNERS_HZ[1] else 0.0


def untilted(x: Floats, tilt: float) -> Floats:
    return _with_sum(x - x.mean(), tilt) + float(x.mean())


@kernel
def _with_sum(x: Floats, tilt: float) -> Floats:
    out, total = np.empty_like(x), 0.0
    for t, value in enumerate(x):
        total += tilt * (value - LEAK * total)
        out[t] = value + total
    return out
