"""Finding the level at which peaks were cut flat."""

from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.jit import kernel
from restore_cli.dsp.quantisation import DITHER_STEPS, smallest_step

LEAST_PLATEAUS = 3


class Ceiling(NamedTuple):
    """The commonest level of flat peaks in one polarity."""

    level: float
    tolerance: float  # clipped samples lie within this of the level
    plateaus: int


def find_ceiling(x: Floats) -> Ceiling | None:
    """For positive peaks; negate `x` for the others."""
    step = smallest_step(x)
    levels, spreads = _plateaus(x, DITHER_STEPS * step)
    return commonest([Ceiling(level, spread, 1) for level, spread in zip(levels.tolist(), spreads.tolist())], step)


def commonest(ceilings: list[Ceiling], step: float = 0.0) -> Ceiling | None:
    """Pool the ceilings that agree with most others."""
    if not ceilings:
        return None
    levels, tolerances, counts = np.array(sorted(ceilings)).T
    near = max(DITHER_STEPS * step, 2 * tolerances.max(), 1e-6 * levels[-1])
    totals = np.append(0, np.cumsum(counts))
    lows, highs = levels.searchsorted(levels - near), levels.searchsorted(levels + near, "right")
    best = len(levels) - 1 - int(np.argmax((totals[highs] - totals[lows])[::-1]))
    pooled = slice(lows[best], highs[best])
    level = float(np.average(levels[pooled], weights=counts[pooled]))
    return Ceiling(
        level,
        float((np.abs(levels[pooled] - level) + tolerances[pooled]).max()) + 1e-9 * level,
        int(counts[pooled].sum()),
    )


@kernel
def _plateaus(x: Floats, tolerance: float) -> tuple[Floats, Floats]:
    """The level and half range of each flat peak whose shoulders point well above it."""
    levels, spreads = np.empty(len(x) // 4 + 1), np.empty(len(x) // 4 + 1)
    count, start = 0, 2
    while start < len(x) - 4:
        low = high = x[start]
        end = start + 1
        while end < len(x) - 2 and max(high, x[end]) - min(low, x[end]) <= tolerance:
            low, high, end = min(low, x[end]), max(high, x[end]), end + 1
        if end - start >= 3 and low > 0 and x[start - 1] < low and x[end] < low:
            slope = min(low - min(x[start - 1], x[start - 2]), low - min(x[end], x[end + 1])) / 2
            # A round peak that stays flat for n samples leaves it at a slope of 4 * tolerance / n.
            is_square = x[start - 1] <= -low + tolerance and x[end] <= -low + tolerance
            if slope * (end - start) > 16 * tolerance and slope > tolerance / 2 and not is_square:
                levels[count], spreads[count], count = (low + high) / 2, (high - low) / 2, count + 1
        start = end
    return levels[:count], spreads[:count]
