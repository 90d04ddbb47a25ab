"""All known damage in one recording, listed or found, looked up by position."""

from collections.abc import Iterable, Iterator

import numpy as np

from restore_cli.damage.spans import (
    ABSENT,
    NO_SPANS,
    Kind,
    Spans,
    in_time_order,
    join,
    make_spans,
    merge,
    of_kind,
    overlapping,
    select,
    spans_of,
)
from restore_cli.dsp.arrays import Flags
from restore_cli.pipeline.shelf import Shelf

_ROWS_PER_ENTRY = 4096
# A false alarm is what `keep` is for, so a found span that touches one goes entirely.
_OVERRULED_BY_KEEP = (Kind.CLICK, Kind.THUMP, Kind.DROPOUT, Kind.POINT)
_PASSAGE_FRAMES = 2**16  # a span this long is no single event, and is only trimmed


class DamageMap:
    def __init__(self) -> None:
        self._shelves: dict[Kind, Shelf] = {}

    def __contains__(self, kind: Kind) -> bool:
        return kind in self._shelves

    def add(self, spans: Spans) -> None:
        for kind in map(Kind, np.flatnonzero(np.bincount(spans["kind"])).tolist()):
            shelf, table = self._shelves.setdefault(kind, Shelf()), in_time_order(of_kind(spans, kind))
            for first in range(0, len(table), _ROWS_PER_ENTRY):
                part = table[first : first + _ROWS_PER_ENTRY]
                shelf.put(int(part["start"][0]), int(part["end"].max()), part)

    def add_flags(self, consecutive: Iterable[Flags], kind: Kind) -> None:
        """Add the runs in consecutive blocks of flags, whole across the blocks' borders."""
        position, unfinished = 0, NO_SPANS
        for flags in consecutive:
            found = spans_of(flags, position, kind)
            spans = merge(join(unfinished, found)) if len(unfinished) else found
            position += flags.shape[1]
            unfinished = select(spans, spans["end"] == position)
            self.add(select(spans, spans["end"] < position))
        self.add(unfinished)

    def forget(self, kind: Kind) -> None:
        del self._shelves[kind]

    def near(self, start: int, stop: int, *kinds: Kind) -> Spans:
        """The merged spans of these kinds that overlap the frames."""
        tables = [arrays[0] for kind in kinds if kind in self for _, arrays in self._shelves[kind].get(start, stop)]
        spans = merge(join(*(select(table, (table["start"] < stop) & (table["end"] > start)) for table in tables)))
        if len(spans) and Kind.KEEP in self and kinds != (Kind.KEEP,):
            kept = self.near(int(spans["start"].min()), int(spans["end"].max()), Kind.KEEP)
            is_event = np.isin(spans["kind"], _OVERRULED_BY_KEEP) & (spans["end"] - spans["start"] < _PASSAGE_FRAMES)
            spans = select(spans, ~(is_event & overlapping(spans, kept)))
        return spans

    def absent(self, start: int, stop: int) -> Spans:
        """Gaps and dropouts. Where the two touch, they are one gap."""
        spans = self.near(start, stop, *ABSENT)
        if all(kind in self for kind in ABSENT):
            spans["kind"][overlapping(spans, _widened(of_kind(spans, Kind.MISSING)))] = Kind.MISSING
            return merge(spans)
        return spans

    def is_kept(self, spans: Spans) -> Flags:
        """Which spans lie wholly in a keep stretch."""
        inside = np.zeros(len(spans), bool)
        for start, end, channel, _, _ in self.near(
            int(spans["start"].min()), int(spans["end"].max()), Kind.KEEP
        ).tolist():
            inside |= (spans["channel"] == channel) & (spans["start"] >= start) & (spans["end"] <= end)
        return inside

    def touches(self, block: range, *kinds: Kind) -> bool:
        return any(kind in self and self._shelves[kind].holds(block.start, block.stop) for kind in kinds)

    def tables(self, grid: Iterable[range]) -> Iterator[Spans]:
        """Every span once, in order of time."""
        for block in grid:
            spans = self.near(block.start - 1, block.stop + len(block), *Kind)
            yield in_time_order(select(spans, starts_in(spans, block)))


def _widened(spans: Spans) -> Spans:
    return make_spans(spans["start"] - 1, spans["end"] + 1, spans["channel"], spans["kind"])


def starts_in(spans: Spans, block: range) -> Flags:
    """A span belongs to the block that it starts in, however far it runs."""
    return np.asarray((spans["start"] >= block.start) & (spans["start"] < block.stop))
