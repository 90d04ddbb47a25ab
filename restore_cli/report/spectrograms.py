"""Spectrograms of a whole recording at the width of a page, in bounded memory."""

from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.dsp.stft import frame_size, power_of, spectra_at
from restore_cli.pipeline.source import block_frames
from restore_cli.pipeline.workers import Workers
from restore_cli.report.subject import Subject

COLUMNS, ROWS = 1400, 260
LOWEST_HZ = 40
MOST_FRAMES = 8  # in a column of music; what was removed is sparse, so all of it is looked at


class Spectrograms(NamedTuple):
    levels_db: Floats  # before, after and removed, by rows by columns; a full-scale sine is 0 dB
    edges_hz: Floats


def spectrograms(subject: Subject, workers: Workers) -> Spectrograms:
    rate, frames = subject.after.rate, max(1, subject.after.frames)
    size = frame_size(float(np.clip(3000 * frames / COLUMNS / rate, 46, 93)), rate)
    per_column = max(1, -(-frames // (COLUMNS * size * 3 // 4)))
    centres = ((np.arange(COLUMNS * per_column) + 0.5) * frames / (COLUMNS * per_column)).astype(int)
    edges_hz = np.geomspace(LOWEST_HZ, rate / 2, ROWS + 1)
    bins = np.minimum(np.rint(edges_hz[:-1] * size / rate).astype(int), size // 2)
    narrow = edges_hz[:-1][np.diff(edges_hz) < rate / size]
    stride = -(-per_column // MOST_FRAMES)

    def banded(signal: Singles, starts: np.ndarray) -> Floats:
        power = power_of(spectra_at(signal, starts, size, 2)).mean(axis=0)
        rows = np.add.reduceat(power, bins, axis=1) / np.diff(bins, append=size // 2 + 1).clip(1)
        below, share = np.divmod(narrow * size / rate, 1)  # rows finer than a bin lie between two
        rows[:, : len(narrow)] = power[:, below.astype(int)] ** (1 - share) * power[:, below.astype(int) + 1] ** share
        return np.asarray(rows)

    def measure(numbers: np.ndarray) -> tuple[np.ndarray, Floats]:
        starts = centres[numbers] - centres[numbers[0]]
        first = int(centres[numbers[0]]) - size // 2
        before, after = subject.read(first, first + int(starts[-1]) + size)
        removed, sampled = (before - after).astype(np.float32), numbers % per_column % stride == 0
        powers = np.zeros((3, len(numbers), ROWS))
        for row, signal in enumerate((before, after)):
            powers[row, sampled] = banded(signal.astype(np.float32), starts[sampled]) / -(-per_column // stride)
        if removed.any():
            powers[2] = banded(removed, starts) / per_column
        return numbers // per_column, powers

    total = np.zeros((3, COLUMNS, ROWS))
    parts = np.array_split(np.arange(len(centres)), -(-len(centres) * size // max(block_frames(subject.before), size)))
    for columns, powers in workers.map("drawing", measure, parts if subject.after.frames else []):
        firsts = np.flatnonzero(np.diff(columns, prepend=-1))
        total[:, columns[firsts]] += np.add.reduceat(powers, firsts, axis=1)
    return Spectrograms(10 * np.log10(total.transpose(0, 2, 1) * 6 / size + 1e-20), edges_hz)
