"""Clipping that was filtered, resampled or coded afterwards, so that its plateaus ripple.

Samples still pile up at one level, but so do those of a tone or of limited music. What marks clipping is that peaks
whose flanks point to very different heights all stop at that level, and stay flat. A peak's "overshoot" is how far
above the level its flanks point, as a share of the level.
"""

from collections.abc import Iterator

import numpy as np

from restore_cli.analysis.ceilings.ceiling import Ceiling, CeilingSpan, is_made_of_levels
from restore_cli.analysis.ceilings.shapes import SHOULDER, peak_shapes
from restore_cli.dsp.arrays import Floats, Ints
from restore_cli.dsp.jit import kernel

BIN_RATIO, BINS = 1.005, 800  # of the histogram of sample values, which reaches 35 dB under the highest peak
STEP_SECONDS = 0.5  # each step has its own histogram
SPANS_STEPS = (1, 4, 32)  # histograms are summed over stretches of this many steps
# Histogram bins: on each side of a level, that count as at it; under those, that count as below it; and under the top,
# in which it is sought.
AT_BINS, BELOW_BINS, REACH_BINS = 5, 20, 30
MOST_LEVELS = 5  # ceilings that are tried
LOWEST_TOP, HIGHEST_TOP = 0.96, 1.15  # the range of a clipped peak's top, as shares of the level
CUT_OVERSHOOT = 0.1  # a peak with more overshoot counts as cut
LEAST_VARIETY = 3  # the overshoots' 90th percentile over their 10th; a tone's peaks are all alike
MOST_AT_RAILS = 0.6  # share of the samples at the two extremes, above which it is a square wave
LEAST_PILE = 0.75  # samples within 3% of the level, over those in the 12% below; limited music stays under 0.65
# Any one row confirms clipping: the least number of cut peaks, the most ripple as a share of their overshoot, and the
# least 90th percentile of all the peaks' overshoot. Of 183 pieces, those not clipped had a ripple of 0.11 or more, with
# an overshoot of 0.35 at most or too few samples at the level.
CRITERIA = ((4, 0.02, 0.15), (12, 0.05, 0.12), (12, 0.1, 0.22), (100, 0.14, 0.4))
# Samples count as clipped down to this many times the ripple under the level, kept within these shares of the level.
RIPPLES, LEAST_DEPTH, MOST_DEPTH = 4.5, 0.05, 0.2


def smeared_spans(x: Floats, tops: Floats, rate: int) -> Iterator[CeilingSpan]:
    for level in _histogram_peaks(x, rate):
        for frames in Ceiling(SHOULDER * level, LOWEST_TOP * level, HIGHEST_TOP * level).stretches(tops, rate):
            if ceiling := _confirmed(x[frames], rate, level):
                yield CeilingSpan(ceiling, frames)


def _confirmed(x: Floats, rate: int, level: float) -> Ceiling | None:
    """The ceiling at this level, or None if the shapes of the peaks do not show clipping."""
    below, at, above = (np.count_nonzero(x > share * level) for share in (0.85, 0.97, 1.03))
    if at - above <= LEAST_PILE * (below - at):
        return None
    overshoots, heights, ripples, _, _ = peak_shapes(x, rate, level)
    is_cut, reached = overshoots > CUT_OVERSHOOT, overshoots[heights > LOWEST_TOP - 1]
    if not is_cut.any() or not len(reached):
        return None
    middle = float(np.median(heights[is_cut]))
    errors = np.hypot(heights - middle, ripples)[is_cut]
    lowest, highest = np.quantile(reached, (0.1, 0.9))
    ripple = np.median(errors / overshoots[is_cut])
    is_clipped = any(
        len(errors) >= count and ripple < most and highest > overshoot for count, most, overshoot in CRITERIA
    )
    if not is_clipped or highest < LEAST_VARIETY * lowest:
        return None
    level, depth = level * (1 + middle), float(np.clip(RIPPLES * np.quantile(errors, 0.75), LEAST_DEPTH, MOST_DEPTH))
    ceiling = Ceiling((1 - depth) * level, (1 - depth * 0.75) * level, (HIGHEST_TOP + depth) * level)
    return None if is_made_of_levels(x, rate, ceiling, MOST_AT_RAILS) else ceiling


def _histogram_peaks(x: Floats, rate: int) -> list[float]:
    """Levels at the top of some stretch, where more samples lie than just below."""
    peak, found = float(x.max()), list[tuple[float, int]]()
    if peak <= 0:
        return []
    counts = _histograms(x, round(STEP_SECONDS * rate), peak)
    for steps in SPANS_STEPS:
        for row in np.add.reduceat(counts, np.arange(0, len(counts), steps)):
            top = int(np.cumsum(row).searchsorted(rate * steps // 20_000 + 3))  # past any clicks
            if top < BINS - REACH_BINS:
                mode = top + int(np.convolve(row[top : top + REACH_BINS], [1, 2, 3, 2, 1], "same").argmax())
                at, below = (
                    row[max(0, mode - AT_BINS) : mode + AT_BINS + 1].sum(),
                    row[mode + AT_BINS + 1 :][:BELOW_BINS].sum(),
                )
                if at > max(LEAST_PILE * below, rate / 2000):
                    found.append((at - LEAST_PILE * below, mode))
    modes: list[int] = []
    for _, mode in sorted(found, reverse=True):
        if all(abs(mode - other) > AT_BINS for other in modes):
            modes.append(mode)
    return [peak * BIN_RATIO ** -(mode + 0.5) for mode in modes[:MOST_LEVELS]]


@kernel
def _histograms(x: Floats, step: int, peak: float) -> Ints:
    """For each step, the count of samples by their distance below the peak."""
    counts, least = np.zeros((-(-len(x) // step), BINS), np.int64), peak * BIN_RATIO ** (1 - BINS)
    for index, row in enumerate(counts):
        part = x[index * step : (index + 1) * step]
        floor = max(least, 0.4 * part.max())
        for value in part:
            if value > floor:
                row[int(np.log(peak / value) / np.log(BIN_RATIO))] += 1
    return counts
