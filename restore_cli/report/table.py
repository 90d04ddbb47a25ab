"""A list of files that can be sorted and filtered, for any page; and the same as CSV.

A page includes `table.html` with a `Table` named `table`, and then runs `table.js`.
"""

import csv
import io
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from restore_cli.basics.errors import printable


class Column(NamedTuple):
    """Of numbers."""

    name: str  # in CSV
    heading: str
    is_time: bool = False  # seconds, shown as on a clock


LENGTH = Column("seconds", "Length", is_time=True)


class Row(NamedTuple):
    file: str
    state: str
    words: str  # under the name
    numbers: dict[str, float | None]  # by column; any may be left out
    link: str | None = None
    tags: tuple[str, ...] = ()  # more to filter by, shown beside the state
    command: str | None = None  # to copy


@dataclass(frozen=True)
class Table:
    rows: Sequence[Row]  # worst first
    columns: Sequence[Column]
    states: Sequence[str]  # worst first

    @property
    def counts(self) -> dict[str, int]:
        """Of the files in each state that occurs."""
        counts = Counter(row.state for row in self.rows)
        return {state: counts[state] for state in self.states if counts[state]}

    @property
    def tag_counts(self) -> dict[str, int]:
        return dict(Counter(tag for row in self.rows for tag in row.tags).most_common())

    @property
    def seconds(self) -> float:
        return sum(row.numbers.get(LENGTH.name) or 0 for row in self.rows)

    def as_json(self) -> dict[str, object]:
        """For the script, without the columns that are empty."""
        used = [each for each in self.columns if any(row.numbers.get(each.name) is not None for row in self.rows)]
        rows = [
            row._replace(file=printable(row.file), words=printable(row.words))._asdict()
            | {"numbers": [row.numbers.get(column.name) for column in used]}
            for row in self.rows
        ]
        return {"rows": rows, "columns": [column._asdict() for column in used], "states": self.states}

    def as_csv(self, **texts: Iterable[str]) -> bytes:
        """`texts` are the last columns."""
        out = io.StringIO()
        writer = csv.writer(out)
        writer.writerow(["file", "state", *(column.name for column in self.columns), *texts])
        for row, *last in zip(self.rows, *texts.values()):
            numbers = (row.numbers.get(column.name) for column in self.columns)
            writer.writerow([_inert(row.file), row.state, *numbers, *map(_inert, last)])
        return out.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads Greek


def link_to(target: Path, page: Path) -> str:
    return quote(os.fsencode(Path(os.path.relpath(target, page.parent)).as_posix()))


def _inert(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    return "'" * text.lstrip().startswith(("=", "+", "-", "@")) + printable(text)
