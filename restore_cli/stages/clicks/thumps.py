"""Subtracting thumps. A crack gives a sharp break, which is repaired as a click, and then a low, ringing tail."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import Spans, lanes, make_spans, paint, select
from restore_cli.engines.thump import CONTEXT_MS, tail_of
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.entering import enter_changes
from restore_cli.pipeline.layer import Layer, Replacement
from restore_cli.stages import ABSENT
from restore_cli.stages.clicks import BURST, CLICK, STATIC, THUMP
from restore_cli.streaming.source import Source, read_sound

TAIL_MS = 220
SHORTEST_TAIL_MS, LONGEST_TAIL_MS = 20, 1200
SLOW_CELL_MS = 12  # means over this long hold a slow tail, and little of the music
# An exponential has about this share of its energy in its first time constant, and falls by 60 dB in so many.
FIRST_SHARE, TIME_CONSTANTS = 0.9, 7
FAINT_SHARE, QUIET_CELLS = 0.01, 8  # of the power at its start
SWING_CELLS = 4  # enough to span a zero crossing of the slowest ringing
LEAP_DEVIATIONS = 2.5  # of the music, by which the signal has moved across a break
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


def lengthened(tails: Spans, source: Source) -> Spans:
    """The result of `tails_after`, with more room for each tail that dies away slowly."""
    tails, cell, count = tails.copy(), frames_in(SLOW_CELL_MS, source.rate), LONGEST_TAIL_MS // SLOW_CELL_MS
    rooms = np.minimum(np.diff(tails["start"] + lanes(tails), append=2**62) - 1, count * cell)
    for index, ((start, end, channel, *_), room) in enumerate(zip(tails.tolist(), rooms.tolist())):
        x = read_sound(
            source, max(0, start // cell - count // 4) * cell + start % cell, min(start + room, source.frames)
        )
        powers = x[channel, : x.shape[1] // cell * cell].reshape(-1, cell).mean(axis=1) ** 2
        before, after = np.split(powers, [min(start // cell, count // 4)])
        if len(before) and len(after):
            # A tail never swells again, so a later note in the bass adds nothing to it.
            swings = sliding_window_view(np.pad(after, (0, SWING_CELLS - 1)), SWING_CELLS).max(axis=1)
            after = np.minimum(after, np.minimum.accumulate(swings))
            energies = np.cumsum(after - max(2 * before.mean(), FAINT_SHARE * swings[0]))
            # It has ended once the power has stayed faint for a while. What follows is the music's bass.
            has_ended = np.append(energies[QUIET_CELLS:] < energies[:-QUIET_CELLS], True)
            energies = energies[: QUIET_CELLS + np.argmax(has_ended)]
            decay_frames = cell * np.argmax(energies >= FIRST_SHARE * energies.max())
            tails["end"][index] = max(end, min(start + min(TIME_CONSTANTS * decay_frames, room), source.frames))
    return tails


def mark_listed_breaks(source: Source, context: Context) -> None:
    """Add a click at the start of each thump that has none. A leap leaves too smooth a remnant, and is replaced."""
    length, side = frames_in(BREAK_MS, source.rate), frames_in(SHORTEST_TAIL_MS, source.rate)
    for start, end, channel, *_ in context.damage.near(0, source.frames, THUMP).tolist():
        marked = _break_end(context, start, channel, length)
        break_end = min(marked or start + length, end)
        x = read_sound(source, start - side, break_end + length)[channel]
        is_leap = abs(x[-length:].mean() - x[:side].mean()) > LEAP_DEVIATIONS * x[:side].std()
        if is_leap and break_end - start < side:
            context.damage.add(make_spans(start, break_end, channel, BURST))
        elif not marked:
            context.damage.add(make_spans(start, break_end, channel, CLICK))


def _break_end(context: Context, start: int, channel: int, length: int) -> int:
    """Of what is marked at the start of a thump, or 0."""
    spans = context.damage.near(start, start + length, CLICK, STATIC, BURST)
    return int(spans["end"][spans["channel"] == channel].max(initial=0))


def subtract_thumps(source: Source, context: Context) -> Layer:
    layer, reach = Layer(source, context.damage, THUMP), frames_in(CONTEXT_MS, source.rate)

    def subtract(span: tuple[int, int, int, int, float]) -> Replacement:
        start, end, channel, *_ = span
        end = min(end, start + frames_in(LONGEST_TAIL_MS, source.rate))
        first, last = max(0, start - reach), min(source.frames, end + reach)
        # The music's spectrum is taken from both sides, so they stop short of other thumps, but for their faint ends.
        others = context.damage.near(first, last, THUMP)
        others = select(others, others["channel"] == channel)
        first = int(((others["start"] + 2 * others["end"]) // 3)[others["start"] < start].max(initial=first))
        last = int(others["start"][others["start"] > start].min(initial=last))
        x = read_sound(source, first, last)[channel]
        if end - start < frames_in(SHORTEST_TAIL_MS, source.rate):
            return Replacement(channel, np.empty(0, np.int64), x[:0])
        absent = paint(context.damage.near(first, last, *ABSENT), source.channels, first, last)[channel]
        break_end = max(_break_end(context, start, channel, frames_in(BREAK_MS, source.rate)), start + 1)
        break_end = min(break_end, (start + end) // 2)
        tail = tail_of(np.where(absent, 0, x), start - first, break_end - first, end - first, source.rate)
        where = np.flatnonzero((tail != 0) & ~absent[start - first : end - first])
        return Replacement(channel, where + start, x[where + start - first] - tail[where])

    for change in context.repairs("removing thumps", subtract, context.damage.near(0, source.frames, THUMP).tolist()):
        layer.replace(change)
    enter_changes(layer, context, THUMP)
    return layer
