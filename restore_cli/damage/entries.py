"""Entries as a user wrote them, in any kind of list, and their conversion to spans."""

import re
from dataclasses import dataclass, field
from enum import Enum
from functools import lru_cache
from math import isfinite
from typing import NamedTuple

import numpy as np

from restore_cli.basics.declarations import Kind
from restore_cli.basics.errors import UsageError, shown
from restore_cli.basics.options import choose
from restore_cli.basics.times import Time, clock, parse_time
from restore_cli.damage.spans import EVERY_KIND, SPAN, Listed, merge
from restore_cli.stages import KINDS

MOST_ENTRIES = 2_000_000
_THREE_DECIMALS = parse_time("1.000").denominator
_CHANNEL_WORDS = {"left": 1, "l": 1, "right": 2, "r": 2, "all": 0, "both": 0, "": 0}


class Mark(Enum):
    """An entry that is no span of damage."""

    KEEP = "keep"  # an order to leave a stretch alone
    POINT = "point"  # a marker near a click


KIND_WORDS: dict[str, Kind | Mark] = {**KINDS, Mark.KEEP.value: Mark.KEEP}
_POINTED_AT = KINDS["click"]


class Shape(NamedTuple):
    """What a list or mask must fit."""

    rate: int
    channels: int
    frames: int


class Entry(NamedTuple):
    line: int
    start: Time
    end: Time | None
    length: Time | None
    channels: tuple[int, ...]  # from 1; none means all
    kind: Kind | None  # in a keep entry, the only kind that is held back
    mark: Mark | None
    confidence: float


@dataclass
class GapList:
    name: str
    entries: list[Entry] = field(default_factory=list)
    unit: str | None = None
    audio: dict[str, int] = field(default_factory=dict)  # the rate and frames that it was made for
    place: str = "line"

    def fault(self, line: int, message: object) -> UsageError:
        return UsageError(f"{self.name}, {self.place} {line}: {message}")

    def expect(self, entries: int) -> None:
        """Refuse a list that is too long before reading it."""
        if entries > MOST_ENTRIES:
            raise UsageError(f"{self.name} has over {MOST_ENTRIES:,} entries; use a mask, or split the audio")

    def add(self, line: int, cells: dict[str, str], said: Kind | Mark | None = None) -> None:
        """Add an entry from its cells. `said` is what the entry's place or label says."""
        try:
            start, end, length = cells.get("start"), cells.get("end"), cells.get("length")
            if not start or not (end or length or said is Mark.POINT):
                raise ValueError("an entry needs a start, and an end or a length")
            word = cells.get("kind") if said is not Mark.POINT else None
            named = (KIND_WORDS.get(word) or KIND_WORDS[choose(word, KIND_WORDS)]) if word else said
            mark = named if isinstance(named, Mark) else said if isinstance(said, Mark) else None
            self.entries.append(
                Entry(
                    line,
                    parse_time(start),
                    parse_time(end) if end else None,
                    parse_time(length) if length else None,
                    _channels(cells["channel"]) if "channel" in cells else (),
                    named if isinstance(named, Kind) else None,
                    mark,
                    _confidence(cells.get("confidence")),
                )
            )
        except ValueError as error:
            raise self.fault(line, error) from None

    def spans(self, shape: Shape, default_kind: Kind) -> Listed:
        """The entries in whole samples, rounded outwards and merged."""
        for name, wanted in self.audio.items():
            if wanted != getattr(shape, name):
                raise UsageError(
                    f"{self.name} was made for audio with {name} {wanted}, but this has {getattr(shape, name)}; "
                    "use it with the file that it was made from"
                )
        unit = self.unit or self._implied_unit(shape)
        rows: dict[Mark | None, list[tuple[int, int, int, int, float]]] = {None: [], Mark.KEEP: [], Mark.POINT: []}
        for entry in self.entries:
            try:
                start, end = _frames(entry, shape, unit)
                if entry.channels and max(entry.channels) > shape.channels:
                    raise ValueError(f"there is no channel {max(entry.channels)}; the audio has {shape.channels}")
            except ValueError as error:
                raise self.fault(entry.line, error) from None
            mark: Mark | None
            if entry.mark is Mark.KEEP:
                mark, code = entry.mark, entry.kind.code if entry.kind else EVERY_KIND
            elif start == end:
                mark, code = Mark.POINT, _POINTED_AT.code
            else:
                mark, code = None, (entry.kind or default_kind).code
            for channel in entry.channels or range(1, shape.channels + 1):
                rows[mark].append((start, max(end, start + 1), channel - 1, code, entry.confidence))
        return Listed(*(merge(np.array(each, SPAN)) for each in rows.values()))

    def _implied_unit(self, shape: Shape) -> str:
        bare = [
            (entry.line, time)
            for entry in self.entries
            for time in (entry.start, entry.end, entry.length)
            if time and time.unit is None
        ]
        if not bare or any(time.denominator > 1 for _, time in bare):
            return "seconds"
        line, largest = max(bare, key=lambda item: item[1].numerator)
        if largest.numerator == 0 or largest.numerator * shape.rate > shape.frames:
            return "samples"
        raise self.fault(
            line,
            f"{largest.numerator} could be seconds or samples; add 'unit: seconds' or 'unit: samples' "
            f"(in a table, head the column 'start (seconds)'), or write {largest.numerator}s",
        )


