"""A survey of many files as one table, worst first: for a terminal, a spreadsheet or a page."""

import shutil
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from restore_cli.basics.errors import printable
from restore_cli.basics.shell import command_line
from restore_cli.batch.job import JobResult
from restore_cli.pipeline.assessment import SURE_PROBABILITY
from restore_cli.records.wording import probability_in_words
from restore_cli.report.table import LENGTH, Column, Detail, FileRow, State, Table
from restore_cli.report.words import programme_in_words
from restore_cli.surveying.result import MEASURES, SECONDS, Survey, state_of

CSV_START = f"file,state,{MEASURES[0].name},{MEASURES[1].name},{MEASURES[2].name},"
_BRIEF = [measure for measure in MEASURES if measure.brief]
_INDENT = " " * 8
LEAST_MENTIONED = 0.1  # a kind that is less likely than this is not worth a line
_STATES = {
    "failed": State("failed", "It cannot be read."),
    "severe": State("severe", "Its worst finding is likely to spoil it for a listener."),
    "marked": State("moderate", "Its worst finding is likely to be noticed. In CSV, JSON and the terminal: marked."),
    "slight": State("slight", "Its worst finding may pass unnoticed."),
    "clean": State("clean", "Nothing worth a repair was found."),
}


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
            programme_in_words(file.survey.programme, file.survey.measures[SECONDS.name] or 0),
            file.survey.measures,
            tags=(*file.survey.found, *file.survey.faults),
            command=file.command,
            details=tuple(_details(file.survey)),
            cause=next((remark.name or "" for remark in file.survey.remarks), ""),
        )
        for file in files
    ]
    columns = [
        LENGTH if each is SECONDS else Column(each.name, each.heading, meaning=each.meaning) for each in MEASURES
    ]
    return Table(rows, columns, _STATES)


def _details(survey: Survey) -> Iterator[Detail]:
    for remark in survey.remarks:
        probability = survey.probabilities.get(remark.name or "", 0)
        # Under this, the remark's own words give the probability.
        sure = f" ({probability_in_words(probability)} likely)" * (probability >= SURE_PROBABILITY)
        advice = "" if survey.state == "failed" else remark.advice  # an error's own words give the remedy
        yield Detail(remark.words + sure, state_of(remark.severity), advice)
    for name, probability in survey.probabilities.items():
        if name not in survey.found and probability >= LEAST_MENTIONED:
            why = "too doubtful" if name in survey.doubted else "too slight"
            yield Detail(f"{name} is {why} to count ({probability_in_words(probability)} likely)")


def survey_csv(files: list[Surveyed]) -> bytes:
    return survey_table(files).as_csv(
        found=(" ".join(file.survey.found) for file in files),
        faults=(" ".join(file.survey.faults) for file in files),
        summary=("; ".join(file.survey.words) for file in files),
        suggested=(file.command or "" for file in files),
        probabilities=(", ".join(f"{name} {p:.0%}" for name, p in file.survey.probabilities.items()) for file in files),
        advice=("; ".join(f"{name}: {each}" for name, each in file.survey.advice.items()) for file in files),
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
