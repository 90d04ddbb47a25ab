"""Entries as a user wrote them, in any kind of list, and their conversion to spans."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from functools import lru_cache
from math import isfinite
from typing import Any, NamedTuple

import numpy as np

from restore_cli.basics.channels import parse_channels
from restore_cli.basics.declarations import Kind, Stage
from restore_cli.basics.errors import UsageError, shown
from restore_cli.basics.options import choose
from restore_cli.basics.times import Time, clock, frames_in, parse_time
from restore_cli.damage.labels import Meaning, meaning_of, meaning_of_all
from restore_cli.damage.spans import EVERY_KIND, SPAN, Listed, merge
from restore_cli.damage.track_list import TrackList
from restore_cli.engines.windows.plan import LONGEST_GAP_MS
from restore_cli.settings.options import REMOVABLE
from restore_cli.stages import KINDS, POINT_KIND

MOST_ENTRIES = 2_000_000
LONG_MS = LONGEST_GAP_MS  # a longer stretch is no single event, and cannot be estimated
_OVERSHOOT = 2  # whole numbers up to this many times the audio's length in seconds might be seconds
_THREE_DECIMALS = parse_time("1.000").denominator


class Mark(Enum):
    """An entry that is no span of damage."""

    KEEP = "keep"  # an order to leave a stretch alone
    POINT = "point"  # a marker near a click


class Shape(NamedTuple):
    """The audio's dimensions, which a list or mask must fit."""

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
    is_by_label: bool = False  # the kind was not stated, but read from a label
    doubt: str | None = None  # the label, if neither it nor the entry gives a kind
    may_be_keep: bool = False  # the label mentions keeping, but is not plainly an order to keep

    @property
    def bare_times(self) -> list[Time]:
        """The entry's times that carry no unit."""
        return [time for time in (self.start, self.end, self.length) if time and time.unit is None]


