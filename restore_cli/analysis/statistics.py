"""One pass over all the samples, for what the file itself may have wrong."""

from functools import partial, reduce
from operator import add
from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.jit import kernel
from restore_cli.dsp.stft import frame_size, power_of, spectra_at
from restore_cli.streaming.blocks import blocks
from restore_cli.streaming.source import Source, block_frames, read_sound
from restore_cli.streaming.workers import Workers

FRAME_MS = 46
LOWEST_SOUND_HZ = 60  # below lie offset and rumble
FINEST_BITS = 32
SILENCE = 1e-20
SILENT_DBFS = -85  # dither and a converter's noise lie under this


class Sums(NamedTuple):
    """Over some blocks. Spectra are scaled so that white noise has its power in every bin."""

    values: Floats  # for each channel
    products: Floats  # channels by channels
    bits: Floats  # how many blocks need each number of bits
    spectra: Floats  # channels by bins
    log_spectrum: Floats  # of the channels together
    frames: int  # that are not digital silence


class Statistics(NamedTuple):
    offsets: Floats
    covariances: Floats
    bits: int  # that the samples need; more than `FINEST_BITS` if no integers would hold them
    hertz: Floats  # of the bins
    spectra: Floats
    typical_db: Floats  # the mean of each bin's level, in which a burst counts for little

    @property
    def is_silent(self) -> bool:
        return bool(self.covariances.diagonal().max() < 10 ** (SILENT_DBFS / 10))

    @property
    def powers(self) -> Floats:
        """Of each channel's sound, while there is any."""
        return np.asarray((self.spectra * (self.hertz >= LOWEST_SOUND_HZ)).mean(axis=1))


def gather(source: Source, workers: Workers) -> Statistics:
    size = frame_size(FRAME_MS, source.rate)
    grid = blocks(source, max(1, block_frames(source) // size) * size)
    parts = workers.map("reading", partial(_sums, source, size), grid)
    sums = reduce(lambda total, part: Sums._make(map(add, total, part)), parts)
    offsets, frames = sums.values / source.frames, max(sums.frames, 1)
    return Statistics(
        offsets,
        sums.products / source.frames - np.outer(offsets, offsets),
        int(np.flatnonzero(sums.bits)[-1]),
        np.linspace(0, source.rate / 2, size // 2 + 1),
        sums.spectra / frames,
        sums.log_spectrum / frames * 10 / np.log(10),
    )


def _sums(source: Source, size: int, block: range) -> Sums:
    samples = read_sound(source, block.start, block.stop)
    starts = np.arange(0, max(1, len(block) - size + 1), size)
    spectra = spectra_at(samples.astype(np.float32), starts, size, 2)
    powers = power_of(spectra)
    together = powers.mean(axis=0)
    sounding = together[together.max(axis=1) > SILENCE]
    return Sums(
        samples.sum(axis=1),
        samples @ samples.T,
        np.eye(FINEST_BITS + 2)[_bits_needed(samples.ravel())],
        powers.sum(axis=1).astype(np.float64),
        np.log(sounding + np.float32(SILENCE)).sum(axis=0).astype(np.float64),
        len(sounding),
    )


@kernel
def _bits_needed(x: Floats) -> int:
    used, is_whole = 0, True
    for value in x:
        scaled = value * 2.0 ** (FINEST_BITS - 1) if abs(value) <= 1 else 0.5  # no integer passes full scale
        used, is_whole = used | int(scaled), is_whole & (int(scaled) == scaled)
    bits = FINEST_BITS
    while bits and not used & 1:
        used, bits = used >> 1, bits - 1
    return bits if is_whole else FINEST_BITS + 1
