"""Float samples that are valid numbers, but far too large to belong to the recording, as after a flipped bit.

No fixed limit will do, since some programs scale float files like 16, 24 or 32-bit integers. But sound passes through
every octave of magnitude on the way to its peaks, whereas a corrupt value lies far beyond the last that sound fills.
"""

import numpy as np

from restore_cli.dsp.arrays import Ints
from restore_cli.streaming.blocks import blocks
from restore_cli.streaming.source import LARGEST_SAMPLE, Source, block_frames, is_corrupt
from restore_cli.streaming.workers import Workers

OCTAVES = 34  # octave n holds magnitudes from 2^(n-1) up to 2^n, and the first holds all that are under full scale
FILLED_SAMPLES = 16  # an octave with fewer may hold nothing but stray values
HEADROOM_OCTAVES = 3  # a true peak or click may lie 18 dB over all other sound, or over full scale
INTEGER_OCTAVES = (15, 23, 31)  # the full scale of a file that is scaled like integers
LEAST_INTEGER_OCTAVE = 7  # no mix runs 36 dB over full scale, so a louder file is scaled like integers
CELL_FRAMES = 64  # so many random bit patterns all but surely include one that is no number, or beyond any scale


def largest_sound(source: Source, workers: Workers) -> float | None:
    """The magnitude beyond which samples are corrupt, or None if no sample is beyond it."""
    grid = blocks(source, block_frames(source)) if source.is_float else []

    def peak(block: range) -> float:
        samples = source.read(block.start, block.stop)
        return float(max(np.fmax.reduce(samples, None, initial=0), -np.fmin.reduce(samples, None, initial=0)))

    highest = max(workers.map("reading", peak, grid), default=0)
    if highest <= 2**HEADROOM_OCTAVES:
        return None
    counts = np.sum(list(workers.map("reading", lambda block: _octave_counts(source, block), grid)), axis=0)
    top = int(np.cumsum(counts).searchsorted(counts.sum() / 2))  # the median sample is sound
    while top + 1 < OCTAVES and counts[top + 1] >= FILLED_SAMPLES:
        top += 1
    if top >= LEAST_INTEGER_OCTAVE:
        top = next((octave for octave in INTEGER_OCTAVES if octave >= top), top)
    limit = min(2.0 ** (top + HEADROOM_OCTAVES), LARGEST_SAMPLE)
    return limit if highest > limit else None


def _octave_counts(source: Source, block: range) -> Ints:
    """Silence is not counted. Nor are runs of random bits, which would fill every octave evenly."""
    samples = source.read(block.start, block.stop)
    is_spoilt = np.logical_or.reduceat(is_corrupt(samples), np.arange(0, len(block), CELL_FRAMES), axis=1)
    counted = samples[~is_spoilt.repeat(CELL_FRAMES, axis=1)[:, : len(block)] & (samples != 0)]
    return np.bincount(np.frexp(counted)[1].clip(0), minlength=OCTAVES)
