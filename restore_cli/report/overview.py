"""A folder of outputs as rows of a table, worst first."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from restore_cli.basics.errors import RestoreError
from restore_cli.batch.tree import has_restored_audio
from restore_cli.records.record import PIPE, Record, Totals, read_record
from restore_cli.records.wording import changed_share, per_minute, repaired_names, repairs_in_words
from restore_cli.report.table import LENGTH, Column, FileRow, State, Table
from restore_cli.report.verdicts import concerns, left_in_brief
from restore_cli.stages import FIGURES, KINDS

STATES = {  # worst first
    "failed": State("failed", "The last run could not restore it."),
    "outdated": State("outdated", "Its input has changed since it was restored."),
    "waiting": State("waiting", "It lies among the inputs, and has no output yet."),
    "unrepaired": State(
        "needs a look", "Damage, a fault or something doubtful was left in it. In the CSV: unrepaired."
    ),
    "synthesised": State("synthesised", "A long gap was filled with sound that was made up."),
    "orphaned": State("input gone", "Its input was moved or deleted. In the CSV: orphaned."),
    "restored": State("restored", "It was repaired, and nothing that was looked for is known to be left."),
    "unchanged": State("unchanged", "Nothing that was looked for needed a repair."),
}
UNPLAYABLE_STATES = ("failed", "outdated", "waiting", "orphaned")  # there is no pair of input and output to compare
CSV_START = "file,state,seconds,"  # identifies an overview's CSV file, which may be overwritten
_RATES = {word: kind.rate for word, kind in KINDS.items() if kind.rate}
_RANKING = [
    *(Column(rate.name, rate.heading, meaning="Repairs, in each channel.") for rate in _RATES.values()),
    Column("changed_percent", "Changed, %", meaning="The share of the samples that a repair changed."),
]
_LEVEL = "Its level before the repair, where it was removed. 0 is the loudest possible."
_FIGURES = [Column(figure.name, figure.heading, meaning=_LEVEL) for figure in FIGURES if figure.heading]
_UNREPAIRED = Column("unrepaired", "Unrepaired", meaning="Damaged places that could not be filled, in each channel.")


def worst_first(records: list[Path], folder: Path) -> list[tuple[FileRow, Path]]:
    """Each file's row and the path of its record. A record whose output has been deleted gets no row."""
    rows = ((_row(path, os.path.relpath(path, folder).removesuffix(".json")), path) for path in records)
    return sorted(((row, path) for row, path in rows if row), key=lambda item: rank(item[0]))


def rank(row: FileRow) -> tuple[object, ...]:
    numbers = (-(row.numbers.get(column.name) or 0) for column in (_UNREPAIRED, *_RANKING))
    return list(STATES).index(row.state), *numbers, row.file


def overview_table(rows: Sequence[FileRow]) -> Table:
    return Table(rows, [LENGTH, *_RANKING, *_FIGURES, _UNREPAIRED], STATES)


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
    left = tuple(left_in_brief(record, record.totals))
    tags = (*repaired_names(record.totals), *concerns(record.totals))
    state, words = "unrepaired" if left else _state(record.totals), repairs_in_words(record)
    if not has_input:
        state, words = min(state, "orphaned", key=list(STATES).index), f"its input was moved or deleted; {words}"
    elif _has_input_changed(record, path):
        return FileRow(name, "outdated", "its input has changed since; run restore fix again", numbers)
    return FileRow(name, state, words, numbers, tags=tags, details=left)


def _state(totals: Totals) -> str:
    if totals.synthesised:
        return "synthesised"
    return "restored" if totals.changed_samples or (totals.transformed and totals.repairs) else "unchanged"


def _has_input_changed(record: Record, path: Path) -> bool:
    with suppress(OSError):
        return record.input.path != PIPE and not record.input.is_still(record.input.location(path))
    return False
