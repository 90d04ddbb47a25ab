"""A list of files that can be sorted and filtered, for any page; and the same as CSV.

A page includes `table.html` with a `Table` named `table`, and then runs `table.js`.
"""

import csv
import io
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from restore_cli.basics.errors import printable
from restore_cli.basics.platforms import route


class Column(NamedTuple):
    """A column of numbers."""

    name: str  # its key in a row's `numbers`, and its heading in CSV
    heading: str
    is_time: bool = False  # seconds, shown as on a clock
    meaning: str = ""


LENGTH = Column("seconds", "Length", is_time=True)


class Detail(NamedTuple):
    """A line about one finding."""

    words: str
    state: str | None = None  # that this finding alone would give the file
    advice: str = ""


class FileRow(NamedTuple):
    file: str
    state: str
    words: str  # a summary, shown under the name
    numbers: dict[str, float | None]  # by column; any may be left out
    link: str | None = None
    tags: tuple[str, ...] = ()  # more to filter by, shown beside the state
    command: str | None = None  # a suggested command, shown for copying
    details: tuple[Detail, ...] = ()  # shown under the summary
    cause: str = ""  # what gave it its state


class State(NamedTuple):
    label: str  # on a page; CSV and JSON have the state's own name
    meaning: str


@dataclass(frozen=True)
class Table:
    rows: Sequence[FileRow]  # worst first
    columns: Sequence[Column]
    states: Mapping[str, State]  # worst first

    @property
    def counts(self) -> dict[str, int]:
        """The number of files in each state that occurs."""
        counts = Counter(row.state for row in self.rows)
        return {state: counts[state] for state in self.states if counts[state]}

    @property
    def tag_counts(self) -> dict[str, int]:
        return dict(Counter(tag for row in self.rows for tag in row.tags).most_common())

    @property
    def seconds(self) -> float:
        return sum(row.numbers.get(LENGTH.name) or 0 for row in self.rows)

    @property
    def used_columns(self) -> list[Column]:
        return [each for each in self.columns if any(row.numbers.get(each.name) is not None for row in self.rows)]

    def as_json(self) -> dict[str, object]:
        """The data for `table.js`, without the columns that are empty."""
        used, labels = self.used_columns, {name: state.label for name, state in self.states.items()}
        rows = [
            row._replace(file=printable(row.file), words=printable(row.words))._asdict()
            | {"numbers": [row.numbers.get(column.name) for column in used]}
            | {"details": [each._replace(words=printable(each.words))._asdict() for each in row.details]}
            for row in self.rows
        ]
        return {
            "rows": rows,
            "columns": [column._asdict() for column in used],
            "states": list(labels),
            "labels": labels,
        }

    def as_csv(self, **texts: Iterable[str]) -> bytes:
        """Each keyword adds a column of text after the numbers."""
        out = io.StringIO()
        writer = csv.writer(out)
        writer.writerow(["file", "state", *(column.name for column in self.columns), *texts])
        for row, *last in zip(self.rows, *texts.values()):
            numbers = (row.numbers.get(column.name) for column in self.columns)
            writer.writerow([_as_literal_text(row.file), row.state, *numbers, *map(_as_literal_text, last)])
        return out.getvalue().encode("utf-8-sig")  # without a byte order mark, Excel misreads non-ASCII text


def link_to(target: Path, page: Path) -> str:
    way = route(target, page.parent)
    return Path(way).as_uri() if Path(way).is_absolute() else quote(os.fsencode(way))


def _as_literal_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" * text.lstrip().startswith(("=", "+", "-", "@")) + printable(text)
