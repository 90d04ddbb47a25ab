"""Marker files and spreadsheets as gap lists: Audacity, iZotope RX, Audition, REAPER and plain CSV.

A marker's name is free text, and may look like a header or a comment. So any line with times in the expected columns is
read as an entry.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from restore_cli.basics.errors import UsageError, shown
from restore_cli.basics.times import UNITS
from restore_cli.damage.cells import lines_of, plain_cells, quoted_cells, rows_of
from restore_cli.damage.entries import GapList, Shape
from restore_cli.damage.labels import meaning_of
from restore_cli.damage.spans import Spans
from restore_cli.stages import KINDS_BY_CODE

_TIMES = ("start", "end", "length")
_COLUMNS = {
    **dict.fromkeys(("start", "begin", "from", "in"), "start"),
    **dict.fromkeys(("end", "stop", "to", "out"), "end"),
    **dict.fromkeys(("length", "duration"), "length"),
    **dict.fromkeys(("channel", "channels", "ch"), "channel"),
    **dict.fromkeys(("name", "label"), "label"),
    **{name: name for name in ("kind", "confidence", "unit", "#")},
    "time format": "unit",
}
_SEPARATORS = "\t;,|"
_HEADER_WITHIN_LINES = 30
_NUMBER = r' *"?[+-]?[.,]?\d[\d.,:eE+-]*"? *'
_AUDACITY_ROW = re.compile(rf"{_NUMBER}\t{_NUMBER}(\t|$)")
# Also matches a row with one bad time, or with spaces for tabs, so that the error can name its line.
_SPOILT_AUDACITY_ROW = re.compile(rf"[^\t]*\t{_NUMBER}(\t|$)|{_NUMBER}\t| *\d+[.,]\d+ +\d+[.,]\d+( |$)")
_TWO_NUMBERS = re.compile(r' *"?\d[\d.:]*"? *[,;|] *"?\d')
_TIME_LIKE = re.compile(r"[+-]?[.,]?\d[\d.,:;eE+-]* ?[a-zA-Z]{0,12}")
_IN_YAML = re.compile(r"\s|- |#[^,;\t]|.*[{}]|[\w\"']+ *:|\[")
_MUSICAL_TIME = re.compile(r"\d+\.\d+\.\d+")
_TIMECODE = re.compile(r"\d+:\d+:\d+[:;]\d+")
_RATE = re.compile(r"(\d{1,7}(?:[.,]\d{1,3})?) ?(k?)hz")
_CHECKED = ("x", "y", "yes", "true", "1")
_SETTLES = "settles:"


class _Column(NamedTuple):
    title: str
    meaning: str | None
    unit: str | None


def parse_markers(text: str, name: str, is_yaml: bool) -> GapList | None:
    """None if the text is none of these formats."""
    head = [(number, line) for number, line in islice(lines_of(text[:100_000]), _HEADER_WITHIN_LINES) if line.strip()]
    gaps = GapList(name)
    gaps.expect(0 if is_yaml else text.count("\n") - _HEADER_WITHIN_LINES)
    if head and head[0][1].lower().lstrip('" ').startswith("marker file version"):
        _read_rx(gaps, text)
        return gaps
    for number, line in head:
        if _AUDACITY_ROW.match(line):
            break
        is_entry = (is_yaml and _IN_YAML.match(line)) or _SPOILT_AUDACITY_ROW.match(line) or _TWO_NUMBERS.match(line)
        if not is_entry and (separator := _header_separator(line)):
            _read_table(gaps, islice(lines_of(text), number - 1, None), separator)
            return gaps
    first = next((n for n, line in head if _SPOILT_AUDACITY_ROW.match(line) and not _is_comment(line)), None)
    if first is None or (is_yaml and not any(_AUDACITY_ROW.match(line) for _, line in head)) or "\t" not in text:
        return None
    _read_audacity(gaps, islice(lines_of(text), first - 1, None))
    return gaps


def regions_list(regions: Iterable[tuple[int, int, str]], name: str) -> GapList:
    """A list from a file's own cue points, each a frame, a length and a label."""
    gaps = GapList(name, unit="samples", place="cue point")
    for number, (start, length, label) in enumerate(regions, 1):
        _add(gaps, number, {"start": str(start), "length": str(length)}, [label], is_marker=True)
    return gaps


