"""Evidence about a suspect from the rest of the recording. Damage goes on and on, whereas music changes.

Rows give their `_place`, which counts the stretches that were searched from 0, and `_places`, how many there were.
"""

from collections.abc import Callable

import numpy as np

from restore_cli.analysis.judge import Evidence
from restore_cli.basics.declarations import Kind
from restore_cli.damage.spans import Spans, make_spans
from restore_cli.dsp.arrays import Flags, Floats, Ints


class Neighbours:
    """For evidence with at most one row for each place and channel: the rows of the same channel within reach."""

    def __init__(self, spans: Spans, evidence: Evidence, reach: int) -> None:
        places, count = evidence["_place"].astype(np.intp), int(evidence["_places"][0])
        rows = np.full((int(spans["channel"].max()) + 1, count + 2 * reach), -1)
        rows[spans["channel"], places + reach] = np.arange(len(places))
        self._rows = rows[spans["channel"][:, None], places[:, None] + np.arange(2 * reach + 1)]
        self._is_row = self._rows >= 0
        self.places = np.minimum(places + reach + 1, count) - np.maximum(places - reach, 0)  # with a row or without

    def values(self, column: Floats) -> Floats:
        """Rows by neighbours, the row itself among them. NaN stands where there is none."""
        return np.where(self._is_row, column[self._rows], np.nan)

    def total(self, column: Floats) -> Floats:
        return np.asarray(np.nansum(self.values(column), axis=1))

    def mean(self, column: Floats) -> Floats:
        known = self.total(1.0 - np.isnan(column))
        return np.where(known > 0, self.total(column) / np.maximum(known, 1), np.nan)

    def quantile(self, column: Floats, share: float) -> Floats:
        ranked = np.sort(self.values(column), axis=1)  # NaN sorts last
        ranks = share * np.maximum(np.count_nonzero(~np.isnan(ranked), axis=1) - 1, 0)
        return np.asarray(ranked[np.arange(len(ranked)), np.rint(ranks).astype(np.intp)])

    def spread(self, column: Floats) -> Floats:
        return np.asarray(np.sqrt(np.maximum(self.mean(column**2) - self.mean(column) ** 2, 0)))

    def slope(self, column: Floats, against: Floats) -> Floats:
        """How far one level in dB follows another. Where the other barely moves, the slope shrinks to 0."""
        covariance = self.mean(column * against) - self.mean(column) * self.mean(against)
        return covariance / (self.spread(against) ** 2 + 1)


def each_block_and_channel(grid: list[range], channels: int, kind: Kind) -> tuple[Spans, Evidence]:
    """The spans and places of evidence that has a row for every channel of every block."""
    starts, stops = np.repeat([(block.start, block.stop) for block in grid], channels, axis=0).T
    spans = make_spans(starts, stops, np.tile(np.arange(channels), len(grid)), kind)
    return spans, {
        "_place": np.arange(len(grid), dtype=np.float64).repeat(channels),
        "_places": np.full(len(spans), len(grid)),
    }


def agreement(evidence: Evidence, strengths: Floats, agree: Callable[[Ints, Ints], Flags], reach: int) -> Evidence:
    """How strongly the other places within reach show the same thing as each row. It is NaN where there are none.

    The rows are in order of place. `agree` compares a column of row numbers with a row of them.
    """
    places, count = evidence["_place"].astype(np.intp), int(evidence["_places"][0])
    share, mean, adjacent = np.full((3, len(places)), np.nan)
    for place in np.unique(places) if count > 1 else ():
        first, stop = max(0, place - reach), min(count, place + reach + 1)
        own, near = np.arange(*places.searchsorted([place, place + 1])), np.arange(*places.searchsorted([first, stop]))
        best = np.zeros((stop - first, len(own)))
        np.maximum.at(best, places[near] - first, (agree(own[:, None], near) * strengths[near]).T)
        best[place - first] = 0
        share[own], mean[own] = (best > 0).sum(axis=0) / (len(best) - 1), best.sum(axis=0) / (len(best) - 1)
        adjacent[own] = best[max(0, place - first - 1) : place - first + 2].max(axis=0)
    return {
        "agreeing_share": share,
        "agreeing_strength": mean,
        "adjacent_strength": adjacent,
        "places": evidence["_places"],
    }


def total_near(spans: Spans, weights: Floats, reach_frames: int) -> Floats:
    """For each span, the summed weights of the others in its channel that start within reach."""
    totals = np.zeros(len(spans))
    for channel in np.unique(spans["channel"]):
        own = np.flatnonzero(spans["channel"] == channel)
        own = own[np.argsort(spans["start"][own], kind="stable")]
        starts, sums = spans["start"][own], np.append(0, np.cumsum(weights[own]))
        totals[own] = (
            sums[starts.searchsorted(starts + reach_frames)] - sums[starts.searchsorted(starts - reach_frames)]
        )
    return totals - weights


def rhythm(starts_seconds: Floats, tolerance_seconds: float, longest_seconds: float) -> float:
    """The largest share of events that another follows after one and the same delay. Chance gives little."""
    delays = starts_seconds[:, None] - starts_seconds
    delays = np.sort(delays[(delays > 10 * tolerance_seconds) & (delays < longest_seconds)])
    alike = delays.searchsorted(delays + tolerance_seconds) - np.arange(len(delays))
    return float(max(0, alike.max(initial=0) - 1) / max(1, len(starts_seconds)))
