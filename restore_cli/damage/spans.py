"""Damaged stretches as a table: one row for each half-open span of one channel."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from restore_cli.basics.declarations import Kind
from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Flags, Ints, expand, runs

Spans: TypeAlias = NDArray[np.void]
SPAN = np.dtype([("start", "i8"), ("end", "i8"), ("channel", "i2"), ("kind", "i2"), ("confidence", "f4")])
NO_SPANS: Spans = np.empty(0, SPAN)
EVERY_KIND = 255  # the code in a keep stretch that names no kind
LANE_BITS = 44  # bits for a frame number in `lanes`: eight months at the highest rate


class Listed(NamedTuple):
    """What a list says."""

    damage: Spans
    keep: Spans  # each holds back the repair of its kind, or of EVERY_KIND
    points: Spans  # a frame near damage whose extent is still to be found, or a stretch to search


def make_spans(
    starts: ArrayLike, ends: ArrayLike, channel: ArrayLike, kind: Kind, confidence: ArrayLike = np.nan
) -> Spans:
    spans = np.empty(np.size(starts), SPAN)
    spans["start"], spans["end"], spans["channel"] = starts, ends, channel
    spans["kind"], spans["confidence"] = kind.code, confidence
    return spans


def spans_of(flags: Flags, origin: int, kind: Kind) -> Spans:
    """The runs in channels by frames of flags."""
    found = enumerate(map(runs, flags))
    return join(*(make_spans(starts + origin, ends + origin, channel, kind) for channel, (starts, ends) in found))


def select(spans: Spans, wanted: Flags) -> Spans:
    """`spans[wanted]`, several times faster for rows with named fields."""
    return np.compress(wanted, spans)


def is_of(spans: Spans, *kinds: Kind) -> Flags:
    return np.isin(spans["kind"], [kind.code for kind in kinds], kind="table")


def of_kind(spans: Spans, *kinds: Kind) -> Spans:
    return select(spans, is_of(spans, *kinds))


def starts_in(spans: Spans, block: range) -> Flags:
    """A span belongs to the block that it starts in, however far it runs."""
    return np.asarray((spans["start"] >= block.start) & (spans["start"] < block.stop))


def touching(spans: Spans, frames: range) -> Spans:
    return select(spans, (spans["start"] < frames.stop) & (spans["end"] > frames.start))


def is_longer(spans: Spans, milliseconds: float, rate: int) -> Flags:
    """A listed span may have gained a sample by being rounded outwards, which does not count."""
    return np.asarray(spans["end"] - spans["start"] > frames_in(milliseconds, rate) + 1)


def lanes(spans: Spans) -> Ints:
    """An offset for each span's frames that gives each channel its own range, so one sort or search handles all."""
    return np.asarray(spans["channel"].astype(np.int64) * (EVERY_KIND + 1) << LANE_BITS)


def join(*tables: Spans) -> Spans:
    rows = np.dtype((np.void, SPAN.itemsize))  # as plain bytes, which copy faster than fields do
    return np.concatenate([table.view(rows) for table in (NO_SPANS, *tables)]).view(SPAN)


def in_time_order(spans: Spans) -> Spans:
    return spans.take(np.lexsort((spans["channel"], spans["start"])))


def merge(spans: Spans) -> Spans:
    """Unite the spans of one kind and channel that overlap or touch. Sorts by channel, kind and time."""
    if not len(spans):
        return spans
    lane = lanes(spans) + (spans["kind"].astype(np.int64) << LANE_BITS)
    order = np.argsort(lane + spans["start"], kind="stable")
    spans, lane = spans.take(order), lane[order]
    reached = np.maximum.accumulate(lane + spans["end"])
    firsts = np.flatnonzero(np.append(True, (lane + spans["start"])[1:] > reached[:-1]))
    merged = spans.take(firsts)
    merged["end"] = np.maximum.reduceat(spans["end"], firsts)
    merged["confidence"] = np.fmax.reduceat(spans["confidence"], firsts)
    return merged


def paint(spans: Spans, channels: int, start: int, stop: int) -> Flags:
    """Flags shaped (channels, frames), for the samples from `start` to `stop` that any span covers."""
    flags = np.zeros((channels, stop - start), bool)
    row = spans["channel"].astype(np.int64) * (stop - start) - start
    flags.ravel()[expand(row + spans["start"].clip(start, stop), row + spans["end"].clip(start, stop))] = True
    return flags


def overlapping(spans: Spans, others: Spans) -> Flags:
    """Which of `spans` share a sample with any of `others`."""
    (starts, ends), lane = _covered(others), lanes(spans)
    return np.asarray(starts.searchsorted(lane + spans["end"]) > ends.searchsorted(lane + spans["start"], "right"))


def inside(spans: Spans, others: Spans) -> Flags:
    """Which of `spans` are wholly covered by `others`."""
    (starts, ends), lane = _covered(others), lanes(spans)
    return np.asarray(starts.searchsorted(lane + spans["start"], "right") > ends.searchsorted(lane + spans["end"]))


def _covered(spans: Spans) -> tuple[Ints, Ints]:
    """The ascending starts and ends, in lanes, of what spans of any kind cover."""
    spans = spans.copy()
    spans["kind"] = 0
    spans = merge(spans)
    return lanes(spans) + spans["start"], lanes(spans) + spans["end"]
