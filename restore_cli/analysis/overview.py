"""One cheap pass over a recording, which gives coarse spectra of all of it.

The audio is cut into slices of about 46 ms, at any rate. Eight slices make a step, and up to sixteen steps a block.
Less than a step may be left over at the end, and is not measured. Levels are mean squares in dB, with full scale at 0,
averaged over the channels as powers, so that an inverted or dead channel cancels nothing.
"""

import threading
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Flags, Singles
from restore_cli.streaming.blocks import equal_blocks
from restore_cli.streaming.source import Source, read_singles
from restore_cli.streaming.spill import SpillStore
from restore_cli.streaming.workers import Workers

SLICE_SECONDS, SLICES_A_STEP, STEPS_A_BLOCK = 2048 / 44100, 8, 16
# Thirds of an octave, but for the lowest, which a slice could not tell apart.
BAND_EDGES_HZ = np.array([
    20, 55, 100, 150, 200, 270, 350, 450, 570, 720, 900, 1120, 1400,
    1750, 2200, 2800, 3500, 4400, 5600, 7000, 9000, 11200, 14000, 17500, 22050,
])  # fmt: skip
BANDS = len(BAND_EDGES_HZ) - 1
FINE_TOP_HZ = 2500
NOTHING_DB = -200.0  # the level of digital silence, and of a band above the Nyquist frequency
FIRST_BLOCKS = 5  # are measured one at a time, since a reader may need no more
_SAMPLES_AT_ONCE = 2**17  # these and their spectra stay in the processor's cache
_QUICK_SIZES = np.outer(2 ** np.arange(16), [16, 18, 20, 24, 25, 27, 30]).ravel()  # for the FFT


class Block(NamedTuple):
    start_frame: int
    levels_db: Singles  # slices by bands
    swings_db: Singles  # for each slice, half the distance from its lowest sample to its highest, in any channel
    # Steps by bins of `Overview.fine_hz`, from 0 up to FINE_TOP_HZ. It shows partials and the lines of hum. It is made
    # from means of neighbouring samples, so it droops by up to 4 dB at the top, and a loud higher tone has an alias.
    fine_db: Singles

    @property
    def is_silent(self) -> Flags:
        """Whether each slice is digital silence in every channel."""
        return self.swings_db <= NOTHING_DB


class Overview:
    """Blocks are measured when they are first asked for, and then kept, on disk once they are many."""

    def __init__(self, source: Source, workers: Workers) -> None:
        self._source, self._workers = source, workers
        self._store, self._measured, self._lock = SpillStore(), 0, threading.Lock()
        self.rate, self.frames = source.rate, source.frames
        self._thinning = 1 << max(0, (source.rate // (2 * FINE_TOP_HZ)).bit_length() - 1)
        wanted = SLICE_SECONDS * source.rate / self._thinning
        self.slice_frames = self._thinning * int(_QUICK_SIZES[np.abs(_QUICK_SIZES - wanted).argmin()])
        self.step_frames = SLICES_A_STEP * self.slice_frames
        self.fine_hz = source.rate / self.step_frames
        self.steps = source.frames // self.step_frames
        self.block_count = -(-self.steps // STEPS_A_BLOCK)
        # Steps are shared out evenly, so that the last block is not too short to judge.
        in_steps = equal_blocks(self.steps, self.block_count)
        self._grid = [range(each.start * self.step_frames, each.stop * self.step_frames) for each in in_steps]

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[Block]:
        """Those that overlap these frames, in order. To read only the first few costs only their measurement."""
        for index, block in enumerate(self._grid):
            if block.stop > start and (stop is None or block.start < stop):
                self._measure_to(index + 1 if index < FIRST_BLOCKS else self.block_count)
                ((_, arrays),) = self._store.get(block.start, block.stop)
                yield Block(block.start, *arrays)

    def _measure_to(self, count: int) -> None:
        with self._lock:
            due = self._grid[self._measured : count]
            thinned_frames = STEPS_A_BLOCK * self.step_frames // self._thinning
            held_bytes = 24 * max(_SAMPLES_AT_ONCE, self._source.channels * max(self.slice_frames, thinned_frames // 4))
            for arrays, block in zip(self._workers.map("looking it over", self._measure, due, held_bytes), due):
                self._store.put(block.start, block.stop, *arrays)
                self._measured += 1

    def _measure(self, block: range) -> tuple[Singles, Singles, Singles]:
        channels, size = self._source.channels, self.slice_frames
        count, at_once = len(block) // size, max(1, _SAMPLES_AT_ONCE // (channels * size))
        shares, mean = _band_shares(size, self.rate), np.full(self._thinning, 1 / self._thinning, np.float32)
        levels, swings = np.empty((count, BANDS), np.float32), np.empty(count, np.float32)
        thinned = np.empty((channels, count, size // self._thinning), np.float32)
        for first in range(0, count, at_once):
            part, start = slice(first, first + at_once), block.start + first * size
            slices = read_singles(self._source, start, min(start + at_once * size, block.stop))
            slices = slices.reshape(channels, -1, size)
            swings[part] = (slices.max(axis=2) - slices.min(axis=2)).max(axis=0) / 2
            thinned[:, part] = (slices.reshape(-1, self._thinning) @ mean).reshape(channels, -1, thinned.shape[2])
            levels[part] = _powers(slices, len(shares)) @ shares
        levels[swings == 0] = 0  # a steady offset leaves rounding errors
        steps = thinned.reshape(channels, count // SLICES_A_STEP, -1)
        bins = int(min(FINE_TOP_HZ, self.rate / 2) / self.fine_hz)
        fine = sum(_powers(each[None], bins) for each in steps) / channels
        return _decibels(levels), _decibels(swings**2), _decibels(np.asarray(fine))


def _powers(slices: Singles, bins: int) -> Singles:
    """Slices by bins, from channels by slices by frames, which it overwrites. A slice's bins sum to its mean square."""
    slices *= _window(slices.shape[2])
    # Unless numpy has a factor to apply, it transforms singles as doubles, in several times as long.
    spectra = np.fft.rfft(slices, norm="forward")[..., :bins]
    spectra[..., 1] += spectra[..., 0] / 2  # under a Hann window, an offset reaches these two bins only
    spectra[..., 0] = 0
    powers = np.abs(spectra)
    powers *= powers
    return np.asarray(powers.mean(axis=0))


@cache
def _window(size: int) -> Singles:
    hann = np.sin(np.pi * np.arange(size) / size) ** 2
    return np.asarray(hann * np.sqrt(2 / np.mean(hann**2)), np.float32)


@cache
def _band_shares(size: int, rate: int) -> Singles:
    """Bins by bands: how much of each bin lies in each band."""
    edges = np.minimum(BAND_EDGES_HZ, rate / 2) * size / rate
    bins = np.arange(int(edges[-1] + 0.5) + 1)[:, None]
    return np.asarray(np.diff(np.clip(edges - bins + 0.5, 0, 1)), np.float32)


def _decibels(powers: Singles) -> Singles:
    return np.asarray(np.maximum(10 * np.log10(powers + 1e-30), NOTHING_DB), np.float32)
