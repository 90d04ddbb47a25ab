"""Where the programme begins and ends, with margins for what is hidden under the noise."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from restore_cli.analysis.contour import Contour, rises_db, ticks_under
from restore_cli.analysis.programme import Programme
from restore_cli.dsp.arrays import Singles, runs

FLOOR_SECONDS = 1.3  # of the noise beside a stretch, against which its level is judged
NEAR_SECONDS = 1.5  # a stretch so near to the rest belongs to it, however faint
# A stretch that stands apart is programme if two of its steps are this sure and it rises out of the noise at all, or
# if it is more likely than not and well above the noise for much of its length.
SURE_PROBABILITY, AUDIBLE_DB, CLEAR_DB = 0.98, 3, 6
# Music is also told by how its level swings within a few seconds. It is followed across a pause up to this long.
SWING_SECONDS, SWING_DB, LONGEST_PAUSE_SECONDS = 4, 4, 6
SWING_QUANTILES = (0.1, 0.6)  # the thumps of a run-out fill too little of the time to move these
# Sound that takes some time to cross the 20 dB above the noise is taken to need as long for the next 20 dB under it.
SLOPE_DB, LONGEST_SLOPE_SECONDS = 20, 3.5
MARGINS_SECONDS = (0.3, 0.8)  # before and after, beyond that
NEEDLE_UP_DB, THUD_SECONDS = 10, 0.6  # a fall under the groove's noise, and how far from it the thud may reach


class ProgrammeExtent(NamedTuple):
    """In frames. A recording with no programme is taken whole."""

    heard: range
    kept: range  # with the margins


def find_extent(programme: Programme, contour: Contour, frames: int) -> ProgrammeExtent:
    if not programme.is_present or not len(contour.levels_db):
        return ProgrammeExtent(range(frames), range(frames))
    ticks, levels = _without_strays(programme, contour), contour.levels_db
    earlier, later = (_lively(contour, side) for side in (levels[: ticks.start][::-1], levels[ticks.stop :]))
    ticks = range(ticks.start - earlier, ticks.stop + later)
    before = _margin(contour, levels[: ticks.start][::-1], levels[ticks.start : ticks.stop], MARGINS_SECONDS[0])
    after = _margin(contour, levels[ticks.stop :], levels[ticks.start : ticks.stop][::-1], MARGINS_SECONDS[1])

    def in_frames(start: int, stop: int) -> range:
        return range(max(0, start) * contour.tick_frames, stop * contour.tick_frames if stop < len(levels) else frames)

    return ProgrammeExtent(in_frames(ticks.start, ticks.stop), in_frames(ticks.start - before, ticks.stop + after))


def _without_strays(programme: Programme, contour: Contour) -> range:
    """In ticks. The map of the programme errs towards keeping, so it may mark a few seconds of a run-out."""
    stretches = [range(*each) for each in (programme.stretches // contour.tick_frames).tolist()]
    longest = stretches.index(max(stretches, key=len))
    sure = [index for index, each in enumerate(stretches) if index == longest or _stands_alone(contour, each)]
    first, last, near = sure[0], sure[-1], contour.ticks(NEAR_SECONDS)
    while first > 0 and stretches[first].start - stretches[first - 1].stop <= near:
        first -= 1
    while last + 1 < len(stretches) and stretches[last + 1].start - stretches[last].stop <= near:
        last += 1
    return range(stretches[first].start, stretches[last].stop)


def _stands_alone(contour: Contour, stretch: range) -> bool:
    levels, reach = contour.levels_db, contour.ticks(FLOOR_SECONDS)
    sides = levels[max(0, stretch.start - reach) : stretch.start], levels[stretch.stop : stretch.stop + reach]
    floor = np.max([np.median(side, axis=0) for side in sides if len(side)], axis=0)
    rises = rises_db(levels[stretch.start : stretch.stop], floor)
    likeliest = np.sort(contour.probabilities[stretch.start : stretch.stop])[-4:].min()
    is_audible = ticks_under(rises, AUDIBLE_DB) < len(rises) - 1
    return bool(
        (likeliest >= SURE_PROBABILITY and is_audible) or (likeliest >= 0.5 and np.quantile(rises, 0.6) > CLEAR_DB)
    )


def _lively(contour: Contour, outwards: Singles) -> int:
    """How many ticks beyond an end of the programme still come and go as music does, which the map may have missed.

    A step in the noise, as at a run-out, swings too, but only for the windows that hold it.
    """
    width, reached = contour.ticks(SWING_SECONDS), 0
    if len(outwards) <= width:
        return 0
    lows, highs = np.quantile(sliding_window_view(outwards[:, 1:5].mean(axis=1), width), SWING_QUANTILES, axis=1)
    for start, stop in zip(*runs(highs - lows > SWING_DB)):
        if start - reached > contour.ticks(LONGEST_PAUSE_SECONDS):
            break
        if stop - start > width:
            reached = int(stop) + width - 1
    return reached


def _margin(contour: Contour, outwards: Singles, inwards: Singles, least_seconds: float) -> int:
    """In ticks. The levels run away from one end of the programme, in the two directions."""
    if not len(outwards):
        return 0
    reach = contour.ticks(FLOOR_SECONDS)
    floor = np.median(outwards[:reach], axis=0)
    slope = ticks_under(rises_db(inwards[: contour.ticks(LONGEST_SLOPE_SECONDS)], floor), SLOPE_DB)
    if len(outwards) >= 2 * reach:  # what was taken for the floor may be a soft opening, with less noise beyond it
        fall_db = rises_db(floor[None], np.median(outwards[reach : 2 * reach], axis=0))[0]
        slope += reach * bool(fall_db > AUDIBLE_DB)
    least, thud = contour.ticks(least_seconds), contour.ticks(THUD_SECONDS)
    is_needle_up = (floor - outwards[: least + slope + thud]).mean(axis=1) > NEEDLE_UP_DB
    return max(least, int(is_needle_up.argmax()) - thud) if is_needle_up.any() else least + slope
