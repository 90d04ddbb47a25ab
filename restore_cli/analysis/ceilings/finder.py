"""Which samples of one channel were clipped."""

import numpy as np

from restore_cli.analysis.ceilings.ceiling import Ceiling, CeilingSpan, cell_tops
from restore_cli.analysis.ceilings.plateaus import flat_spans
from restore_cli.analysis.ceilings.smeared import smeared_spans
from restore_cli.analysis.ceilings.tilt import plateau_tilt, untilted
from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Flags, Floats, expand, runs

CORNER_MS = 0.25  # on each side of a clipped run
# A smeared ceiling is dropped as a duplicate if this share of its upper samples is already at a flat one.
MOST_EXPLAINED = 0.5


def find_ceiling_spans(x: Floats, rate: int) -> list[list[CeilingSpan]]:
    """Two lists: the ceilings of the positive peaks, and those of the negative peaks."""
    return [_spans_of_one_polarity(side, rate) for side in (x, -x)]


def clipped_under(x: Floats, ceiling_spans: list[list[CeilingSpan]], nearby: list[Ceiling]) -> Flags:
    """Flag the clipped samples. A polarity with no ceiling borrows one from `nearby` if its highest peak is at it."""
    flags = np.zeros(len(x), bool)
    for side, own in zip((x, -x), ceiling_spans):
        top = side.max(initial=0)
        reached = [ceiling for ceiling in nearby if ceiling.low <= top <= min(ceiling.high, 1.1 * ceiling.low)]
        flags |= _clipped_flags(side, own or [CeilingSpan(ceiling, slice(None)) for ceiling in sorted(reached)[-1:]])
    return flags


def clipped_corners(x: Floats, rate: int) -> Flags:
    """Flag clipped samples and their neighbours, whose corners would pass for clicks. It needs a second of audio."""
    starts, ends = runs(clipped_under(x, find_ceiling_spans(x, rate), []))
    flags, reach = np.zeros(len(x), bool), max(2, frames_in(CORNER_MS, rate))
    flags[expand(np.maximum(starts - reach, 0), np.minimum(ends + reach, len(x)))] = True
    return flags


def _spans_of_one_polarity(x: Floats, rate: int) -> list[CeilingSpan]:
    tops = cell_tops(x, rate)
    flat = list(flat_spans(x, tops, rate))
    if not flat and (tilt := plateau_tilt(x, tops, rate)):
        level = untilted(x, tilt)
        if tilted := [span._replace(tilt=tilt) for span in smeared_spans(level, cell_tops(level, rate), rate)]:
            return tilted
    at_flat = _clipped_flags(x, flat)

    def is_new(span: CeilingSpan) -> bool:
        part = x[span.frames]
        upper = part >= np.median(part[part >= span.ceiling.low])
        return bool(at_flat[span.frames][upper].mean() < MOST_EXPLAINED)

    return flat + list(filter(is_new, smeared_spans(x, tops, rate)))


def _clipped_flags(x: Floats, ceiling_spans: list[CeilingSpan]) -> Flags:
    flags = np.zeros(len(x), bool)
    level = untilted(x, ceiling_spans[0].tilt) if ceiling_spans and ceiling_spans[0].tilt else x
    for ceiling, frames, _ in ceiling_spans:
        flags[frames] |= ceiling.clipped(level[frames])
    return flags
