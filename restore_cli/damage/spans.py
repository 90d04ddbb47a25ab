"""Damaged stretches as a table: one row for each half-open span of one channel."""

from enum import IntEnum
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from restore_cli.dsp.arrays import Flags, expand, runs

Spans: TypeAlias = NDArray[np.void]
SPAN = np.dtype([("start", "i8"), ("end", "i8"), ("channel", "i2"), ("kind", "i2"), ("confidence", "f4")])
NO_SPANS: Spans = np.empty(0, SPAN)


class Kind(IntEnum):
    """What is left of the music in a span."""

    MISSING = 0  # nothing
    CLICK = 1  # all of it, under a disturbance
    DROPOUT = 2  # nothing; found, not listed
    CLIPPED = 3  # a bound
    THUMP = 4  # all of it, under the low ringing that follows a crack
    HUM = 5
    HISS = 6
    KEEP = 7  # no damage: the user's order to leave it alone
    POINT = 8  # a marker near a click, whose extent is still to be found

    @property
    def word(self) -> str:
        return self.name.lower()


ABSENT = (Kind.MISSING, Kind.DROPOUT)


def make_spans(
    starts: ArrayLike, ends: ArrayLike, channel: ArrayLike, kind: ArrayLike, confidence: ArrayLike = np.nan
) -> Spans:
    spans = np.empty(np.size(starts), SPAN)
    spans["start"], spans["end"], spans["channel"] = starts, ends, channel
    spans["kind"], spans["confidence"] = kind, confidence
    return spans


def spans_of(flags: Flags, origin: int, kind: Kind) -> Spans:
    """The runs in channels by frames of flags."""
    found = enumerate(map(runs, flags))
    return join(*(make_spans(starts + origin, ends + origin, channel, kind) for channel, (starts, ends) in found))


def select(spans: Spans, wanted: Flags) -> Spans:
    """`spans[wanted]`, several times faster for rows with named fields."""
    return np.compress(wanted, spans)


def of_kind(spans: Spans, *kinds: Kind) -> Spans:
    return select(spans, np.isin(spans["kind"], kinds, kind="table"))


def join(*tables: Spans) -> Spans:
    rows = np.dtype((np.void, SPAN.itemsize))  # as plain bytes, which copy faster than fields do
    return np.concatenate([table.view(rows) for table in (NO_SPANS, *tables)]).view(SPAN)


def in_time_order(spans: Spans) -> Spans:
    return spans.take(np.lexsort((spans["channel"], spans["start"])))


def merge(spans: Spans) -> Spans:
    """Unite the spans of one kind and channel that overlap or touch. Sorts by channel, kind and time."""
    if not len(spans):
        return spans
    # Each channel and kind gets a range of its own on one axis.
    lane = (spans["channel"].astype(np.int64) * len(Kind) + spans["kind"]) << 44
    order = np.argsort(lane + spans["start"], kind="stable")
    spans, lane = spans.take(order), lane[order]
    reached = np.maximum.accumulate(lane + spans["end"])
    firsts = np.flatnonzero(np.append(True, (lane + spans["start"])[1:] > reached[:-1]))
    merged = spans.take(firsts)
    merged["end"] = np.maximum.reduceat(spans["end"], firsts)
    merged["confidence"] = np.fmax.reduceat(spans["confidence"], firsts)
    return merged


def paint(spans: Spans, channels: int, start: int, stop: int) -> Flags:
    """The samples of frames `start` to `stop` that any span covers."""
    flags = np.zeros((channels, stop - start), bool)
    row = spans["channel"].astype(np.int64) * (stop - start) - start
    flags.ravel()[expand(row + spans["start"].clip(start, stop), row + spans["end"].clip(start, stop))] = True
    return flags


def overlapping(spans: Spans, others: Spans) -> Flags:
    """Which of `spans` share a sample with any of `others`."""
    others = others.copy()
    others["kind"] = 0
    others = merge(others)
    lane, other_lane = (table["channel"].astype(np.int64) << 44 for table in (spans, others))
    begun = np.searchsorted(other_lane + others["start"], lane + spans["end"])
    return np.asarray(begun > np.searchsorted(other_lane + others["end"], lane + spans["start"], "right"))
