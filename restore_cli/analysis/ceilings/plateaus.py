"""Clipping whose peaks are still flat, to within the dither of a later change of gain."""

from collections.abc import Iterator

import numpy as np

from restore_cli.analysis.ceilings.ceiling import Ceiling, CeilingSpan, is_made_of_levels
from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.jit import kernel
from restore_cli.dsp.quantisation import DITHER_STEPS, smallest_step

LEAST_FRAMES = 9  # in all the plateaus of one stretch, for it to count as clipped
MOST_LEVELS = 8  # ceilings that are tried
MOST_AT_RAILS = 0.8  # share of the samples at the two extremes, above which it is a square wave
# Edges are steep if they would climb the whole level in this time. A lower share at the extremes then makes a square
# wave.
STEP_SECONDS, MOST_AT_RAILS_IF_STEEP = 1e-4, 0.5


def flat_spans(x: Floats, tops: Floats, rate: int) -> Iterator[CeilingSpan]:
    step = smallest_step(x)
    rows = _plateaus(x, DITHER_STEPS * step)
    rows = rows[rows[:, 0].argsort()]
    for _ in range(MOST_LEVELS):
        if not len(rows):
            return
        near = max(DITHER_STEPS * step, 1e-6 * rows[-1, 0])
        lows, highs = rows[:, 0].searchsorted(rows[:, 0] - near), rows[:, 0].searchsorted(rows[:, 0] + near, "right")
        best = len(rows) - 1 - int(np.argmax((highs - lows)[::-1]))
        levels, spreads, starts, lengths, slopes = rows[lows[best] : highs[best]].T
        rows = np.delete(rows, slice(lows[best], highs[best]), axis=0)
        level = float(np.median(levels))
        tolerance = 1.5 * float((np.abs(levels - level) + spreads).max()) + 1e-9 * level
        ceiling = Ceiling(level - tolerance, level - tolerance, level + tolerance)
        for frames in ceiling.stretches(tops, rate):
            inside = (starts >= frames.start) & (starts < frames.stop)
            if lengths[inside].sum() >= LEAST_FRAMES:
                is_steep = np.median(slopes[inside]) * max(STEP_SECONDS * rate, 2) > level
                if not is_made_of_levels(
                    x[frames], rate, ceiling, MOST_AT_RAILS_IF_STEEP if is_steep else MOST_AT_RAILS
                ):
                    yield CeilingSpan(ceiling, frames)


@kernel
def _plateaus(x: Floats, tolerance: float) -> Floats:
    """A row for each flat peak with flanks too steep for a round one: level, half range, start, length and slope."""
    rows, count, start = np.empty((len(x) // 4 + 1, 5)), 0, 2
    while start < len(x) - 4:
        low = high = x[start]
        end = start + 1
        while end < len(x) - 2 and max(high, x[end]) - min(low, x[end]) <= tolerance:
            low, high, end = min(low, x[end]), max(high, x[end]), end + 1
        if end - start >= 3 and low > 0 and x[start - 1] < low and x[end] < low:
            slope = min(low - min(x[start - 1], x[start - 2]), low - min(x[end], x[end + 1])) / 2
            # A round peak that stays flat for n samples leaves it at a slope of 4 * tolerance / n.
            if slope * (end - start) > 16 * tolerance and slope > tolerance / 2:
                rows[count, 0], rows[count, 1] = (low + high) / 2, (high - low) / 2
                rows[count, 2], rows[count, 3], rows[count, 4] = start, end - start, slope
                count += 1
        start = end
    return rows[:count]