def audacity_lines(tables: Iterable[Spans], shape: Shape, settles: Iterable[str] = ()) -> Iterator[str]:
    """Labels have no channel, so they read back as spans on every channel."""
    if settles:  # as a label, which survives the trip through an editor
        yield f"0.000000\t0.000000\t{_SETTLES} {' '.join(settles)}\n"
    for spans in tables:
        for start, end, kind in dict.fromkeys(spans[["start", "end", "kind"]].tolist()):
            # Rounded inwards, since reading rounds outwards.
            first, last = -(-start * 10**6 // shape.rate), end * 10**6 // shape.rate
            yield f"{first / 1e6:.6f}\t{last / 1e6:.6f}\t{KINDS_BY_CODE[kind].word}\n"


def _is_comment(text: str) -> bool:
    return text.lstrip('" ').startswith("# ")


def _has_time(cells: list[str], index: int) -> bool:
    return len(cells) > index and bool(_TIME_LIKE.fullmatch(cells[index]))


def _read_audacity(gaps: GapList, lines: Iterable[tuple[int, str]]) -> None:
    for number, line in lines:
        cells = plain_cells(line, "\t")
        if (
            any(cells) and not _is_comment(line) and not cells[0].startswith("\\")
        ):  # a backslash starts a row of frequencies
            _add(gaps, number, dict(zip(("start", "end"), cells)), cells[2:], is_marker=True)


def _read_rx(gaps: GapList, text: str) -> None:
    for number, line in lines_of(text):
        cells = plain_cells(line, "\t")
        key, _, value = cells[0].lower().partition(":")
        if _has_time(cells, 1) or (any(cells[1:]) and key not in ("time format", "marker file version")):
            _add(gaps, number, dict(zip(("start", "end"), cells[1:])), [cells[0], *cells[3:]], is_marker=True)
        elif key == "time format":
            gaps.unit, gaps.rate = _stated_unit(gaps, number, (value or "".join(cells[1:])).strip())
        elif key and key != "marker file version" and not _is_comment(line):
            raise gaps.fault(number, "a marker needs a name, a tab and a time; export the markers again")
    if not gaps.unit:
        raise UsageError(f"{gaps.name} lacks its 'Time format' line; export the markers again")


def _column(title: str) -> _Column:
    """The meaning of a title such as `Start time (ms)`, and the unit that it states."""
    text = title.strip(" \"'").lower()
    words = [word for word in re.findall(r"[a-z#]+", text) if word not in ("time", "gap", "position", "at")]
    if text in _COLUMNS or len(words) == 1:
        return _Column(title, _COLUMNS.get(text) or _COLUMNS.get(words[0]), None)
    if len(words) in (2, 3) and words[-1] in UNITS:
        return _Column(title, _COLUMNS.get(words[0]), UNITS[words[-1]])
    return _Column(title, None, None)


def _header_separator(line: str) -> str | None:
    for separator in () if line.startswith("# ") else _SEPARATORS:
        meanings = {_column(title).meaning for title in line.split(separator) if ":" not in title}
        if "start" in meanings and meanings & {"end", "length"}:
            return separator
    return None


def _read_table(gaps: GapList, lines: Iterator[tuple[int, str]], separator: str) -> None:
    number, header = next(lines)
    titles = quoted_cells(header, separator) or plain_cells(header, separator)
    columns = [_column(title) for title in titles]
    meanings = [column.meaning for column in columns]
    _check_titles(gaps, number, columns)
    start, is_marker = meanings.index("start"), "#" in meanings or "label" in meanings
    has_units = "unit" in meanings or any(column.unit for column in columns)
    for number, row in rows_of(lines, separator, lambda cells: _has_time(cells, start)):
        is_name_like_comment = meanings[0] in (None, "label") and any(
            _has_time(row, index) for index in range(1, len(row))
        )
        if (_is_comment(row[0]) and not is_name_like_comment) or not any(row) or row == titles:
            continue
        if any(row[len(columns) :]):
            raise gaps.fault(number, "it has more cells than the header; quote decimal commas, or separate with ';'")
        cells = {meaning: cell for meaning, cell in zip(meanings, row) if meaning}
        unit, gaps.rate = _stated_unit(gaps, number, cells.get("unit", ""))
        for _, meaning, own_unit in columns if has_units else ():
            if meaning in _TIMES and cells.get(meaning, "")[-1:].isdigit() and ":" not in cells[meaning]:
                cells[meaning] = f"{cells[meaning]} {own_unit or unit}".strip()
        _add(gaps, number, cells, list(_labels(columns, row)), is_marker)


def _labels(columns: list[_Column], row: list[str]) -> Iterator[str]:
    """The words in a row: its name, type or notes, and the title of a column such as `keep` that is ticked."""
    for (title, meaning, _), cell in zip(columns, row):
        if meaning is None and cell.lower() in _CHECKED and meaning_of(title).is_plain:
            yield title
        elif meaning == "label" or (meaning is None and any(map(str.isalpha, cell))):
            yield cell


def _check_titles(gaps: GapList, line: int, columns: list[_Column]) -> None:
    meanings = [column.meaning for column in columns]
    if "start" not in meanings:
        raise gaps.fault(line, "no column is the start; check the header's quotes")
    for title, meaning, _ in columns:
        if meaning not in (None, "label") and meanings.count(meaning) > 1:
            raise gaps.fault(line, f"two columns give the {meaning}; remove or rename {shown(title)}")
        if meaning is None and "channel" not in meanings and re.fullmatch(r"chan\w*\.?", title.lower()):
            raise gaps.fault(line, f"unknown column {shown(title)}; did you mean channel?")


def _stated_unit(gaps: GapList, line: int, text: str) -> tuple[str, int | None]:
    """A unit column, or Audition's time format: `decimal`, or the rate at which its samples are counted."""
    word = text.lower()
    if not word or word in UNITS:
        return UNITS.get(word, ""), None
    if word in ("decimal", "time"):
        return "seconds", None
    if (match := _RATE.fullmatch(word)) and (
        rate := float(match[1].replace(",", ".")) * (1000 if match[2] else 1)
    ) >= 1000:
        return "samples", round(rate)
    raise gaps.fault(line, f"the time format {shown(text)} cannot be placed exactly; export as decimal time or samples")


def _add(gaps: GapList, line: int, cells: dict[str, str], labels: list[str], is_marker: bool) -> None:
    start, end, length = cells.get("start", ""), cells.get("end"), cells.get("length", "")
    if _MUSICAL_TIME.match(start) or _TIMECODE.match(start):
        what = "timecode" if ":" in start else "bars and beats"
        raise gaps.fault(line, f"{shown(start)} is in {what}; set the ruler to seconds or samples and export again")
    is_point = is_marker and (end == start if end else not re.search("[1-9]", length))
    if is_point and labels and labels[0].lower().startswith(_SETTLES):
        gaps.settle(line, labels[0][len(_SETTLES) :])
    else:
        gaps.add_labelled(line, cells, (labels or [""]) if is_marker else labels, is_point)
