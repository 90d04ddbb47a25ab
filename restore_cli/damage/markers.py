"""Marker files and spreadsheets as gap lists: Audacity, iZotope RX, Audition, REAPER and plain CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from restore_cli.basics.errors import UsageError, shown
from restore_cli.basics.times import UNITS
from restore_cli.damage.entries import KIND_WORDS, GapList, Mark, Shape
from restore_cli.damage.spans import Spans
from restore_cli.stages import KINDS_BY_CODE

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
_AUDACITY_ROW = re.compile(r'(?:[^\t]*\t *"?-?\d[\d.,:eE+-]*"? *)(\t|$)')  # a number after the first tab
_MUSICAL_TIME = re.compile(r"\d+\.\d+\.\d+")
_TIMECODE = re.compile(r"\d+:\d+:\d+[:;]\d+")


def parse_markers(text: str, name: str, is_yaml: bool) -> GapList | None:
    """None if the text is none of these formats."""
    lines = [line.rstrip("\n") for line in islice(io.StringIO(text[:100_000], newline=None), _HEADER_WITHIN_LINES)]
    gaps = GapList(name)
    first = next((line for line in lines if line.strip()), "")
    if first.lower().lstrip('" ').startswith("marker file version"):
        _read_rx(gaps, text)
    elif header := _find_header(lines):
        _read_table(gaps, text, *header)
    elif (
        not is_yaml
        and (start := next((n for n, line in enumerate(lines) if _AUDACITY_ROW.match(line)), None)) is not None
    ):
        for line, row in _rows(gaps, text, "\t", csv.QUOTE_NONE):
            if line > start and not row[0].startswith("\\"):  # that row holds a spectral selection's frequencies
                _add(
                    gaps, line, dict(zip(("start", "end", "label"), (cell.strip('"') for cell in row))), is_marker=True
                )
    else:
        return None
    return gaps


def regions_list(regions: Iterable[tuple[int, int, str]], name: str) -> GapList:
    """A list from a file's own cue points, each a frame, a length and a label."""
    gaps = GapList(name, unit="samples", place="cue point")
    for number, (start, length, label) in enumerate(regions, 1):
        _add(gaps, number, {"start": str(start), "length": str(length), "label": label}, is_marker=True)
    return gaps


def audacity_lines(tables: Iterable[Spans], shape: Shape) -> Iterator[str]:
    """Labels have no channel, so they read back as spans on every channel."""
    for spans in tables:
        for start, end, kind in dict.fromkeys(spans[["start", "end", "kind"]].tolist()):
            # Rounded inwards, since reading rounds outwards.
            first, last = -(-start * 10**6 // shape.rate), end * 10**6 // shape.rate
            yield f"{first / 1e6:.6f}\t{last / 1e6:.6f}\t{KINDS_BY_CODE[kind].word}\n"


def _rows(
    gaps: GapList, text: str, separator: str, quoting: int = csv.QUOTE_MINIMAL
) -> Iterator[tuple[int, list[str]]]:
    gaps.expect(text.count("\n") - _HEADER_WITHIN_LINES)
    source = io.StringIO(text, newline=None)
    reader = csv.reader(source, delimiter=separator, quoting=quoting, skipinitialspace=True)  # type: ignore[arg-type]
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells) and not cells[0].startswith("# "):
                yield reader.line_num, cells
    except csv.Error as error:
        raise gaps.fault(reader.line_num, f"{error}; check its quotes") from None


def _column(title: str) -> tuple[str | None, str | None]:
    """The meaning of a title such as `Start time (ms)`, and the unit that it states."""
    title = title.strip(" \"'").lower()
    words = [word for word in re.findall(r"[a-z#]+", title) if word not in ("time", "gap", "position", "at")]
    if title in _COLUMNS or len(words) == 1:
        return _COLUMNS.get(title) or _COLUMNS.get(words[0]), None
    if len(words) in (2, 3) and words[-1] in UNITS:
        return _COLUMNS.get(words[0]), UNITS[words[-1]]
    return None, None


def _find_header(lines: list[str]) -> tuple[int, str] | None:
    for number, line in enumerate(lines, 1):
        for separator in _SEPARATORS:
            meanings = {_column(title)[0] for title in line.split(separator) if ":" not in title}
            if "start" in meanings and meanings & {"end", "length"} and not line.startswith("# "):
                return number, separator
    return None


def _read_table(gaps: GapList, text: str, header_line: int, separator: str) -> None:
    columns: list[tuple[str | None, str | None]] = []
    titles: list[str] = []
    for line, row in _rows(gaps, text, separator):
        if line >= header_line and not columns:
            titles, columns = row, [_column(title) for title in row]
            _check_titles(gaps, line, row, [meaning for meaning, _ in columns])
        elif columns and row != titles:
            if any(row[len(columns) :]):
                raise gaps.fault(line, "it has more cells than the header; quote decimal commas, or separate with ';'")
            cells = {meaning: cell for (meaning, _), cell in zip(columns, row) if meaning}
            for meaning, unit in columns:
                if meaning in ("start", "end", "length") and cells.get(meaning, "")[-1:].isdigit():
                    cells[meaning] += (
                        unit or _stated_unit(gaps, line, cells.get("unit", "")) if ":" not in cells[meaning] else ""
                    )
            _add(gaps, line, cells, is_marker="#" in cells or "label" in cells)


def _check_titles(gaps: GapList, line: int, titles: list[str], meanings: list[str | None]) -> None:
    for title, meaning in zip(titles, meanings):
        if meaning not in (None, "label") and meanings.count(meaning) > 1:
            raise gaps.fault(line, f"two columns give the {meaning}; remove or rename {shown(title)}")
        if meaning is None and "channel" not in meanings and re.fullmatch(r"chan\w*\.?", title.lower()):
            raise gaps.fault(line, f"unknown column {shown(title)}; did you mean channel?")


def _stated_unit(gaps: GapList, line: int, text: str) -> str:
    """A unit column, or Audition's time format: `decimal`, or a sample rate for samples."""
    word = text.lower()
    if not word or word in UNITS:
        return word
    if word in ("decimal", "time"):
        return "seconds"
    if word.endswith("hz"):
        return "samples"
    raise gaps.fault(line, f"the time format {shown(text)} cannot be placed exactly; export as decimal time or samples")


def _read_rx(gaps: GapList, text: str) -> None:
    for line, row in _rows(gaps, text, "\t", csv.QUOTE_NONE):
        key, _, value = row[0].lower().partition(":")
        if key == "time format":
            gaps.unit = _stated_unit(gaps, line, value.strip())
        elif key != "marker file version":
            _add(gaps, line, dict(zip(("label", "start", "end"), row)), is_marker=True)
    if gaps.unit is None:
        raise UsageError(f"{gaps.name} lacks its 'Time format' line; export the markers again")


def _add(gaps: GapList, line: int, cells: dict[str, str], is_marker: bool) -> None:
    start, end, length = (cells.get(name, "") for name in ("start", "end", "length"))
    if _MUSICAL_TIME.match(start) or _TIMECODE.match(start):
        what = "timecode" if ":" in start else "bars and beats"
        raise gaps.fault(line, f"{shown(start)} is in {what}; set the ruler to seconds or samples and export again")
    is_point = is_marker and (end == start if end else not re.search("[1-9]", length))
    named = KIND_WORDS.get(cells.get("label", "").lower())
    gaps.add(line, cells, Mark.POINT if is_point and named is not Mark.KEEP else named)
