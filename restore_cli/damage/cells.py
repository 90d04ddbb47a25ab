"""Splitting lines of separated values, such as CSV, into rows of cells.

Audio editors write a marker's name as it was typed, so it may hold a quote that is never closed. A plain CSV reader
would take the rows that follow for part of that name.
"""

import csv
import io
from collections.abc import Callable, Iterator


def lines_of(text: str) -> Iterator[tuple[int, str]]:
    """Each line with its number. Unlike `str.splitlines`, this does not split a label at a form feed or U+2028."""
    return enumerate((line.rstrip("\n") for line in io.StringIO(text, newline=None)), 1)


def plain_cells(line: str, separator: str) -> list[str]:
    cells = [cell.strip() for cell in line.split(separator)]
    return [cell[1:-1].strip() if cell[:1] == '"' == cell[-1:] else cell for cell in cells] if '"' in line else cells


def quoted_cells(text: str, separator: str) -> list[str] | None:
    """The cells by CSV's rules of quoting, or None if the quotes do not pair up."""
    try:
        return [
            cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True, strict=True))
        ]
    except csv.Error:
        return None


def rows_of(
    lines: Iterator[tuple[int, str]], separator: str, is_entry: Callable[[list[str]], bool]
) -> Iterator[tuple[int, list[str]]]:
    """Each row with its line number. A quoted cell may span lines, but never joins two that each look like an entry."""

    def cells_of(line: str) -> tuple[list[str], bool]:
        """A line's cells, and whether a quote is still open at its end."""
        plain = plain_cells(line, separator)
        if '"' not in line:
            return plain, False
        quoted = quoted_cells(line, separator) or quoted_cells(line.rstrip(" "), separator)
        if quoted and (is_entry(quoted) or not is_entry(plain)):
            return quoted, False
        return plain, quoted is None

    unclosed: list[tuple[int, str]] = []
    for number, line in lines:
        cells, is_open = cells_of(line)
        if unclosed and not (is_entry(cells) and is_entry(plain_cells(unclosed[0][1], separator))):
            unclosed.append((number, line))
            if line.count('"') % 2 and (whole := quoted_cells("\n".join(text for _, text in unclosed), separator)):
                yield unclosed[0][0], whole
                unclosed = []
            continue
        yield from ((number, plain_cells(text, separator)) for number, text in unclosed)
        unclosed = [(number, line)] if is_open else []
        if not is_open:
            yield number, cells
    yield from ((number, plain_cells(text, separator)) for number, text in unclosed)
