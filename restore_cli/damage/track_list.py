"""Tracks as a user wrote them, in a list's `tracks:` or in a sheet, and their conversion to frames."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from restore_cli.basics.errors import UsageError, shown
from restore_cli.basics.textfiles import YamlReader
from restore_cli.basics.times import Time, clock, parse_time

if TYPE_CHECKING:
    from restore_cli.damage.entries import Shape

MOST_TRACKS = 200
MOST_TEXT = 50_000  # characters in all the titles and artists, which a record has to hold
_KEYS = {key: key for key in ("start", "end", "length", "title", "artist", "number")} | {
    "duration": "length",
    "name": "title",
    "label": "title",
    "performer": "artist",
    "track": "number",
}


class TrackEntry(NamedTuple):
    line: int
    start: Time | None
    end: Time | None
    length: Time | None
    title: str
    artist: str
    number: int | None


class ListedTrack(NamedTuple):
    """An entry in frames of the input. Without a start, the pauses decide."""

    start: int | None
    length: int | None
    title: str = ""
    artist: str = ""
    number: int | None = None


@dataclass
class TrackList:
    name: str
    entries: list[TrackEntry] = field(default_factory=list)
    unit: str | None = None
    audio: dict[str, int] = field(default_factory=dict)  # the rate and frames that it was made for
    tags: dict[str, str] = field(default_factory=dict)  # of the whole album
    place: str = "line"  # what error messages call an entry's position

    def fault(self, line: int, message: object) -> UsageError:
        return UsageError(f"{self.name}, {self.place} {line}: {message}")

    def add(self, line: int, cells: dict[str, str]) -> None:
        if len(self.entries) == MOST_TRACKS:
            raise UsageError(f"{self.name} has over {MOST_TRACKS} tracks; is it the right file?")
        try:
            start, end, length = (parse_time(cells[key]) if cells.get(key) else None for key in list(_KEYS)[:3])
        except ValueError as error:
            raise self.fault(line, error) from None
        number = cells.get("number", "").strip()
        if number and not (number.isascii() and number.isdigit() and len(number) < 5):
            raise self.fault(line, f"number {shown(number)} is not a whole number under 10000")
        if end and not start:
            raise self.fault(line, "a track with an end needs a start; or give its length")
        title, artist = (cells.get(key, "").replace("\0", "").strip() for key in ("title", "artist"))
        self.entries.append(TrackEntry(line, start, end, length, title, artist, int(number) if number else None))
        if sum(len(each.title + each.artist) for each in self.entries) > MOST_TEXT:
            raise self.fault(line, f"the titles and artists come to over {MOST_TEXT:,} characters; shorten them")

    def placed(self, shape: "Shape") -> list[ListedTrack]:
        """In order of time, if all have starts. Two that start together, or one past the end, are refused."""
        if any(wanted != getattr(shape, name) for name, wanted in self.audio.items()):
            raise UsageError(f"{self.name} was made for other audio; use it with the file that it was made from")
        unit, found = self._unit(shape), []
        for entry in self.entries:
            start, end, length = (time and time.nearest_frame(shape.rate, unit) for time in entry[1:4])
            if start is not None and start >= shape.frames:
                raise self.fault(
                    entry.line,
                    f"the track starts at {clock(start, shape.rate)}, and the audio ends at "
                    f"{clock(shape.frames, shape.rate)}; check the time, and that it is for this recording",
                )
            if start is not None and end is not None and end < start:
                raise self.fault(entry.line, "its end comes before its start")
            length = end - start if start is not None and end is not None else length
            found.append((entry.line, ListedTrack(start, length or None, entry.title, entry.artist, entry.number)))
        if all(track.start is not None for _, track in found):
            found.sort(key=lambda each: each[1].start or 0)
        latest = -1
        for line, track in found:
            if track.start is not None and track.start <= latest:
                raise self.fault(line, f"it starts at {clock(track.start, shape.rate)}, no later than the track before")
            latest = max(latest + 1, track.start or 0)
        return [track for _, track in found]

    def _unit(self, shape: "Shape") -> str:
        """Tracks lie seconds apart, so bare numbers are samples only if they are too large to be seconds."""
        bare = [(each.line, time) for each in self.entries for time in each[1:4] if time and time.unit is None]
        suiting = [
            (line, time.numerator / time.denominator)
            for line, time in bare
            if 0 < time.numerator * shape.rate <= 2 * shape.frames * time.denominator
        ]
        if self.unit == "samples" and suiting:
            line, value = suiting[0]
            remedy = f"this list's unit is samples, so write {value:.12g}s or {value:.0f} samples"
            raise self.fault(line, f"{value:.12g} could be seconds or samples; {remedy}")
        return self.unit or ("seconds" if suiting or any(time.denominator > 1 for _, time in bare) else "samples")


def read_tracks(reader: YamlReader) -> TrackList | None:
    """The value of `tracks:`. An entry that is plain text is a title."""
    tracks = TrackList(reader.name)
    for line in reader.items():
        if reader.at_mapping:
            tracks.add(line, {key: reader.text() or "" for key in reader.keys(_KEYS)})
        elif not reader.skip_blank():
            text = reader.scalar()
            tracks.add(line, {"start" if _is_clock_time(text) else "title": text})
    return tracks if tracks.entries else None


def _is_clock_time(text: str) -> bool:
    try:
        return ":" in text and bool(parse_time(text))
    except ValueError:
        return False


def as_listed(tracks: Iterable[tuple[int, int, str, str]]) -> tuple[ListedTrack, ...]:
    """From each track's number, start, title and artist. A number is stated only where the count jumps."""
    listed, usual = [], 1
    for number, start, title, artist in tracks:
        listed.append(ListedTrack(start, None, title, artist, None if number == usual else number))
        usual = number + 1
    return tuple(listed)


def entry_text(track: ListedTrack, rate: int) -> str:
    """One entry of `tracks:`, which reads back as the same frame."""
    assert track.start is not None
    minutes, frames = divmod(track.start, 60 * rate)
    times = (f"{minutes}:{frames / rate:0{3 + decimals}.{decimals}f}" for decimals in range(3, 10))
    time = next(
        each for each in times if ":60" not in each and parse_time(each).nearest_frame(rate, "seconds") == track.start
    )
    cells = {"start": f'"{time}"', "title": _quoted(track.title)}
    cells |= {"artist": _quoted(track.artist)} if track.artist else {}
    cells |= {} if track.number is None else {"number": str(track.number)}
    return "{" + ", ".join(f"{key}: {value}" for key, value in cells.items()) + "}"


def _quoted(text: str) -> str:
    """In double quotes, with escapes for what YAML would refuse or change."""
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in quoted)


def yaml_track_lines(tracks: Iterable[ListedTrack], rate: int) -> Iterator[str]:
    yield "tracks:  # for --split: name them, and move, add or delete lines. Each lasts until the next\n"
    for track in tracks:
        yield f"  - {entry_text(track, rate)}\n"
