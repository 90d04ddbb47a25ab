"""Where a recording's spectrum ends, and what ended it.

Sound dies away gently. A lossy coder cuts it off within a few hundred hertz, and a resampler near half of a usual rate.
A resampler that cuts slowly leaves a mirror image there instead.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from restore_cli.analysis.statistics import SILENCE, Statistics
from restore_cli.dsp.arrays import Floats

USUAL_RATES = (8000, 11_025, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000, 88_200, 96_000)
SMOOTHING_HZ = 250  # a median, so that partials and whistles do not count
LOWEST_CLIFF_HZ, CLIFF_WIDTH_HZ, SHOULDER_HZ = 3400, 450, 700
# Less is needed where only the rounding of 16 bits lies beyond, since that hides the cliff's foot.
CLIFF_DB, HIDDEN_CLIFF_DB, ROUNDING_DBFS = 18, 11, -94
CODED_HZ = (10_000, 20_400)
CONVERTER_HZ = 19_000  # an old converter's own filter may end the band from here, so a cliff must be plain
AMBIGUOUS_HZ = 15_700  # from here up, a cliff is likelier a coder's than a resampler's
LAST_BAND_HZ = 16_000  # MP3 keeps little or nothing above
# As shares of half the old rate. A resampler may begin to cut at the first, and a poor one ends at the last.
PASSED, STOPPED = 0.87, 1.2
LATEST_CUT = 0.993  # a steep resampler is halfway down by here; a coder's bands may end at that very half
IMAGE_HZ, IMAGE_DB, LEAST_IMAGE_BINS = 1400, 3, 40  # how far an image is compared, and how much fainter it is
RIPPLE_BINS, LEAST_LIKENESS = 7, 0.6
KNEE_DB = 25
QUIETEST_DB, DITHER_DB = -70, 8  # what counts as occupied: against the whole sound, and over the file's rounding


class Bandwidth(NamedTuple):
    """With both an old rate and `is_coded`, the spectrum would end alike either way."""

    hertz: float
    old_rate: int | None = None  # that it seems to have been upsampled from
    is_coded: bool = False


def bandwidth_of(statistics: Statistics) -> Bandwidth:
    hertz = statistics.hertz
    levels = _smoothed(statistics.typical_db, hertz)
    beyond = np.maximum.accumulate(levels[::-1])[::-1]
    rates = [rate for rate in USUAL_RATES if rate < 1.9 * hertz[-1]]
    cliff = _cliff_hz(hertz, levels, beyond)
    edge = min(cliff or np.inf, _highest_hz(statistics))
    for rate in rates:
        half = rate / 2
        last, rest = np.interp(PASSED * half, hertz, levels), np.interp(STOPPED * half, hertz, beyond, right=-np.inf)
        ends_here = (cliff or np.inf) > PASSED * half and rest < max(last - KNEE_DB, ROUNDING_DBFS)
        if ends_here and _is_mirrored(hertz, statistics.typical_db, half):
            return Bandwidth(min(edge, half), rate)
    if cliff and (band := _ended_by(cliff, rates)):
        return band
    halves = [rate / 2 for rate in rates if rate / 2 >= LAST_BAND_HZ]  # lower down, a dull tape ends as steeply
    knee_hz = next((half for half in halves if _has_knee(hertz, levels, beyond, half)), 0)
    if knee_hz == LAST_BAND_HZ:
        return Bandwidth(LAST_BAND_HZ, is_coded=True)
    return Bandwidth(min(edge, knee_hz), round(2 * knee_hz)) if knee_hz else Bandwidth(edge)


def _ended_by(cliff_hz: float, rates: list[int]) -> Bandwidth | None:
    old_rate = next((rate for rate in rates if PASSED < 2 * cliff_hz / rate < 1.01), None)
    if not CODED_HZ[0] < cliff_hz < CODED_HZ[1]:
        return Bandwidth(cliff_hz, old_rate) if old_rate else None
    if not old_rate or cliff_hz > AMBIGUOUS_HZ:
        return Bandwidth(cliff_hz, is_coded=True)
    return Bandwidth(cliff_hz, old_rate, old_rate == 2 * LAST_BAND_HZ or 2 * cliff_hz / old_rate > LATEST_CUT)


def _is_mirrored(hertz: Floats, levels: Floats, mirror_hz: float) -> bool:
    """A quick resampler lets through a fainter image of what lay under half the old rate, ripple for ripple."""
    distances = np.arange(2 * hertz[1], min(IMAGE_HZ, hertz[-1] - mirror_hz), hertz[1])
    if len(distances) < LEAST_IMAGE_BINS:
        return False
    sides = mirror_hz + np.outer([-1, 1], distances)
    ripples = np.interp(sides, hertz, levels - ndimage.uniform_filter1d(levels, RIPPLE_BINS))
    below, above = ripples.argsort().argsort() - (len(distances) - 1) / 2  # ranks, so that a few partials cannot decide
    fall_db = -np.diff(np.median(np.interp(sides, hertz, levels), axis=1))[0]
    return bool(below @ above > LEAST_LIKENESS * below @ below and fall_db > IMAGE_DB)


def _smoothed(levels: Floats, hertz: Floats) -> Floats:
    return np.asarray(ndimage.median_filter(levels, round(SMOOTHING_HZ / hertz[1]) | 1))


def _cliff_hz(hertz: Floats, levels: Floats, beyond: Floats) -> float | None:
    """Halfway down the deepest fall that nothing recovers from."""
    width, shoulder = round(CLIFF_WIDTH_HZ / hertz[1]), round(SHOULDER_HZ / hertz[1])
    tops = np.arange(hertz.searchsorted(LOWEST_CLIFF_HZ), len(hertz) - width - shoulder // 2)
    means, feet = ndimage.uniform_filter1d(levels, shoulder), beyond[tops + width]
    heights, earlier = means[tops - shoulder // 2], means[tops - 2 * shoulder]
    needed = np.where((feet < ROUNDING_DBFS) & (hertz[tops] < CONVERTER_HZ), HIDDEN_CLIFF_DB, CLIFF_DB)
    excess = heights - feet - np.maximum(needed, 3 * (earlier - heights))  # the foot of a long slope is no cliff
    if excess.max(initial=0) <= 0:
        return None
    best = excess.argmax()
    return float(hertz[tops[best] + np.argmax(levels[tops[best] :] < (heights[best] + feet[best]) / 2)])


def _has_knee(hertz: Floats, levels: Floats, beyond: Floats, knee_hz: float) -> bool:
    """Whether the spectrum holds up nearly to `knee_hz`, and then falls far faster than it did."""
    shares = hertz / knee_hz
    if shares[-1] <= STOPPED:
        return False
    earlier, last = (np.median(levels[(shares > top - 0.1) & (shares < top)]) for top in (PASSED**2 / STOPPED, PASSED))
    fall = last - beyond[shares.searchsorted(STOPPED)]
    return bool(fall > max(KNEE_DB, 2 * (earlier - last)))


def _highest_hz(statistics: Statistics) -> float:
    rounding = 4.0 ** (1 - statistics.bits) / 12 * 10 ** (DITHER_DB / 10)
    least = max(statistics.powers.mean() * 10 ** (QUIETEST_DB / 10), rounding, SILENCE)
    return float(statistics.hertz[statistics.spectra.mean(axis=0) > least].max(initial=0))
