"""Telling a lull in crackle from a dropout.

Clicks raise the mean level on both sides of a lull, but not the median sample, which is what is compared here.
"""

import numpy as np

from restore_cli.dsp.arrays import Flags, Floats, Ints
from restore_cli.dsp.resample import resample

RATE = 24_000  # Hz; above 12 kHz, a copy may hold nothing but its own noise
CHUNKS_PER_SECOND = 125
SPIKE_RATIO = 7  # of a chunk's peak to its median; hiss seldom reaches it
LEAST_SPIKY_SHARE = 0.05  # of the quieter chunks that must hold a spike, for the audio to count as crackling
AROUND_CHUNKS = 30  # on each side of a span, which give the level around it
DEEPEST_LULL_DB = 10  # a groove's noise can fall this far by itself; a deeper dip is no lull


def is_lull(x: Floats, rate: int, starts: Ints, ends: Ints) -> Flags:
    """Whether each span, given in frames, lies in crackle and is shallow enough to be only a lull in it."""
    treble, size = np.abs(np.diff(resample(x.astype(np.float32), rate, RATE), 3)), RATE // CHUNKS_PER_SECOND
    chunks = np.sort(treble[: len(treble) // size * size].reshape(-1, size))  # far quicker than numpy's median
    levels = (chunks[:, size // 2 - 1] + chunks[:, size // 2]) / 2
    is_quiet = levels <= np.quantile(levels, 0.75)  # a loud voice or trumpet has spikes of its own
    if np.mean((chunks[:, -1] > SPIKE_RATIO * levels)[is_quiet]) < LEAST_SPIKY_SHARE:
        return np.zeros(len(starts), bool)

    def is_shallow(first: int, stop: int) -> bool:
        around = np.append(levels[max(0, first - AROUND_CHUNKS) : first], levels[stop : stop + AROUND_CHUNKS])
        return bool(np.quantile(around, 0.25) < 10 ** (DEEPEST_LULL_DB / 20) * levels[first:stop].min())

    return np.array([*map(is_shallow, starts * CHUNKS_PER_SECOND // rate, ends * CHUNKS_PER_SECOND // rate + 1)])