def _frames(entry: Entry, shape: Shape, unit: str) -> tuple[int, int]:
    """The entry's span, which is empty for a point marker."""
    for time in (entry.start, entry.end, entry.length):
        if time and time.denominator == _THREE_DECIMALS and (time.unit or unit) == "samples":
            raise ValueError("a count of samples has three decimals or a thousands separator; write only its digits")
    start, start_scale = entry.start.in_frames(shape.rate, unit)
    ends = [entry.end.in_frames(shape.rate, unit)] if entry.end else []
    if entry.length:
        length, scale = entry.length.in_frames(shape.rate, unit)
        ends.append((start * scale + length * start_scale, scale * start_scale))
    end, end_scale = ends[0] if ends else (start, start_scale)
    first, last = start // start_scale, -(-end // end_scale)
    if len(ends) == 2 and abs(last - ends[1][0] // ends[1][1]) > shape.rate // 500:
        raise ValueError("its end and its length disagree; give one of them")
    if end * start_scale < start * end_scale:
        raise ValueError("its end comes before its start; the second number is the end, unless it is named length")
    # Editors round the end of a file to the millisecond.
    overrun = last - shape.frames > shape.rate // 1000 and entry.mark is not Mark.KEEP
    if first >= shape.frames or overrun:
        raise ValueError(
            f"{clock(first, shape.rate)} to {clock(last, shape.rate)} goes past the end of the audio, at "
            f"{clock(shape.frames, shape.rate)} or {shape.frames} samples; check the unit, read here as {unit}"
        )
    if end * start_scale == start * end_scale:
        if entry.mark is not Mark.POINT and (entry.mark or entry.kind) is not _POINTED_AT:
            raise ValueError("it is empty, since the end is exclusive; for a click near a point, add 'kind: click'")
        return first, first
    return first, min(last, shape.frames)


@lru_cache(256)
def _channels(text: str) -> tuple[int, ...]:
    numbers = []
    for word in re.sub(r"[.,]0+\b", "", text.lower()).replace(",", " ").split():
        number = int(word) or -1 if word.isdecimal() and len(word) < 6 else _CHANNEL_WORDS.get(word, -1)
        if number < 0:
            raise ValueError(f"channel {shown(word)} is not left, right, all or a number from 1")
        numbers.append(number)
    return () if 0 in numbers else tuple(numbers)


def _confidence(text: str | None) -> float:
    try:
        value = float(text.replace(",", ".")) if text else np.nan
    except ValueError:
        raise ValueError(f"confidence {shown(text or '')} is not a number") from None
    return min(1.0, max(0.0, value)) if isfinite(value) else np.nan
