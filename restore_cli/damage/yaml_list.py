"""The YAML gap list: reading it, and writing it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from restore_cli.basics.errors import shown
from restore_cli.basics.textfiles import YamlReader
from restore_cli.basics.times import UNITS, clock
from restore_cli.damage.entries import GapList, Mark, Shape
from restore_cli.damage.spans import Spans
from restore_cli.damage.track_list import ListedTrack, read_tracks, yaml_track_lines
from restore_cli.settings.options import overlaid
from restore_cli.settings.profiles import read_settings, read_tags
from restore_cli.stages import KINDS_BY_CODE

_TOP_KEYS = {key: key for key in ("gaps", "unit", "keep", "audio", "settles", "settings", "tags", "tracks")} | {
    "units": "unit",
    "tag": "tags",
}
_ENTRY_KEYS = {key: key for key in ("start", "end", "length", "channel", "kind", "label", "confidence")} | {
    "duration": "length",
    "channels": "channel",
    "type": "kind",
}
_AUDIO_KEYS = {key: key for key in ("rate", "frames")}
_DETECTED_ENTRY = re.compile(
    r"( *)- \{start: (?P<start>[\d.]+), end: (?P<end>[\d.]+)(?:, channel: (?P<channel>\d+))?"
    r"(?:, kind: (?P<kind>(?!null)[a-z-]+))?(?:, confidence: (?P<confidence>[\d.]+))?\}(?: +#.*| *)",
    re.ASCII,
)
_OTHER_LINE_BREAKS = "\r\x85\u2028\u2029"  # which YAML counts too

# Lines kept from the YAML parser, by the line of the entry that they follow.
SkippedLines: TypeAlias = dict[int, list[str]]


def parse_yaml_list(text: str, name: str) -> GapList:
    gaps = GapList(name)
    gaps.expect(max(text.count(mark) for mark in "-[{") - 10)
    text, skipped = _without_plain_runs(text)
    reader = YamlReader(text, name)
    if reader.at_sequence:
        _read_entries(reader, gaps, None, skipped)
    elif not reader.skip_blank():
        for key in reader.keys(_TOP_KEYS):
            if reader.skip_blank():
                continue
            if key == "unit":
                line, word = reader.line, reader.scalar()
                gaps.unit = UNITS.get(word.strip().lower())
                if gaps.unit is None:
                    raise reader.fault(f"unit {shown(word)} is not seconds, ms or samples", line)
            elif key == "audio":
                _read_audio(reader, gaps)
            elif key == "settles":
                gaps.settle(reader.line, reader.words())
            elif key == "tracks":
                gaps.tracks = read_tracks(reader)
            elif key == "settings":
                gaps.settings = overlaid(gaps.settings, read_settings(reader))
            elif key == "tags":
                gaps.settings = overlaid(gaps.settings, read_tags(reader))
            else:
                _read_entries(reader, gaps, Mark.KEEP if key == "keep" else None, skipped)
    reader.finish()
    if gaps.tracks:
        gaps.tracks.unit, gaps.tracks.audio = gaps.unit, gaps.audio
    return gaps


def _without_plain_runs(text: str) -> tuple[str, SkippedLines]:
    """Blank all but the first line of each run of entries in the form that `detect` writes.

    The YAML parser is slow. It reads only the first entry, to learn its section, and a regular expression reads the
    rest.
    """
    if any(mark in text for mark in _OTHER_LINE_BREAKS):
        return text, {}
    lines, skipped, leader, indent = text.split("\n"), defaultdict(list), 0, None
    for index, match in enumerate(map(_DETECTED_ENTRY.fullmatch, lines)):
        if match and match[1] == indent:
            skipped[leader].append(lines[index])
            lines[index] = ""
        else:
            leader, indent = index + 1, match[1] if match else None
    return "\n".join(lines), skipped


def _read_audio(reader: YamlReader, gaps: GapList) -> None:
    for key in reader.keys(_AUDIO_KEYS):
        line, text = reader.line, reader.scalar()
        if not text.isdecimal() or len(text) > 18:
            raise reader.fault(f"{key} {shown(text)} is not a whole number", line)
        gaps.audio[key] = int(text)


def _read_entries(reader: YamlReader, gaps: GapList, mark: Mark | None, skipped: SkippedLines) -> None:
    for line in reader.items():
        if reader.at_mapping:
            cells = {key: reader.words() for key in reader.keys(_ENTRY_KEYS)}
            if mark or not cells.get("label"):
                gaps.add(line, cells, mark)
            else:
                gaps.add_labelled(line, cells, [cells["label"]])
            for number, match in enumerate(filter(None, map(_DETECTED_ENTRY.match, skipped.pop(line, ()))), line + 1):
                gaps.add(number, match.groupdict(""), mark)
        elif reader.at_sequence:
            pair = [reader.scalar() for _ in reader.items()]
            if len(pair) != 2:
                raise reader.fault(f"[start, end] takes two values, not {len(pair)}; write decimals with a point", line)
            gaps.add(line, {"start": pair[0], "end": pair[1]}, mark)
        elif not reader.skip_blank():
            raise reader.fault(f"{shown(reader.scalar())} is no entry; write [start, end] or {{start: , end: }}", line)


def yaml_lines(
    tables: Iterable[Spans], shape: Shape, settles: Iterable[str] = (), tracks: Sequence[ListedTrack] = ()
) -> Iterator[str]:
    """A list that reads back as the same spans."""
    yield f"audio: {{rate: {shape.rate}, frames: {shape.frames}}}\n"
    yield f"settles: [{', '.join(settles)}]  # fix does not look for these again, so a deleted entry stays unrepaired\n"
    yield from yaml_track_lines(tracks, shape.rate) if tracks else ()
    yield "unit: samples\ngaps:\n"
    for spans in tables:
        for start, end, channel, kind, confidence in spans.tolist():
            entry = f"  - {{start: {start}, end: {end}, channel: {channel + 1}"
            certainty = "" if np.isnan(confidence) else f", confidence: {confidence:.2f}"
            yield f"{entry}, kind: {KINDS_BY_CODE[kind].word}{certainty}}}  # {clock(start, shape.rate)}\n"
    yield "keep:\n"