@dataclass
class GapList:
    name: str
    entries: list[Entry] = field(default_factory=list)
    unit: str | None = None
    audio: dict[str, int] = field(default_factory=dict)  # the rate and frames that it was made for
    place: str = "line"  # what error messages call an entry's position
    rate: int | None = None  # at which the entries now being added count samples, if not the audio's
    settles: set[str] = field(default_factory=set)  # stages that are not to search, since this is all of their damage
    settings: dict[str, Any] = field(default_factory=dict)
    tracks: TrackList | None = None

    def fault(self, line: int, message: object) -> UsageError:
        return UsageError(f"{self.name}, {self.place} {line}: {message}")

    def expect(self, entries: int) -> None:
        """Refuse a list that is too long before reading it."""
        if entries > MOST_ENTRIES:
            raise UsageError(f"{self.name} has over {MOST_ENTRIES:,} entries; use a mask, or split the audio")

    def settle(self, line: int, names: str) -> None:
        try:
            self.settles |= {choose(name, REMOVABLE) for name in re.findall(r"[^\s,;]+", names)}
        except ValueError as error:
            raise self.fault(line, f"settles: {error}") from None

    def add(self, line: int, cells: dict[str, str], mark: Mark | None = None) -> None:
        """Add an entry from its cells. `mark` comes from where it stands, such as under `keep:`."""
        self._add(line, cells, mark, Meaning(), None)

    def add_labelled(self, line: int, cells: dict[str, str], labels: list[str], is_point: bool = False) -> None:
        """Add an entry, taking its kind from the labels if the cells state none."""
        if cells.get("kind") or not labels:
            self._add(line, cells, Mark.POINT if is_point else None, Meaning(), None)
        else:
            self._add(line, cells, Mark.POINT if is_point else None, meaning_of_all(*labels), labels[0])

    def _add(self, line: int, cells: dict[str, str], mark: Mark | None, said: Meaning, label: str | None) -> None:
        try:
            start, end, length, word = cells.get("start"), cells.get("end"), cells.get("length"), cells.get("kind")
            if not start or not (end or length or mark is Mark.POINT):
                raise ValueError("an entry needs a start, and an end or a length")
            if word and not (said := meaning_of(word)).is_plain and mark is not Mark.POINT:
                choose(word, [*KINDS, Mark.KEEP.value])
            times = self._time(start), self._time(end) if end else None, self._time(length) if length else None
            channels = _channels(cells["channel"]) if "channel" in cells else ()
            mark, confidence = Mark.KEEP if said.is_keep else mark, _confidence(cells.get("confidence"))
        except ValueError as error:
            raise self.fault(line, error) from None
        is_by_label = bool(said.kinds) and (word or "").strip().lower() not in KINDS
        doubt = None if said.is_plain or mark else label
        for kind in (said.kinds if mark is not Mark.POINT else ()) or (None,):
            self.entries.append(
                Entry(line, *times, channels, kind, mark, confidence, is_by_label, doubt, said.may_be_keep)
            )

    def _time(self, text: str) -> Time:
        time = parse_time(text)
        if self.rate and (time.unit or self.unit) == "samples":
            _check_count(time)
            return Time(time.numerator, time.denominator * self.rate, "seconds")
        return time

    def fits(self, shape: Shape) -> bool:
        """Whether nothing says that it was made for other audio."""
        return all(wanted == getattr(shape, name) for name, wanted in self.audio.items())

    def calls_for(self, stage: Stage) -> bool:
        """Whether it lists the stage's damage, or names the stage."""
        kinds = {
            POINT_KIND if each.mark is Mark.POINT else each.kind for each in self.entries if each.mark is not Mark.KEEP
        }
        named = *self.settles, *self.settings.get("remove", ()), *self.settings.get("also", ())
        return stage.name in named or bool(kinds & set(stage.kinds))

    def counts_samples(self, shape: Shape) -> bool:
        times = (time for entry in self.entries for time in (entry.start, entry.end, entry.length) if time)
        unit = self._unit(shape)
        return any((time.unit or unit) == "samples" for time in times)

    def spans(self, shape: Shape, default_kind: Kind) -> Listed:
        """The entries in whole samples, rounded outwards and merged."""
        rows: dict[Mark | None, list[tuple[int, int, int, int, float]]] = {None: [], Mark.KEEP: [], Mark.POINT: []}
        long = frames_in(LONG_MS, shape.rate) + 1
        for entry, start, end in self._placed(self.entries, shape):
            kind = entry.kind or default_kind
            mark: Mark | None
            if entry.mark is Mark.KEEP:
                mark, code = entry.mark, entry.kind.code if entry.kind else EVERY_KIND
            elif start == end:
                mark, code = Mark.POINT, (entry.kind or POINT_KIND).code
            else:
                mark = Mark.POINT if entry.is_by_label and kind is POINT_KIND and end - start > long else None
                code = kind.code
            for channel in entry.channels or range(1, shape.channels + 1):
                rows[mark].append((start, max(end, start + 1), channel - 1, code, entry.confidence))
        return Listed(*(merge(np.array(each, SPAN)) for each in rows.values()))

    def placed(self, shape: Shape) -> Iterator[tuple[Entry, int, int]]:
        """Each entry with its frames."""
        return self._placed(self.entries, shape)

    def doubtful(self, shape: Shape) -> Iterator[tuple[Entry, int, int]]:
        """The entries whose label gives no kind and which are long or mention keeping, each with its frames."""
        for entry, start, end in self._placed([each for each in self.entries if each.doubt is not None], shape):
            if entry.may_be_keep or end - start > frames_in(LONG_MS, shape.rate) + 1:
                yield entry, start, end

    def _placed(self, entries: list[Entry], shape: Shape) -> Iterator[tuple[Entry, int, int]]:
        for name, wanted in self.audio.items():
            if wanted != getattr(shape, name):
                raise UsageError(
                    f"{self.name} was made for audio with {name} {wanted}, but this has {getattr(shape, name)}; "
                    "use it with the file that it was made from"
                )
        unit = self._unit(shape) if entries else ""
        for entry in entries:
            try:
                start, end = _frames(entry, shape, unit)
                if entry.channels and max(entry.channels) > shape.channels:
                    raise ValueError(f"there is no channel {max(entry.channels)}; the audio has {shape.channels}")
            except ValueError as error:
                raise self.fault(entry.line, error) from None
            yield entry, start, end

    def _unit(self, shape: Shape) -> str:
        """The unit of the times that carry none, or an error if it is ambiguous.

        Seconds that were read as samples would act on the first instant of the file, and nobody would notice.
        """
        if self.unit not in (None, "samples"):
            return str(self.unit)
        bare = [(entry, times) for entry in self.entries if (times := entry.bare_times)]
        if self.unit is None and (not bare or any(time.denominator > 1 for _, times in bare for time in times)):
            return "seconds"

        def suit_seconds(times: list[Time]) -> bool:
            return all(time.numerator * shape.rate <= _OVERSHOOT * shape.frames * time.denominator for time in times)

        def is_suspect(entry: Entry, times: list[Time]) -> bool:
            """Whether it may be in seconds, being a decimal or a keep stretch added by hand to a list of samples."""
            is_added = entry.mark is Mark.KEEP and (self.unit is None or bool(self.audio))
            return (is_added or any(time.denominator > 1 for time in times)) and suit_seconds(times)

        # A keep stretch may end anywhere past the audio.
        all_suit = all(suit_seconds(times[:1] if entry.mark is Mark.KEEP else times) for entry, times in bare)
        suspects = bare if self.unit is None and all_suit else [each for each in bare if is_suspect(*each)]
        values = ((time.numerator / time.denominator, entry.line) for entry, times in suspects for time in times)
        largest, line = max(values, default=(0, 0))
        if not largest:
            return "samples"
        remedy = (
            "add 'unit: seconds' or 'unit: samples' (in a table, head the column 'start (seconds)'), or"
            if self.unit is None
            else "this list's unit is samples, so"
        )
        raise self.fault(
            line, f"{largest:.12g} could be seconds or samples; {remedy} write {largest:.12g}s or {largest:.0f} samples"
        )


def _check_count(samples: Time) -> None:
    if samples.denominator == _THREE_DECIMALS:
        raise ValueError("a count of samples has three decimals or a thousands separator; write only its digits")


def _frames(entry: Entry, shape: Shape, unit: str) -> tuple[int, int]:
    """The entry's span, which is empty for a point marker."""
    for time in (entry.start, entry.end, entry.length):
        if time and (time.unit or unit) == "samples":
            _check_count(time)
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
        if entry.mark is Mark.KEEP:
            raise ValueError("it is a point, so it keeps nothing; give it an end")
        if entry.mark is not Mark.POINT and entry.kind is not POINT_KIND:
            word = POINT_KIND.word
            raise ValueError(f"it is empty, since the end is exclusive; for a {word} near a point, add 'kind: {word}'")
        return first, first
    return first, min(last, shape.frames)


@lru_cache(256)
def _channels(text: str) -> tuple[int, ...]:
    """The channels that a cell names, from 1; empty means all. A spreadsheet may write 2 as `2.0`."""
    return (parse_channels(re.sub(r"[.,]0+\b", "", text)) or ()) if text.strip() else ()


def _confidence(text: str | None) -> float:
    try:
        value = float(text.replace(",", ".")) if text else np.nan
    except ValueError:
        raise ValueError(f"confidence {shown(text or '')} is not a number") from None
    return min(1.0, max(0.0, value)) if isfinite(value) else np.nan
