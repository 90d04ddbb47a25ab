"""Telling a lull in crackle from a dip. Clicks raise the level on both sides of a lull, but not the median sample."""

import numpy as np

from restore_cli.dsp.arrays import Flags, Floats, Ints
from restore_cli.dsp.resample import resample

RATE = 24_000  # above its band, a copy may hold nothing but its own noise
CHUNKS_PER_SECOND = 125
SPIKE_RATIO = 7  # of a chunk's peak to its median; hiss seldom reaches it
LEAST_SPIKY_SHARE = 0.05  # of the quieter chunks
AROUND_CHUNKS = 30
DEEPEST_LULL_DB = 10


def is_lull(x: Floats, rate: int, starts: Ints, ends: Ints) -> Flags:
    """Whether each span, in frames, lies in crackle and is no deeper than the noise of a groove falls by itself."""
    treble, size = np.abs(np.diff(resample(x.astype(np.float32), rate, RATE), 3)), RATE // CHUNKS_PER_SECOND
    chunks = treble[: len(treble) // size * size].reshape(-1, size)
    levels = np.median(chunks, axis=1)
    is_quiet = levels <= np.quantile(levels, 0.75)  # a loud voice or trumpet has spikes of its own
    if np.mean((chunks.max(axis=1) > SPIKE_RATIO * levels)[is_quiet]) < LEAST_SPIKY_SHARE:
        return np.zeros(len(starts), bool)

    def is_shallow(first: int, stop: int) -> bool:
        around = np.append(levels[max(0, first - AROUND_CHUNKS) : first], levels[stop : stop + AROUND_CHUNKS])
        return bool(np.quantile(around, 0.25) < 10 ** (DEEPEST_LULL_DB / 20) * levels[first:stop].min())

    return np.array([*map(is_shallow, starts * CHUNKS_PER_SECOND // rate, ends * CHUNKS_PER_SECOND // rate + 1)])
