"""A survey of many files as one table, worst first: for a terminal, a spreadsheet or a page."""

import shutil
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from restore_cli.basics.errors import printable
from restore_cli.basics.shell import command_line
from restore_cli.batch.job import JobResult
from restore_cli.report.table import LENGTH, Column, FileRow, Table
from restore_cli.surveying.result import MEASURES, SECONDS, STATES, Survey

CSV_START = f"file,state,{MEASURES[0].name},{MEASURES[1].name},{MEASURES[2].name},"
_BRIEF = [measure for measure in MEASURES if measure.brief]
_INDENT = " " * 8


class Surveyed(NamedTuple):
    path: Path | None  # None: standard input
    survey: Survey

    @classmethod
    def of(cls, result: JobResult) -> "Surveyed":
        return cls(result.job.input, result.survey or Survey.of_failure(result.message, result.fault))

    @property
    def name(self) -> str:
        return str(self.path or "-")

    @property
    def command(self) -> str | None:
        """The suggested `restore fix` command, or None if there is nothing to repair."""
        name = "./" * bool(self.path and self.name.startswith("-")) + self.name
        return command_line(["restore", "fix", name, *self.survey.suggested]) if self.survey.found else None


def worst_first(files: Iterable[Surveyed]) -> list[Surveyed]:
    return sorted(files, key=lambda file: (-file.survey.severity, -len(file.survey.found), file.name))


def survey_table(files: list[Surveyed]) -> Table:
    rows = [
        FileRow(
            file.name,
            file.survey.state,
            "; ".join(file.survey.words),
            file.survey.measures,
            tags=(*file.survey.found, *file.survey.faults),
            command=file.command,
        )
        for file in files
    ]
    return Table(rows, [LENGTH if each is SECONDS else Column(each.name, each.heading) for each in MEASURES], STATES)


def survey_csv(files: list[Surveyed]) -> bytes:
    table = survey_table(files)
    return table.as_csv(
        found=(" ".join(file.survey.found) for file in files),
        faults=(" ".join(file.survey.faults) for file in files),
        summary=(row.words for row in table.rows),
        suggested=(file.command or "" for file in files),
        probabilities=(", ".join(f"{name} {p:.0%}" for name, p in file.survey.probabilities.items()) for file in files),
    )


def survey_lines(files: list[Surveyed]) -> Iterator[str]:
    """The table for a terminal. The name comes last, so that the columns line up whatever its length or script."""

    def line(state: str, cells: list[str], name: str) -> str:
        return f"{state:{len(_INDENT)}}{'  '.join(cell.rjust(len(head)) for cell, head in zip(cells, heads))}  {name}"

    heads = [heading.rjust(6) for heading in (" Length", *(str(measure.brief) for measure in _BRIEF))]
    width = max(40, shutil.get_terminal_size((120, 0)).columns)
    yield line("State", heads, "File")
    for file in files:
        measures = file.survey.measures
        numbers = ("-" if (value := measures[each.name]) is None else f"{value:z.{each.decimals}f}" for each in _BRIEF)
        yield line(file.survey.state, [_length(measures[SECONDS.name]), *numbers], printable(file.name))
        words = printable("; ".join(file.survey.words))
        yield from textwrap.wrap(words, width, initial_indent=_INDENT, subsequent_indent=_INDENT)
        if file.command:
            yield _INDENT + file.command


def _length(seconds: float | None) -> str:
    return "-" if seconds is None else "{}:{:02}".format(*divmod(int(seconds), 60))
