"""Cue sheets, as rippers and editors write them and as people type them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

from restore_cli.basics.errors import UsageError, shown
from restore_cli.damage.cells import lines_of
from restore_cli.damage.track_list import TrackList

SECTORS_A_SECOND = 75
IS_CUE = re.compile(r"^\s*(TRACK\s+\d+\s+(AUDIO|MODE|CD)|INDEX\s+\d+\s+\d+:)", re.IGNORECASE | re.MULTILINE)
_ALBUM_TAGS = {
    "TITLE": "album",
    "PERFORMER": "artist",
    "SONGWRITER": "composer",
    "REM COMPOSER": "composer",
    "REM DATE": "date",
    "REM YEAR": "date",
    "REM GENRE": "genre",
    "REM DISCNUMBER": "discnumber",
    "REM TOTALDISCS": "disctotal",
}
_TRACK_CELLS = {"TITLE": "title", "PERFORMER": "artist"}
_UNUSED = ("CATALOG", "CDTEXTFILE", "FLAGS", "ISRC", "POSTGAP", "PREGAP", "ARRANGER", "COMPOSER", "MESSAGE", "GENRE")
_COMMAND = re.compile(r"((?:REM\s+)?\w+):?\s*(.*)", re.IGNORECASE)
_INDEX = re.compile(r"(\d{1,2})\s+(\d{1,5}):(\d{1,2})(?::(\d{1,2}))?", re.ASCII)
_QUOTED = re.compile('["\u201c\u201d](.*)["\u201c\u201d]')


@dataclass
class _CueTrack:
    line: int
    is_audio: bool
    cells: dict[str, str] = field(default_factory=dict)
    file: str = ""  # the one in which its INDEX 01 lies


def parse_cue(text: str, name: str, recording: Path | None) -> TrackList:
    """Where the sheet covers several files, such as both sides of a disc, only the tracks of `recording`."""
    sheet, tracks, file = TrackList(name), list[_CueTrack](), ""
    for line, command, value in _commands(text, sheet):
        if command == "FILE":
            file = _unquoted(re.sub(r"\s+\w+$", "", value))
        elif command == "TRACK":
            number, _, kind = value.partition(" ")
            tracks.append(_CueTrack(line, not kind.strip().upper().startswith(("MODE", "CD")), {"number": number}))
        elif command == "INDEX":
            index, start = _index(value, line, sheet)
            if not tracks or (index == 1 and "start" in tracks[-1].cells):
                raise sheet.fault(line, "this INDEX belongs to no track; put a line like TRACK 01 AUDIO before it")
            if index == 1:
                tracks[-1].cells["start"], tracks[-1].file = start, file
        elif tracks and command in _TRACK_CELLS:
            tracks[-1].cells[_TRACK_CELLS[command]] = _unquoted(value)
        elif not tracks and command in _ALBUM_TAGS and _unquoted(value):
            sheet.tags[_ALBUM_TAGS[command]] = _unquoted(value)
    tracks = [track for track in tracks if track.is_audio]
    if lacking := next((track for track in tracks if "start" not in track.cells), None):
        raise sheet.fault(lacking.line, "this track has no start; give it a line like INDEX 01 03:45:00")
    for track in _of_recording(tracks, name, recording):
        is_albums = track.cells.get("artist") == sheet.tags.get("artist")
        sheet.add(track.line, track.cells | {"artist": ""} if is_albums else track.cells)
    if len(sheet.entries) < len(tracks):
        sheet.tags["tracktotal"] = str(len(tracks))
    return sheet


def _commands(text: str, sheet: TrackList) -> Iterator[tuple[int, str, str]]:
    """Before the first command, and after a mark of comment, anything may stand."""
    has_begun = False
    for line, words in lines_of(text):
        found = _COMMAND.fullmatch(words.replace("\xa0", " ").strip(" \t\x1a\ufeff"))
        command = " ".join(found[1].upper().split()) if found else "REM"
        is_known = command in (*_ALBUM_TAGS, *_UNUSED, "FILE", "TRACK", "INDEX")
        if found and is_known:
            has_begun = True
            yield line, command, found[2] if command in _ALBUM_TAGS else found[2].expandtabs(1)
        elif has_begun and not command.startswith("REM"):
            raise sheet.fault(line, f"{shown(command)} is no command of a cue sheet; correct it, or put REM before it")


def _unquoted(value: str) -> str:
    """A cue sheet has no escapes, so a title's own quotes simply stand inside the outer pair."""
    found = _QUOTED.fullmatch(value)
    return found[1] if found else value.removeprefix('"') if value.count('"') == 1 else value


def _index(value: str, line: int, sheet: TrackList) -> tuple[int, str]:
    """Its number, and its time in seconds."""
    found = _INDEX.fullmatch(value)
    if not found or int(found[3]) >= 60 or int(found[4] or 0) >= SECTORS_A_SECOND:
        remedy = "write it like INDEX 01 03:45:00, in minutes, seconds and frames from 00 to 74"
        raise sheet.fault(line, f"INDEX {shown(value)} cannot be read; {remedy}")
    seconds = 60 * int(found[2]) + int(found[3]) + int(found[4] or 0) / SECTORS_A_SECOND
    return int(found[1]), f"{seconds:.9f}s"


def _of_recording(tracks: list[_CueTrack], name: str, recording: Path | None) -> list[_CueTrack]:
    """With one FILE its name does not matter, since files are renamed and converted after their sheet is made."""

    def stem(file: str) -> str:
        return normalize("NFC", PureWindowsPath(file).stem).casefold()

    files = list(dict.fromkeys(track.file for track in tracks))
    own = [file for file in files if len(files) == 1 or (recording and stem(file) == stem(recording.name))]
    if len(own) != 1 and files:
        raise UsageError(
            f"{name} covers {len(files)} files, such as {shown(files[0])}, and does not name "
            f"{recording.name if recording else 'standard input'} once; correct its FILE lines"
        )
    return [track for track in tracks if track.file in own]
