"""A collection as one table, worst first: a page, and the same as CSV."""

import csv
import io
import os
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from restore_cli.basics.errors import RestoreError, printable
from restore_cli.records.record import read_record
from restore_cli.records.wording import changed_share, clicks_per_minute, repairs_in_words
from restore_cli.report.templating import filled
from restore_cli.stages import FIGURES

STATES = ("failed", "unrepaired", "synthesised", "restored", "unchanged")  # worst first
COLUMNS = [figure for figure in FIGURES if figure.heading]
CSV_START = "file,state,seconds,"


class Line(NamedTuple):
    file: str
    state: str
    seconds: float | None = None
    clicks_per_minute: float | None = None
    changed_percent: float | None = None
    figures: tuple[float | None, ...] = (None,) * len(COLUMNS)
    unrepaired: int | None = None
    summary: str = ""

    def cells(self) -> list[str | float | None]:
        *before, figures, unrepaired, summary = self
        return [*before, *figures, unrepaired, summary]


def worst_first(records: list[Path], folder: Path) -> list[tuple[Line, Path]]:
    lines = [(_line(path, os.path.relpath(path, folder).removesuffix(".json")), path) for path in records]
    return sorted(
        lines,
        key=lambda item: (
            STATES.index(item[0].state),
            -(item[0].clicks_per_minute or 0),
            -(item[0].changed_percent or 0),
            item[0].file,
        ),
    )


def _line(path: Path, name: str) -> Line:
    try:
        record = read_record(path)
    except RestoreError as error:
        return Line(name, "failed", summary=str(error))
    if record is None or record.state != "done" or not (record.totals and record.audio):
        return Line(name, "failed", summary=(record and record.error) or "its run was cut short")
    totals = record.totals
    is_restored = bool(totals.changed_samples or (totals.transformed and totals.repairs))
    state = STATES[[False, bool(totals.unrepaired), bool(totals.synthesised), is_restored, True].index(True)]
    rates = round(clicks_per_minute(record), 1), round(100 * changed_share(record), 4)
    return Line(
        name,
        state,
        round(record.audio.frames / record.audio.rate, 2),
        *rates,
        tuple(getattr(totals, figure.name) for figure in COLUMNS),
        totals.unrepaired,
        repairs_in_words(record),
    )


def overview_csv(lines: list[Line]) -> bytes:
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow([*Line._fields[:-3], *(figure.name for figure in COLUMNS), *Line._fields[-2:]])
    for line in lines:
        writer.writerow(_inert(cell) if isinstance(cell, str) else cell for cell in line.cells())
    return out.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads Greek


def _inert(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    return "'" * text.lstrip().startswith(("=", "+", "-", "@")) + printable(text)


def overview_page(title: str, lines: list[Line], pages: list[Path | None], place: Path, csv_name: str) -> bytes:
    links = [page and quote(os.fsencode(Path(os.path.relpath(page, place)).as_posix())) for page in pages]
    rows = [
        [printable(cell) if isinstance(cell, str) else cell for cell in (*line.cells(), link)]
        for line, link in zip(lines, links)
    ]
    counts = {state: count for state in STATES if (count := sum(line.state == state for line in lines))}
    hours = sum(line.seconds or 0 for line in lines) / 3600
    return filled(
        "overview.html",
        name=title,
        rows=rows,
        counts=counts,
        states=STATES,
        headings=[figure.heading for figure in COLUMNS],
        hours=hours,
        csv_link=quote(os.fsencode(csv_name)),
    )
