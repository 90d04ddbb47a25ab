"""Where a recording's spectrum ends, and what ended it.

Sound dies away gently. A lossy coder cuts it off within a few hundred hertz, and a resampler near half of a usual rate.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from restore_cli.dsp.arrays import Floats
from restore_cli.surveying.statistics import SILENCE, Statistics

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
DROOP_DB = 3.5
KNEE_DB, LOW_KNEE_DB, LOW_KNEE_HZ = 25, 40, 10_000  # a dull instrument ends steeply too
QUIETEST_DB, DITHER_DB = -70, 8  # what counts as occupied: against the whole sound, and over the file's rounding


class Bandwidth(NamedTuple):
    hertz: float
    old_rate: int | None = None  # that it seems to have been upsampled from
    is_coded: bool = False


def bandwidth_of(statistics: Statistics) -> Bandwidth:
    hertz = statistics.hertz
    levels = _smoothed(statistics.typical_db, hertz)
    beyond = np.maximum.accumulate(levels[::-1])[::-1]
    rates = [rate for rate in USUAL_RATES if rate < 1.9 * hertz[-1]]
    if edge := _cliff_hz(hertz, levels, beyond):
        old_rate = next((rate for rate in rates if PASSED < 2 * edge / rate < 1.01), None)
        if CODED_HZ[0] < edge < CODED_HZ[1] and (edge > AMBIGUOUS_HZ or not old_rate):
            return Bandwidth(edge, is_coded=True)
        if old_rate:
            return Bandwidth(edge, old_rate)
    edge = min(edge or np.inf, _highest_hz(statistics))
    old_rate = next((rate for rate in rates if _has_knee(hertz, levels, beyond, rate / 2)), None)
    if old_rate == 2 * LAST_BAND_HZ and not _has_droop(hertz, levels, LAST_BAND_HZ):
        return Bandwidth(LAST_BAND_HZ, is_coded=True)
    return Bandwidth(min(edge, old_rate / 2) if old_rate else edge, old_rate)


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
    return bool(fall > max(KNEE_DB if knee_hz > LOW_KNEE_HZ else LOW_KNEE_DB, 2 * (earlier - last)))


def _has_droop(hertz: Floats, levels: Floats, knee_hz: float) -> bool:
    """A resampler has begun to cut before half the old rate."""
    earlier, last = np.interp(knee_hz * np.array([0.93, 0.99]), hertz, levels)
    return bool(earlier - last > DROOP_DB)


def _highest_hz(statistics: Statistics) -> float:
    rounding = 4.0 ** (1 - statistics.bits) / 12 * 10 ** (DITHER_DB / 10)
    least = max(statistics.powers.mean() * 10 ** (QUIETEST_DB / 10), rounding, SILENCE)
    return float(statistics.hertz[statistics.spectra.mean(axis=0) > least].max(initial=0))
