"""A sheet of tracks of any kind, told apart by its content: a cue sheet, Audacity's labels, or a sleeve's titles."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from restore_cli.basics.errors import UsageError, shown
from restore_cli.basics.textfiles import read_text
from restore_cli.damage.cells import lines_of
from restore_cli.damage.labels import meaning_of
from restore_cli.damage.track_list import ListedTrack, TrackList
from restore_cli.damage.yaml_list import parse_yaml_list
from restore_cli.tracks.cue import IS_CUE, parse_cue

MOST_SHEET_BYTES = 2**20
LONGEST_LINE = 2000
_IS_YAML = re.compile(r"""^["']?tracks["']?\s*:\s*(#.*|\[.*)?$(?=[^\w]*[-\[{]|(?<=\]))""", re.MULTILINE | re.IGNORECASE)
_SECONDS = r' *"?(-?\d+(?:[.,]\d+)?(?:[eE][+-]?\d\d?)?)"? *'
_LABEL = re.compile(rf"{_SECONDS}\t{_SECONDS}(?:\t(.*))?")
_LABEL_WITH_SPACES = re.compile(r"\s*(\d+[.,]\d{3,})\s+(\d+[.,]\d{3,})(?:\s+(.*))?")
# A line that was meant as a label, and is neither a heading nor a title.
_SPOILT_LABEL = re.compile(r'(?:[^\t]*\t)?[ "]*\d+[.,]\d{3}|[ "]*\d+[.,:]\d+[ "]*[\t,;|][ "]*\d+[.,:]\d')
_CLOCK = r"(?:\d{1,2}:)?\d{1,3}[:'\u2019\u2032]\d\d(?:[.,]\d+)?"
_BETWEEN = " \t\xa0-\u2013\u2014|;,"
_TIME_LAST = re.compile(rf"(?P<title>.*?)(?<![\d:])[(\[]?(?P<time>{_CLOCK})[\"\u201d\u2033]?[)\]]?")
_TIME_FIRST = re.compile(rf"[(\[]?(?P<time>{_CLOCK})[)\]]?(?![\d:])(?P<title>.*)")
_DOTTED_LENGTH = re.compile(r"(?<![\d:])(\d{1,2})\.([0-5]\d[)\]]?)$")  # 3.45, as older sleeves print it
_POSITION = re.compile(r"(?:[A-H]-?\d{1,2}|(\d{1,3}))(?:\s*[.):,;\u2013-]\s*|\s+)")  # such as `A1` or `3.`
LATEST_FIRST_START_SECONDS = 60  # where times stand before the titles and rise from under this, they are starts


def read_sheet(path: Path, recording: Path | None) -> TrackList:
    text, name = read_text(path, MOST_SHEET_BYTES), str(path)
    if IS_CUE.search(text) or path.suffix.lower() == ".cue":
        sheet = parse_cue(text, name, recording)
    elif _IS_YAML.search(text) or path.suffix.lower() in (".yaml", ".yml"):
        sheet = parse_yaml_list(text, name).tracks or TrackList(name)
    else:
        sheet = parse_labels(text, name) or _parse_sleeve(text, name)
    if not sheet.entries:
        raise UsageError(f"{name} lists no tracks; give a cue sheet, Audacity's labels, or a title on each line")
    return sheet


def read_labels_beside(path: Path) -> TrackList | None:
    """`side.txt` is as likely to hold notes, or labels that mark damage. Then it is not about tracks."""
    try:
        text = read_text(path, MOST_SHEET_BYTES)
    except UsageError:
        return None
    labels = (found[3] or "" for _, line in lines_of(text) if (found := _label(line)))
    marks = [meaning_of(label).is_plain or label.startswith("settles:") for label in labels]
    return None if 2 * sum(marks) >= len(marks) else parse_labels(text, str(path))


def _label(line: str) -> re.Match[str] | None:
    return _LABEL.fullmatch(line) or _LABEL_WITH_SPACES.fullmatch(line)


def parse_labels(text: str, name: str) -> TrackList | None:
    """None if no line is a label. Headings may stand before the first."""
    sheet = TrackList(name, unit="seconds")
    for number, line in lines_of(text):
        if found := _label(line):
            start, end = ("0" if time.startswith("-") else time for time in found.group(1, 2))
            title = (found[3] or "").strip("\t")
            if re.fullmatch(r'"(?:[^"]|"")*"', title) and (line.startswith('"') or '""' in title):  # by a spreadsheet
                title = title[1:-1].replace('""', '"')
            sheet.add(number, {"start": start, "end": end, "title": title})
        elif line.lstrip('"').startswith(("\\", "# ")):  # frequencies, or a comment
            continue
        elif (sheet.entries and line.strip(' \t"\x1a')) or _SPOILT_LABEL.match(line):
            raise sheet.fault(number, f"{shown(line)} is no label; it needs a start, a tab, an end, a tab and a title")
    return sheet if sheet.entries else None


def label_lines(tracks: Iterable[ListedTrack], rate: int) -> Iterator[str]:
    """A point label at the start of each track, which is what Audacity itself splits by."""
    for track in tracks:
        seconds = f"{(track.start or 0) / rate:.6f}"
        yield f"{seconds}\t{seconds}\t{' '.join(track.title.split())}\n"


def _parse_sleeve(text: str, name: str) -> TrackList:
    """A title on each line, perhaps with its position and its length: `A2. Title (3:45)`."""
    sheet = TrackList(name)
    lines = [(number, line.strip(_BETWEEN)) for number, line in lines_of(text) if line.strip(_BETWEEN)]
    if long := next((number for number, line in lines if len(line) > LONGEST_LINE), None):
        raise sheet.fault(long, f"it has over {LONGEST_LINE:,} characters; give one track on each line")
    lines = [each for each in lines if not re.match(r"(?i)# |(side|seite|face) \w{1,3}:?$|total\b.{0,12}\d:", each[1])]
    if all(_DOTTED_LENGTH.search(line) for _, line in lines):
        lines = [(number, _DOTTED_LENGTH.sub(r"\1:\2", line)) for number, line in lines]
    leads = sum(bool(_TIME_FIRST.match(line)) for _, line in lines) > len(lines) / 2
    timed = [(_TIME_FIRST if leads else _TIME_LAST).fullmatch(line) for _, line in lines]
    first = next((index for index, found in enumerate(timed) if found), 0)  # headings may stand before it
    if first and _POSITION.match(lines[first - 1][1]):
        first = next(index for index, (_, line) in enumerate(lines) if _POSITION.match(line))
    lines, timed = lines[first:], timed[first:]
    times = [re.sub("['\u2019\u2032]", ":", found["time"]) if found else "" for found in timed]
    titles = [(found["title"] if found else line).strip(_BETWEEN) for found, (_, line) in zip(timed, lines)]
    key = "start" if _are_starts(times, leads) else "length"
    for (line, _), time, (number, title) in zip(lines, times, _without_positions(titles)):
        title = re.sub(r"\s*(\. ?){4,}$", "", title)  # dots that lead to the time
        sheet.add(line, {key: time, "title": re.sub('^"([^"]*)"$', r"\1", title), "number": number})
    return sheet


def _are_starts(times: list[str], leads: bool) -> bool:
    if not (times and all(times)):
        return False
    parts = ([float(part) for part in time.replace(",", ".").split(":")] for time in times)
    seconds = [sum(part * 60**power for power, part in enumerate(reversed(each))) for each in parts]
    is_rising = all(earlier < later for earlier, later in pairwise(seconds))
    return seconds[0] == 0 or (leads and is_rising and seconds[0] < LATEST_FIRST_START_SECONDS)


def _without_positions(titles: list[str]) -> list[tuple[str, str]]:
    """Each track's number, if it has one, and its title. `99 Luftballons` among unnumbered titles stays whole."""
    found = [position for title in titles if (position := _POSITION.match(title))]
    numbers = [int(position[1]) for position in found if position[1]]
    if len(found) < len(titles) or any(later != earlier + 1 for earlier, later in pairwise(numbers)):
        return [("", title) for title in titles]
    return [(position[1] or "", title[position.end() :]) for position, title in zip(found, titles)]
