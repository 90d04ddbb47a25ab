"""A file's repairs grouped into events: repairs of one kind that overlap in several channels are heard as one."""

from bisect import bisect_left, bisect_right
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.lib.recfunctions import require_fields
from numpy.typing import NDArray

from restore_cli.damage.spans import LANE_BITS, SPAN, Spans, select, touching
from restore_cli.dsp.arrays import Ints
from restore_cli.records.repairs import Outcome, Repairs, Row, read_rows
from restore_cli.report.picks import doubt
from restore_cli.stages import KINDS, KINDS_BY_CODE

Order: TypeAlias = Literal["size", "doubt", "time"]
RepairTable: TypeAlias = NDArray[np.void]
REPAIR_DTYPE = np.dtype([*SPAN.descr, ("outcome", "u1"), ("change_db", "i2"), ("doubt", "f4")])
LEFT_DOUBT = 3  # above any value of `doubt`, so that damage left unrepaired is ranked first
_COUNTED = [kind.code for kind in KINDS.values() if not kind.is_continuous]  # kinds that occur as separate events


def read_table(path: Path) -> RepairTable:
    outcomes = {outcome.word: outcome for outcome in Outcome}

    def cells(row: Row) -> tuple[object, ...]:
        confidence = np.nan if row.confidence is None else row.confidence
        ranks = outcomes[row.outcome], row.change_db, (doubt(row) or 0) if row.is_done else LEFT_DOUBT
        return row.start, row.end, row.channel, KINDS[row.kind].code, confidence, *ranks

    return np.fromiter(
        (cells(row) for row in read_rows(path) if row.kind in KINDS and row.outcome in outcomes), REPAIR_DTYPE
    )


def table_of(repairs: Repairs) -> RepairTable:
    table: RepairTable = require_fields(repairs.spans, REPAIR_DTYPE)
    table["outcome"], table["change_db"] = repairs.outcomes, repairs.change_db
    return table


def spans_in(table: RepairTable) -> Spans:
    spans: Spans = require_fields(table, SPAN)
    return spans


def _sort_keys(table: RepairTable, order: Order) -> list[NDArray[Any]]:
    """The most significant first. No two events have the same."""
    firsts = {"doubt": ("doubt", "change_db"), "size": ("change_db",), "time": ()}[order]
    return [*(-table[name] for name in firsts), table["start"], table["kind"], table["outcome"]]


class RepairEvents:
    """`table` has a row for each event, in order of time. An event is identified by its row number."""

    def __init__(self, rows: RepairTable, channel: int | None) -> None:
        is_wanted = np.isin(rows["kind"], _COUNTED) & (rows["outcome"] != Outcome.KEPT)
        rows = select(rows, is_wanted if channel is None else is_wanted & (rows["channel"] == channel))
        # Offset each kind and outcome onto a stretch of the time axis of its own, so that one sort groups them all.
        lane = (rows["kind"].astype(np.int64) * len(Outcome) + rows["outcome"]) << LANE_BITS
        order = np.argsort(lane + rows["start"], kind="stable")
        rows, lane = rows[order], lane[order]
        reached = np.append(-1, np.maximum.accumulate(lane + rows["end"]))[:-1]
        firsts = np.flatnonzero(lane + rows["start"] >= reached)
        table = rows[firsts]
        for name in ("end", "change_db", "doubt"):
            table[name] = np.fmax.reduceat(rows[name], firsts)
        # An event is ranked by its most doubtful channel, so it is labelled by that one too.
        is_ranked_by = rows["doubt"] == np.repeat(table["doubt"], np.diff(firsts, append=len(rows)))
        table["confidence"] = np.fmin.reduceat(np.where(is_ranked_by, rows["confidence"], np.nan), firsts)
        by_time = np.argsort(table["start"], kind="stable")
        self.table, self._channels = table[by_time], rows["channel"].copy()
        self._rows = np.column_stack([firsts, np.append(firsts, len(rows))[1:]])[by_time]
        self._rankings: dict[Order, Ints] = {}

    def ranking(self, order: Order) -> Ints:
        """The events' numbers, in the order in which they are offered for listening."""
        if order not in self._rankings:
            self._rankings[order] = np.lexsort(_sort_keys(self.table, order)[::-1])
        return self._rankings[order]

    def place(self, number: int, order: Order) -> list[float]:
        """What an event is sorted by. Unlike its rank, this holds when a save adds or drops other events."""
        return [float(each) for each in _sort_keys(self.table[number], order)]

    def rank_beside(self, place: list[float], direction: int, order: Order) -> int:
        """The rank of the first event after the `place`, or the last one before it. It may lie beyond the ranking."""
        ranking, key = self.ranking(order), partial(self.place, order=order)
        return bisect_right(ranking, place, key=key) if direction > 0 else bisect_left(ranking, place, key=key) - 1

    def nearest(self, frame: int) -> int:
        return int(np.maximum(self.table["start"] - frame, frame - self.table["end"] + 1).argmin())

    def row(self, number: int) -> tuple[Row, list[int]]:
        """An event, and its channels counted from 1."""
        start, end, channel, kind, confidence, outcome, change_db, _ = self.table[number].item()
        certainty = None if np.isnan(confidence) else confidence
        row = Row(start, end, channel, KINDS_BY_CODE[kind].word, Outcome(outcome).word, certainty, change_db, ())
        return row, (np.unique(self._channels[slice(*self._rows[number])]) + 1).tolist()

    def largest_in_columns(self, frames: range, columns: int) -> RepairTable:
        """The largest event of each kind in each pixel column, which is all that a chart that wide can show."""
        seen = touching(self.table, frames)
        seen = seen[np.argsort(-seen["change_db"], kind="stable")]
        column = (seen["start"] - frames.start).clip(0) * columns // max(1, len(frames))
        return np.asarray(seen[np.unique(column * len(KINDS) + seen["kind"], return_index=True)[1]])
