"""Measuring the shape of each peak that comes near a given level."""

from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.jit import kernel

SHOULDER = 0.9  # of the level: where a peak starts and ends
SLOPE_RATE = 22_000  # Hz; a flank's slope is measured over one sample at this rate, and over two samples at least


class Shapes(NamedTuple):
    """One value for each peak, as shares of the level. A peak's top is its middle half."""

    overshoots: Floats  # how far above the level the peak would have risen, by a parabola along its flanks
    heights: Floats  # how far above the level its top is
    ripples: Floats  # standard deviation of its top
    slopes: Floats  # of its top, per sample
    widths: Floats  # of its top, in samples


def peak_shapes(x: Floats, rate: int, level: float) -> Shapes:
    return Shapes(*_measure(x, level, max(2, rate // SLOPE_RATE)).T)


@kernel
def _measure(x: Floats, level: float, reach: int) -> Floats:
    rows, count, start, edge = np.empty((len(x) // 4 + 1, 5)), 0, reach + 1, SHOULDER * level
    while start < len(x):
        end = start
        while end < len(x) and x[end] > edge:
            end += 1
        if end - start >= 3 and end + reach < len(x):
            rise, fall = x[start] - x[start - reach], x[end - 1] - x[end - 1 + reach]
            top, row = x[start + (end - start) // 4 : end - (end - start) // 4], rows[count]
            overshoot = (
                edge + rise * fall / (rise + fall) / reach * (end - start) / 2 if rise > 0 and fall > 0 else edge
            )
            moment = 0.0
            for t, value in enumerate(top):
                moment += (t - (len(top) - 1) / 2) * value
            row[0], row[1], row[2] = overshoot / level - 1, top.mean() / level - 1, top.std() / level
            row[3], row[4] = 12 * moment / (len(top) ** 3 - len(top)) / level, len(top)
            count += 1
        start = end + 1
    return rows[:count]
