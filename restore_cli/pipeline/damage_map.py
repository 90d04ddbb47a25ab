"""All that is known of one recording's damage, listed or found, and what must be kept. Looked up by position."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from restore_cli.basics.declarations import Kind
from restore_cli.damage.spans import (
    EVERY_KIND,
    NO_SPANS,
    Listed,
    Spans,
    in_time_order,
    inside,
    join,
    merge,
    overlapping,
    select,
    spans_of,
    starts_in,
    touching,
)
from restore_cli.dsp.arrays import Flags
from restore_cli.stages import KINDS_BY_CODE
from restore_cli.streaming.blocks import blocks
from restore_cli.streaming.source import Source, block_frames
from restore_cli.streaming.spill import SpillStore

_ROWS_PER_ENTRY = 4096
_PASSAGE_FRAMES = 2**16  # a span this long is no single event, and a keep stretch only trims it


class DamageMap:
    def __init__(self) -> None:
        self._stores: dict[Kind, SpillStore] = {}
        self._keep = SpillStore()
        self.longest = Counter[Kind]()  # the frames of each kind's longest span that was ever added
        self.points = NO_SPANS  # markers near damage whose extent is still to be found
        self.unlisted_gaps = NO_SPANS  # spans of the kind `missing` that no person listed, and so get no texture

    def __contains__(self, kind: Kind) -> bool:
        return kind in self._stores

    def __bool__(self) -> bool:
        return bool(self._stores)

    def __iter__(self) -> Iterator[Kind]:
        return iter(self._stores)

    def mentions(self, *kinds: Kind) -> bool:
        """Whether there is a span or a point of any of these kinds."""
        return any(kind in self or kind.code in self.points["kind"] for kind in kinds)

    def add(self, spans: Spans) -> None:
        for kind in _kinds_in(spans):
            own = select(spans, spans["kind"] == kind.code)
            _store_spans(self._stores.setdefault(kind, SpillStore()), own)
            self.longest[kind] = max(self.longest[kind], int((own["end"] - own["start"]).max()))

    def add_all(self, other: "DamageMap") -> None:
        for store in other._stores.values():
            for _, (spans,) in store.get():
                self.add(spans)

    def copy(self) -> "DamageMap":
        other = DamageMap()
        other.add_all(self)
        other._keep, other.points = self._keep, self.points
        return other

    def within(self, stretches: Iterable[range]) -> "DamageMap":
        """A map of the damage that touches these stretches. Continuous damage is cut to them."""
        part = DamageMap()
        part._keep = self._keep
        for stretch in stretches:
            part.points = join(part.points, touching(self.points, stretch))
            for kind, store in self._stores.items():
                spans = _spans_near(store, stretch.start, stretch.stop)
                for edge in ("start", "end") if kind.is_continuous else ():
                    spans[edge] = spans[edge].clip(stretch.start, stretch.stop)
                part.add(spans)
        return part

    def count(self, source: Source, kind: Kind) -> int:
        """Each channel's spans count."""
        return sum(map(len, self.tables(source, kind)))

    def add_listed(self, listed: Listed) -> None:
        self.add(listed.damage)
        _store_spans(self._keep, listed.keep)
        self.points = merge(join(self.points, listed.points))

    def add_flags(self, consecutive: Iterable[Flags], kind: Kind, first_frame: int = 0) -> None:
        for spans in whole_runs(consecutive, kind, first_frame):
            self.add(spans)

    def forget(self, kind: Kind) -> None:
        self._stores.pop(kind, None)

    def renumber(self, channels: dict[int, int]) -> None:
        """Give each channel's spans another channel, and drop those of the rest."""

        def renumbered(spans: Spans) -> Spans:
            spans = select(spans, np.isin(spans["channel"], list(channels)))
            spans["channel"] = [channels[old] for old in spans["channel"].tolist()]
            return spans

        stores, keep = self._stores, self._keep
        self._stores, self._keep, self.points = {}, SpillStore(), renumbered(self.points)
        for store in stores.values():
            for _, (spans,) in store.get():
                self.add(renumbered(spans))
        for _, (spans,) in keep.get():
            _store_spans(self._keep, renumbered(spans))

    def near(self, start: int, stop: int, *kinds: Kind) -> Spans:
        """The merged spans of these kinds that overlap the frames. An event that touches a keep stretch is left out."""
        spans = merge(join(*(_spans_near(self._stores[kind], start, stop) for kind in kinds if kind in self)))
        for kind in kinds if self._keep else ():
            is_event = (spans["kind"] == kind.code) & (spans["end"] - spans["start"] < _PASSAGE_FRAMES)
            if kind.is_event and is_event.any():
                spans = select(spans, ~(is_event & overlapping(spans, self._kept_around(spans, kind))))
        return spans

    def touches(self, block: range, *kinds: Kind) -> bool:
        return any(kind in self and self._stores[kind].holds(block.start, block.stop) for kind in kinds)

    def tables(self, source: Source, *kinds: Kind) -> Iterator[Spans]:
        """Every span of these kinds, or of all, once and in order of time."""
        kinds = kinds or tuple(self)
        for block in blocks(source, block_frames(source)):
            if len(spans := join(*(self._starting_in(block, kind) for kind in kinds if kind in self))):
                yield in_time_order(spans)

    def _starting_in(self, block: range, kind: Kind) -> Spans:
        """The merged spans that start in the block. A chain of overlapping spans is followed to its end."""
        stop = block.stop + len(block)
        while True:
            spans = self.near(block.start - 1, stop, kind)
            spans = select(spans, starts_in(spans, block))
            if (end := int(spans["end"].max(initial=0))) < stop:
                return spans
            stop = 2 * end - block.start

    def kept(self, start: int, stop: int, kind: Kind | None) -> Spans:
        """The keep stretches that hold back `kind`. With None, only those that hold back every kind."""
        spans = _spans_near(self._keep, start, stop)
        return select(spans, (spans["kind"] == EVERY_KIND) | (spans["kind"] == (kind.code if kind else EVERY_KIND)))

    def is_kept(self, spans: Spans) -> Flags:
        """Which spans lie wholly in stretches that hold back their kind."""
        flags = np.zeros(len(spans), bool)
        for kind in _kinds_in(spans) if self._keep else ():
            flags |= (spans["kind"] == kind.code) & inside(spans, self._kept_around(spans, kind))
        return flags

    def _kept_around(self, spans: Spans, kind: Kind) -> Spans:
        return self.kept(int(spans["start"].min()), int(spans["end"].max()), kind)


def whole_runs(consecutive: Iterable[Flags], kind: Kind, first_frame: int = 0) -> Iterator[Spans]:
    """The runs in consecutive blocks of flags, whole across the blocks' borders."""
    position, unfinished = first_frame, NO_SPANS
    for flags in consecutive:
        found = spans_of(flags, position, kind)
        spans = merge(join(unfinished, found)) if len(unfinished) else found
        position += flags.shape[1]
        unfinished = select(spans, spans["end"] == position)
        yield select(spans, spans["end"] < position)
    yield unfinished


def _kinds_in(spans: Spans) -> list[Kind]:
    return [KINDS_BY_CODE[code] for code in np.flatnonzero(np.bincount(spans["kind"])).tolist()]


def _store_spans(store: SpillStore, spans: Spans) -> None:
    spans = in_time_order(spans)
    for first in range(0, len(spans), _ROWS_PER_ENTRY):
        part = spans[first : first + _ROWS_PER_ENTRY]
        store.put(int(part["start"][0]), int(part["end"].max()), part)


def _spans_near(store: SpillStore, start: int, stop: int) -> Spans:
    return join(*(touching(part, range(start, stop)) for _, (part,) in store.get(start, stop)))
