"""Which samples of one channel were clipped."""

import numpy as np

from restore_cli.analysis.ceilings.ceiling import Ceiling, Reign, cell_tops
from restore_cli.analysis.ceilings.plateaus import flat_reigns
from restore_cli.analysis.ceilings.smeared import smeared_reigns
from restore_cli.analysis.ceilings.tilt import plateau_tilt, untilted
from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Flags, Floats, expand, runs

CORNER_MS = 0.25
MOST_EXPLAINED = 0.5  # of a smeared ceiling's upper samples that may be at a flat one; beyond it the two are the same


def find_reigns(x: Floats, rate: int) -> list[list[Reign]]:
    """Of the positive peaks, and of the negative ones."""
    return [_reigns(side, rate) for side in (x, -x)]


def clipped_under(x: Floats, reigns: list[list[Reign]], nearby: list[Ceiling]) -> Flags:
    """A polarity with no ceiling of its own takes one from `nearby`, if its highest peak is just there."""
    flags = np.zeros(len(x), bool)
    for side, own in zip((x, -x), reigns):
        top = side.max(initial=0)
        reached = [ceiling for ceiling in nearby if ceiling.low <= top <= min(ceiling.high, 1.1 * ceiling.low)]
        flags |= _painted(side, own or [Reign(ceiling, slice(None)) for ceiling in sorted(reached)[-1:]])
    return flags


def clipped_corners(x: Floats, rate: int) -> Flags:
    """Clipped samples and those beside them, where a corner would pass for a click. Give it a second or more."""
    starts, ends = runs(clipped_under(x, find_reigns(x, rate), []))
    flags, reach = np.zeros(len(x), bool), max(2, frames_in(CORNER_MS, rate))
    flags[expand(np.maximum(starts - reach, 0), np.minimum(ends + reach, len(x)))] = True
    return flags


def _reigns(x: Floats, rate: int) -> list[Reign]:
    tops = cell_tops(x, rate)
    flat = list(flat_reigns(x, tops, rate))
    if not flat and (tilt := plateau_tilt(x, tops, rate)):
        level = untilted(x, tilt)
        if tilted := [reign._replace(tilt=tilt) for reign in smeared_reigns(level, cell_tops(level, rate), rate)]:
            return tilted
    at_flat = _painted(x, flat)

    def is_new(reign: Reign) -> bool:
        part = x[reign.frames]
        upper = part >= np.median(part[part >= reign.ceiling.low])
        return bool(at_flat[reign.frames][upper].mean() < MOST_EXPLAINED)

    return flat + list(filter(is_new, smeared_reigns(x, tops, rate)))


def _painted(x: Floats, reigns: list[Reign]) -> Flags:
    flags = np.zeros(len(x), bool)
    level = untilted(x, reigns[0].tilt) if reigns and reigns[0].tilt else x
    for ceiling, frames, _ in reigns:
        flags[frames] |= ceiling.clipped(level[frames])
    return flags
