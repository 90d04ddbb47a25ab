"""Clipping that was filtered, resampled or coded afterwards, so that its plateaus ripple.

Samples still pile up at one level, but so do those of a tone or of limited music. What marks clipping
is that peaks which set out for very different heights all stop there, and stay flat.
"""

from collections.abc import Iterator

import numpy as np

from restore_cli.analysis.ceilings.ceiling import Ceiling, Reign, is_made_of_levels
from restore_cli.analysis.ceilings.shapes import SHOULDER, peak_shapes
from restore_cli.dsp.arrays import Floats, Ints
from restore_cli.dsp.jit import kernel

BIN_RATIO, BINS = 1.005, 800  # down to 35 dB under the highest peak
STEP_SECONDS = 0.5
SPANS_STEPS = (1, 4, 32)
AT_BINS, BELOW_BINS, REACH_BINS = 5, 20, 30
MOST_LEVELS = 5
# As shares of the level.
REACHED, OVERSHOOT = 0.96, 1.15
CUT_AIM = 0.1  # how far above it the flanks of a cut peak point
LEAST_VARIETY = 3  # of the highest tenth's aim over the lowest tenth's; a tone's peaks are all alike
MOST_AT_RAILS = 0.6
LEAST_PILE = 0.75  # samples within 3% of the level, over those in the 12% below; limited music stays under 0.65
# Enough cut peaks, for a ripple of at most this share of their aim, and an aim of the highest tenth of all peaks.
# Of 183 pieces, those not clipped had a ripple of 0.11 or more, with an aim of 0.35 at most or too small a pile.
PROOFS = ((4, 0.02, 0.15), (12, 0.05, 0.12), (12, 0.1, 0.22), (100, 0.14, 0.4))
RIPPLES, LEAST_DEPTH, MOST_DEPTH = 4.5, 0.05, 0.2  # how far under the level samples are no longer trusted


def smeared_reigns(x: Floats, tops: Floats, rate: int) -> Iterator[Reign]:
    for level in _piles(x, rate):
        for frames in Ceiling(SHOULDER * level, REACHED * level, OVERSHOOT * level).stretches(tops, rate):
            if ceiling := _confirmed(x[frames], rate, level):
                yield Reign(ceiling, frames)


def _confirmed(x: Floats, rate: int, level: float) -> Ceiling | None:
    below, at, above = (np.count_nonzero(x > share * level) for share in (0.85, 0.97, 1.03))
    if at - above <= LEAST_PILE * (below - at):
        return None
    aims, heights, ripples, _, _ = peak_shapes(x, rate, level)
    is_cut, reached = aims > CUT_AIM, aims[heights > REACHED - 1]
    if not is_cut.any() or not len(reached):
        return None
    middle = float(np.median(heights[is_cut]))
    errors = np.hypot(heights - middle, ripples)[is_cut]
    lowest, highest = np.quantile(reached, (0.1, 0.9))
    ripple = np.median(errors / aims[is_cut])
    is_proved = any(len(errors) >= count and ripple < most and highest > aim for count, most, aim in PROOFS)
    if not is_proved or highest < LEAST_VARIETY * lowest:
        return None
    level, depth = level * (1 + middle), float(np.clip(RIPPLES * np.quantile(errors, 0.75), LEAST_DEPTH, MOST_DEPTH))
    ceiling = Ceiling((1 - depth) * level, (1 - depth * 0.75) * level, (OVERSHOOT + depth) * level)
    return None if is_made_of_levels(x, rate, ceiling, MOST_AT_RAILS) else ceiling


def _piles(x: Floats, rate: int) -> list[float]:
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
