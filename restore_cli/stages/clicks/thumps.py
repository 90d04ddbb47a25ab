"""Subtracting thumps. A crack gives a sharp break, which is repaired as a click, and then a low, ringing tail."""

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import Spans, lanes, make_spans, overlapping, paint, select
from restore_cli.engines.thump import CONTEXT_MS, tail_of
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.entering import enter_changes
from restore_cli.pipeline.layer import Layer, Replacement
from restore_cli.stages import ABSENT
from restore_cli.stages.clicks import CLICK, THUMP
from restore_cli.streaming.source import Source, read_sound

TAIL_MS = 220
SHORTEST_TAIL_MS, LONGEST_TAIL_MS = 20, 500
BREAK_MS = 3  # where a list names a thump and no click at its start


def tails_after(breaks: Spans, source: Source) -> Spans:
    """One tail for each group of peaks that are a break. Tails stop short of each other, so they never merge."""
    breaks = breaks.take(np.lexsort((breaks["start"], breaks["channel"])))
    places = breaks["start"] + lanes(breaks)
    firsts = np.diff(places, prepend=-source.rate) > frames_in(SHORTEST_TAIL_MS, source.rate)
    tails, room = select(breaks, firsts), np.diff(places[firsts], append=2**62) - 1
    tails["end"] = np.minimum(tails["start"] + np.minimum(room, frames_in(TAIL_MS, source.rate)), source.frames)
    tails["kind"] = THUMP.code
    return tails


def mark_listed_breaks(source: Source, context: Context) -> None:
    """Add a click at the start of each thump that has none."""
    tails = context.damage.near(0, source.frames, THUMP)
    ends = np.minimum(tails["start"] + frames_in(BREAK_MS, source.rate), tails["end"])
    for each in make_spans(tails["start"], ends, tails["channel"], CLICK)[:, None]:
        if not overlapping(each, context.damage.near(each["start"][0], each["end"][0], CLICK)).any():
            context.damage.add(each)


def subtract_thumps(source: Source, context: Context) -> Layer:
    layer, reach = Layer(source, context.damage, THUMP), frames_in(CONTEXT_MS, source.rate)

    def subtract(span: tuple[int, int, int, int, float]) -> Replacement:
        start, end, channel, *_ = span
        end = min(end, start + frames_in(LONGEST_TAIL_MS, source.rate))
        first, last = max(0, start - reach), min(source.frames, end + reach)
        x = read_sound(source, first, last)[channel]
        if end - start < frames_in(SHORTEST_TAIL_MS, source.rate):
            return Replacement(channel, np.empty(0, np.int64), x[:0])
        absent = paint(context.damage.near(first, last, *ABSENT), source.channels, first, last)[channel]
        clicks = context.damage.near(start, start + frames_in(BREAK_MS, source.rate), CLICK)
        break_end = min(int(clicks["end"][clicks["channel"] == channel].max(initial=start + 1)), (start + end) // 2)
        tail = tail_of(np.where(absent, 0, x), start - first, break_end - first, end - first, source.rate)
        where = np.flatnonzero((tail != 0) & ~absent[start - first : end - first])
        return Replacement(channel, where + start, x[where + start - first] - tail[where])

    for change in context.repairs("removing thumps", subtract, context.damage.near(0, source.frames, THUMP).tolist()):
        layer.replace(change)
    enter_changes(layer, context, THUMP)
    return layer
