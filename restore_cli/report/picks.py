"""Choosing the repairs most worth checking, and counting all repairs over time, in one pass over the table."""

import heapq
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Ints
from restore_cli.records.repairs import Row, read_rows
from restore_cli.report.repaired_file import RepairedFile
from restore_cli.stages import KINDS, STAGES
from restore_cli.streaming.blocks import overlaps

TIMELINE_BINS = 160
PICKS_PER_RANKING = 6
FAINTEST_DB = -80  # dBFS; a smaller change is not worth listening to
CONTINUOUS = tuple(word for word, kind in KINDS.items() if kind.is_continuous)
_DRAWN_AS_CURVES = {kind.word for stage in STAGES if stage.moves_samples for kind in stage.kinds}
# Spares are kept, because a ranking's top rows are often one event in several channels, or already picked by another
# ranking.
_CANDIDATES_PER_PICK = 8


def doubt(row: Row) -> float | None:
    """How doubtful a repair is, from 0 to 1, or 2 if it was synthesised. None if there is no reason to check it.

    It comes from the detector's confidence or, for a listed gap, from the width of the fill's credible band.
    """
    if row.change_db < FAINTEST_DB:
        return None
    if row.outcome == "synthesised":
        return 2.0
    if row.outcome == "textured":
        return 1.0
    if row.confidence is not None:
        return 1 - row.confidence if row.confidence < 0.99 else None
    return min(1.0, 10 ** ((max(row.band_db) - row.change_db) / 20)) if row.band_db else None


RANKINGS: dict[str, Callable[[Row], float | None]] = {
    "Largest": lambda row: row.change_db,
    "Least certain": doubt,
    "Longest": lambda row: row.end - row.start,
}


class Pick(NamedTuple):
    row: Row
    reason: str
    kinds: tuple[str, ...]  # all that is heard to change in its excerpt


@dataclass
class RepairOverview:
    picks: list[Pick] = field(default_factory=list)
    timeline: dict[str, Ints] = field(default_factory=dict)  # for each kind, the repairs in each bin of time


def pick_repairs(repaired: RepairedFile) -> RepairOverview:
    counts: dict[str, Ints] = defaultdict(lambda: np.zeros(TIMELINE_BINS, np.int64))
    tops: dict[str, list[tuple[float, int, Row]]] = {reason: [] for reason in RANKINGS}
    continuous: list[Row] = []
    for number, row in enumerate(read_rows(repaired.table_path)):
        if not row.is_done or row.kind in _DRAWN_AS_CURVES:
            continue
        if row.kind not in CONTINUOUS:
            counts[row.kind][row.start * TIMELINE_BINS // repaired.audio.frames] += 1
        if row.change_db < FAINTEST_DB or not overlaps(range(row.start, row.end), repaired.kept):
            continue
        if row.kind in CONTINUOUS:
            continuous.append(row)
            continue
        for reason, score_of in RANKINGS.items():
            if (score := score_of(row)) is not None:
                top = tops[reason]
                (heapq.heappush if len(top) < PICKS_PER_RANKING * _CANDIDATES_PER_PICK else heapq.heappushpop)(
                    top, (score, -number, row)
                )

    rows: list[tuple[Row, str]] = []
    for reason, top in tops.items():
        quota = len(rows) + PICKS_PER_RANKING
        for _, _, row in sorted(top, key=lambda item: item[:2], reverse=True):
            if len(rows) < quota and not any(_overlap(row, other) for other, _ in rows):
                rows.append((row, reason))
    return RepairOverview(
        _steady_picks(continuous) + [Pick(row, reason, (row.kind,)) for row, reason in rows], dict(counts)
    )


def _steady_picks(rows: list[Row]) -> list[Pick]:
    """Enough excerpts to hear each continuous kind. Kinds that were removed at the same place share one.

    An excerpt is taken from the middle of its row. The kind that spans least goes first, as the others may cover it.
    """
    longest = {row.kind: row for row in sorted(rows, key=lambda row: (row.end - row.start, -row.channel))}
    picks: list[Pick] = []
    for row in sorted(longest.values(), key=lambda row: row.end - row.start):
        if not any(row.kind in pick.kinds for pick in picks):
            middle = (row.start + row.end) // 2
            there = {each.kind for each in rows if each.channel == row.channel and each.start <= middle < each.end}
            picks.append(Pick(row, "Steady noise", tuple(kind for kind in CONTINUOUS if kind in there)))
    return picks


def _overlap(row: Row, other: Row) -> bool:
    return row.start < other.end and other.start < row.end
