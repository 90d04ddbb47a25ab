"""Stale and repeated buffers: brief stretches that are exact copies of recent samples.

A microphone never gives the same samples twice, but a sequencer does. Its copies are whole sounds, and there are many.
A buffer is cut from the middle of a sound, breaks into the middle of another, and has little company.
"""

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Floats, Ints
from restore_cli.dsp.jit import kernel
from restore_cli.engines.windows.plan import LONGEST_GAP_MS

OLDEST_MS = 500
SHORTEST_FRAMES, LEAST_VALUES = 32, 12  # chance does not repeat so many samples, of so many different values
TABLE_BITS = 17
AROUND_MS, LARGEST_SHARE = 600, 0.2  # of the sound this near that may be copies too
SIDE_MS, LEVEL_RATIO = 10, 3.0  # the most that the original's level may change where the copy of it begins or ends
EDGE_FRAMES = 6
EDGE_RATIO = 2.0  # of the bends at the original's ends to the largest beside them; more is a sound's own start or end
# Just outside a copy, the sound must differ from the original by this share of its level, and by this many steps.
# A steady tone, or a sound from under which another has died away, drifts into a match instead.
LEAST_DIFFERENCE, LEAST_STEPS = 0.05, 4


def find_stale_buffers(x: Floats, rate: int) -> tuple[Ints, Ints]:
    """Starts and ends, in one channel."""
    starts, ends, ages = _copies(x, frames_in(OLDEST_MS, rate)).T
    side, around = max(frames_in(SIDE_MS, rate), 8 * EDGE_FRAMES), frames_in(AROUND_MS, rate)
    is_stale = (ends - starts <= frames_in(LONGEST_GAP_MS, rate)) & (starts - ages >= side) & (ends + side <= len(x))
    if not is_stale.any():
        return starts[:0], ends[:0]
    is_sound = np.diff(x, prepend=x[0]) != 0
    sounding = np.append(0, np.cumsum(is_sound))
    own = sounding[ends] - sounding[starts]
    copied = np.append(0, np.cumsum(own))
    others = copied[starts.searchsorted(ends + around)] - copied[ends.searchsorted(starts - around)] - own
    is_stale &= others < LARGEST_SHARE * (
        sounding[np.minimum(ends + around, len(x))] - sounding[(starts - around).clip(0)]
    )
    for index in np.flatnonzero(is_stale):
        is_stale[index] = _is_cut_from_sound(x, int(starts[index]), int(ends[index]), int(ages[index]), side)
    return starts[is_stale], ends[is_stale]


def _is_cut_from_sound(x: Floats, start: int, end: int, age: int, side: int) -> bool:
    if len(np.unique(x[start:end])) < LEAST_VALUES:
        return False
    # A large step between the values here, since companded audio has large steps where it is loud.
    step = np.quantile(np.diff(np.unique(x[start - side : end + side])), 0.9)
    for edge, outwards in ((start, -1), (end, 1)):
        copy, original = (x[at - side : at + side][::outwards] for at in (edge, edge - age))
        difference = np.abs(copy - original)[side : side + EDGE_FRAMES].mean()
        if difference < max(LEAST_DIFFERENCE * np.diff(copy).std(), LEAST_STEPS * step):
            return False
        inside, outside = np.diff(copy[:side]).std(), np.diff(copy[side:]).std()
        if max(inside, outside) > LEVEL_RATIO**2 * min(inside, outside):
            return False
    original = x[start - age - side : start - age + min(side, age)]
    bends = np.abs(np.diff(original, 2))
    is_onset = original[side:].std() > LEVEL_RATIO * original[:side].std() and (
        np.diff(original[side:]).std() > LEVEL_RATIO * np.diff(original[:side]).std()
    )
    return not is_onset and bool(bends[side - 2 : side + 2].max() <= EDGE_RATIO * bends[: side - 2].max())


@kernel
def _copies(x: Floats, oldest: int) -> Ints:
    """Rows of start, end and age. A table holds the last place of each hash of eight samples."""
    found, count = np.empty((len(x) // SHORTEST_FRAMES + 1, 3), np.int64), 0
    places, digest, reached = np.zeros(2**TABLE_BITS, np.int32), np.uint64(0), 1
    for t in range(1, len(x)):
        digest = (digest << np.uint64(8)) + np.uint64(np.int64(x[t] * 2.0**28)) * np.uint64(0x9E3779B97F4A7C15)
        slot = digest >> np.uint64(64 - TABLE_BITS)
        age, places[slot] = t - places[slot], t
        if t >= reached and age <= oldest and x[t] == x[t - age] and x[t] != x[t - 1]:
            start, end = t, t + 1
            while start > max(age, reached) and x[start - 1] == x[start - 1 - age]:
                start -= 1
            while end < len(x) and x[end] == x[end - age]:
                end += 1
            if end - start >= SHORTEST_FRAMES:
                found[count, 0], found[count, 1], found[count, 2], count, reached = start, end, age, count + 1, end
    return found[:count]
