"""A folder of outputs as rows of a table, worst first."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from restore_cli.basics.errors import RestoreError
from restore_cli.batch.tree import has_restored_audio
from restore_cli.records.record import PIPE, Record, Totals, read_record
from restore_cli.records.wording import changed_share, per_minute, repairs_in_words
from restore_cli.report.table import LENGTH, Column, FileRow, Table
from restore_cli.stages import FIGURES, KINDS

STATES = ("failed", "outdated", "unrepaired", "synthesised", "orphaned", "restored", "unchanged")  # worst first
UNPLAYABLE_STATES = ("failed", "outdated", "orphaned")  # there is no pair of input and output to compare
CSV_START = "file,state,seconds,"  # identifies an overview's CSV file, which may be overwritten
_RATES = {word: kind.rate for word, kind in KINDS.items() if kind.rate}
_RANKING = [
    *(Column(rate.name, rate.heading) for rate in _RATES.values()),
    Column("changed_percent", "Changed, %"),
]
_FIGURES = [Column(figure.name, figure.heading) for figure in FIGURES if figure.heading]


def worst_first(records: list[Path], folder: Path) -> list[tuple[FileRow, Path]]:
    """Each file's row and the path of its record. A record whose output has been deleted gets no row."""

    def rank(item: tuple[FileRow, Path]) -> tuple[object, ...]:
        row = item[0]
        return STATES.index(row.state), *(-(row.numbers.get(column.name) or 0) for column in _RANKING), row.file

    rows = ((_row(path, os.path.relpath(path, folder).removesuffix(".json")), path) for path in records)
    return sorted(((row, path) for row, path in rows if row), key=rank)


def overview_table(rows: Sequence[FileRow]) -> Table:
    return Table(rows, [LENGTH, *_RANKING, *_FIGURES, Column("unrepaired", "Unrepaired")], STATES)


def _row(path: Path, name: str) -> FileRow | None:
    try:
        record = read_record(path)
    except RestoreError as error:
        return FileRow(name, "failed", str(error), {})
    if record is None:
        return None
    has_input = record.input.path == PIPE or os.path.lexists(record.input.location(path))
    has_output = has_restored_audio(record, path)
    if has_input and (record.error or record.state != "done"):
        older = "; the output is from an earlier run" * (has_output and record.state == "done")
        return FileRow(name, "failed", (record.error or "its run was cut short") + older, {})
    if not (has_output and record.totals and record.audio):
        return None
    numbers = {
        LENGTH.name: round(record.audio.frames / record.audio.rate, 2),
        **{rate.name: round(per_minute(record, word), 1) for word, rate in _RATES.items()},
        "changed_percent": round(100 * changed_share(record), 4),
        **{column.name: getattr(record.totals, column.name) for column in _FIGURES},
        "unrepaired": record.totals.unrepaired,
    }
    state, words = _state(record.totals), repairs_in_words(record)
    if not has_input:
        return FileRow(
            name, min(state, "orphaned", key=STATES.index), f"its input was moved or deleted; {words}", numbers
        )
    if _has_input_changed(record, path):
        return FileRow(name, "outdated", "its input has changed since; run restore fix again", numbers)
    return FileRow(name, state, words, numbers)


def _state(totals: Totals) -> str:
    if totals.unrepaired or totals.synthesised:
        return "unrepaired" if totals.unrepaired else "synthesised"
    return "restored" if totals.changed_samples or (totals.transformed and totals.repairs) else "unchanged"


def _has_input_changed(record: Record, path: Path) -> bool:
    with suppress(OSError):
        return record.input.path != PIPE and not record.input.is_still(record.input.location(path))
    return False
