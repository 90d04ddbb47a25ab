"""A ceiling is a level at which positive peaks were clipped. For the negative peaks, negate the signal."""

from typing import NamedTuple

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Flags, Floats, expand, runs
from restore_cli.dsp.jit import kernel

CELL_MS = 20  # a "cell": the step at which a ceiling's extent in time is decided
# A cell whose peak reaches the ceiling scores 1. These are the penalties for a cell that passes it, as a click may, and
# for each start or end of a stretch.
BEYOND_COST, CHANGE_COST = 2.0, 2.5
RAIL_SHARE = 0.06  # of the distance between the two extreme levels, within which a sample is "at a rail"
# The signal is made of steps if the three fullest of 14 bins below the ceiling hold over this share of the samples
# there.
MOST_ON_STEPS = 0.7


class Ceiling(NamedTuple):
    """A clipped peak is a run of samples above `edge` whose top lies between `low` and `high`."""

    edge: float
    low: float
    high: float

    def clipped(self, x: Floats) -> Flags:
        flags = np.zeros(len(x), bool)
        starts, ends = runs((x >= self.edge) & (x <= self.high))
        if len(starts):
            lengths = ends - starts
            is_peak = np.maximum.reduceat(x[expand(starts, ends)], np.cumsum(lengths) - lengths) >= self.low
            flags[expand(starts[is_peak], ends[is_peak])] = True
        return flags

    def stretches(self, tops: Floats, rate: int) -> list[slice]:
        """The stretches where peaks reach the ceiling and, but for stray clicks, no higher.

        `tops` is from `cell_tops`.
        """
        starts, ends = runs(_best_runs(np.where(tops > self.high, -BEYOND_COST, (tops >= self.low) + 1e-3)))
        cell = frames_in(CELL_MS, rate)
        return [slice(start * cell, end * cell) for start, end in zip(starts.tolist(), ends.tolist())]


class CeilingSpan(NamedTuple):
    """A ceiling, and the frames over which it holds."""

    ceiling: Ceiling
    frames: slice
    tilt: float = 0.0  # the sag that `untilted` must undo for the ceiling to be level


def cell_tops(x: Floats, rate: int) -> Floats:
    return np.maximum.reduceat(x, np.arange(0, len(x), frames_in(CELL_MS, rate)))


def is_made_of_levels(x: Floats, rate: int, ceiling: Ceiling, most_at_rails: float) -> bool:
    """Whether the signal jumps between a few fixed levels, as a square wave, timecode or chiptune does.

    Clipped sound passes through all the values between its peaks.
    """
    cell = min(len(x), frames_in(CELL_MS, rate))
    cells = x[: len(x) // cell * cell].reshape(-1, cell)
    cells = cells[cells.max(axis=1) >= ceiling.low]
    if not len(cells):
        return False
    cells = cells[:: -(-len(cells) // 32)]
    bottom, top = np.quantile(cells, (0.15, 0.85))
    near = RAIL_SHARE * (ceiling.low - bottom)
    at_rails = (np.abs(cells - max(top, ceiling.low)) <= near) | (np.abs(cells - bottom) <= near)
    counts = np.sort(np.histogram(cells, 14, (0.2 * ceiling.low, 0.85 * ceiling.low))[0])
    return bool(at_rails.mean() > most_at_rails or counts[-3:].sum() > MOST_ON_STEPS * counts.sum())


@kernel
def _best_runs(scores: Floats) -> Flags:
    """The cells whose scores give the greatest sum, less `CHANGE_COST` for each start and end (a Viterbi search)."""
    leads, lead = np.empty(len(scores)), 0.0
    for index, score in enumerate(scores):
        lead = leads[index] = min(max(lead, -CHANGE_COST), CHANGE_COST) + score
    chosen, state = np.empty(len(scores), np.bool_), lead > 0
    for index in range(len(scores) - 1, -1, -1):
        state = chosen[index] = leads[index] > (-CHANGE_COST if state else CHANGE_COST)
    return chosen
