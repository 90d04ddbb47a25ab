"""Peaks that overflowed an integer, and so wrapped round to the other polarity.

Nothing is lost: each wrapped sample is wrong by a whole number of periods, and the period is twice full scale. If the
file was turned down afterwards, the period shrank with it.
"""

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Floats, Ints, runs

FULL_PERIOD = 2.0
MEAN_MS = 100  # sound has no offset over this long, which shows which samples are the wrapped ones
# Of the period. Unwrapping a square wave or a sawtooth leaves a larger offset, since it takes away their only swing.
LARGEST_OFFSET = 0.15
SIDE_FRAMES = 5
SMOOTHING = 4.0  # the least factor by which unwrapping must lower the energy of the waveform's bends at its leaps
CROWD_FRAMES, MOST_LEAPS = 64, 28  # on each side; a loud, high tone leaps more often than that
LEAST_EXPLAINED = 0.6  # of the leaps. In loud noise and treble, a few look like wraps by chance


def find_wraps(x: Floats, rate: int) -> tuple[Ints, Ints]:
    """Starts and ends of the wrapped peaks in one channel."""
    period, changes = 2 * max(x.max(), -x.min()), np.diff(x, prepend=x[0])
    leaps = np.flatnonzero(np.abs(changes) > period / 2)
    if len(leaps) < 2:
        return leaps[:0], leaps[:0]
    turns, size = -np.cumsum(np.rint(changes / period)), frames_in(MEAN_MS, rate)
    sums = np.cumsum(np.pad(x / period + turns, (size // 2 + 1, (size - 1) // 2), "symmetric"))
    means = (sums[size:] - sums[:-size]) / size
    offsets = np.abs(means - np.rint(means))
    turns -= np.rint(means)
    starts, ends = runs(turns != 0)
    is_whole = np.isin(starts, leaps) & np.isin(ends, leaps)
    starts, ends = starts[is_whole], ends[is_whole]
    near = (np.array([starts, ends])[..., None] + np.arange(-SIDE_FRAMES, SIDE_FRAMES)).clip(0, len(x) - 1)
    before, after = (np.sum(np.diff(each, 2) ** 2, axis=(0, 2)) for each in (x[near], x[near] + period * turns[near]))
    is_wrap = before > SMOOTHING * after
    is_wrap &= np.maximum(offsets[starts], offsets[ends]) < LARGEST_OFFSET
    is_wrap &= leaps.searchsorted(starts + CROWD_FRAMES) - leaps.searchsorted(starts - CROWD_FRAMES) < MOST_LEAPS
    explained = np.sum((leaps.searchsorted(ends, "right") - leaps.searchsorted(starts))[is_wrap])
    is_wrap &= explained >= LEAST_EXPLAINED * len(leaps)
    return starts[is_wrap], ends[is_wrap]


def leap_sizes(x: Floats) -> Floats:
    """The size of each leap, without the sound's own slope. Each is an estimate of the period."""
    changes = np.diff(x)
    at = np.flatnonzero(np.abs(changes[1:-1]) > np.abs(x).max()) + 1
    return np.asarray(np.abs(changes[at] - (changes[at - 1] + changes[at + 1]) / 2))


def period_of(sizes: Floats, peak: float) -> float:
    """The full period, unless the leaps show beyond doubt that the file was turned down or up."""
    middle = float(np.median(sizes))
    doubt = (6 * np.median(np.abs(sizes - middle)) + 0.05) / np.sqrt(len(sizes))
    return FULL_PERIOD if peak <= 1 and abs(middle - FULL_PERIOD) < doubt else max(middle, 2 * peak)


def unwrapped(x: Floats, period: float) -> Floats:
    """The first and last samples are sound ones. If unwrapping does not lead from one to the other, nothing changes."""
    turns = np.cumsum(np.rint(np.diff(x, prepend=x[0]) / period))
    return np.asarray(x - period * turns * (turns[-1] == 0))
