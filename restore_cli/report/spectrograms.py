"""Spectrograms of any stretch at the width of a page, in bounded memory."""

from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Floats, Ints, Singles
from restore_cli.dsp.stft import frame_size, power_of, spectra_at
from restore_cli.report.pair import AudioPair
from restore_cli.streaming.workers import Workers

COLUMNS, ROWS = 1400, 260
LOWEST_HZ = 40
RANGE_DB = 80
# Windows averaged in a column of the before and after pictures. The removed signal is sparse, so it gets every window.
MOST_FRAMES = 8
SHORTEST_MS, USUAL_MS, LONGEST_MS = 3, 46, 93  # window lengths
WINDOWS_ACROSS = 90  # the fewest window lengths in a view, so that a close view resolves time
SAMPLES_AT_ONCE = 2**19


class Spectrograms(NamedTuple):
    levels_db: Floats  # shaped (before and after and removed, rows, columns); a full-scale sine is 0 dB
    edges_hz: Floats

    @property
    def scale_db(self) -> tuple[float, float]:
        """The ends of the one scale that all three are drawn on."""
        top = 5 * float(np.ceil(np.quantile(self.levels_db[0], 0.9995) / 5))
        return top - RANGE_DB, top


def spectrograms(
    pair: AudioPair, stretch: range, workers: Workers, columns: int = COLUMNS, is_quick: bool = False
) -> Spectrograms:
    """With `is_quick`, each column has only one window, so the cost does not grow with the length of the stretch."""
    rate, frames = pair.rate, max(1, len(stretch))
    size = _window_frames(1000 * frames / rate, columns, rate, USUAL_MS if is_quick else LONGEST_MS)
    per_column = 1 if is_quick else max(1, -(-frames // (columns * size * 3 // 4)))
    count = columns * per_column
    firsts = stretch.start + ((np.arange(count) + 0.5) * frames / count).astype(int) - size // 2
    edges_hz = np.geomspace(LOWEST_HZ, rate / 2, ROWS + 1)
    bins = np.minimum(np.rint(edges_hz[:-1] * size / rate).astype(int), size // 2)
    narrow = edges_hz[:-1][np.diff(edges_hz) < rate / size]
    stride = -(-per_column // MOST_FRAMES)

    def banded(signal: Singles, starts: np.ndarray) -> Floats:
        power = power_of(spectra_at(signal, starts, size, 2)).mean(axis=0)
        rows = np.add.reduceat(power, bins, axis=1) / np.diff(bins, append=size // 2 + 1).clip(1)
        below, share = np.divmod(narrow * size / rate, 1)  # rows narrower than a bin are interpolated
        above = np.minimum(below.astype(int) + 1, size // 2)
        rows[:, : len(narrow)] = power[:, below.astype(int)] ** (1 - share) * power[:, above] ** share
        return np.asarray(rows)

    def measure(numbers: np.ndarray) -> tuple[np.ndarray, Floats]:
        before, after, starts = _windows(pair, firsts[numbers], size)
        removed, sampled = (before - after).astype(np.float32), numbers % per_column % stride == 0
        powers = np.zeros((3, len(numbers), ROWS))
        for row, signal in enumerate((before, after)):
            powers[row, sampled] = banded(signal.astype(np.float32), starts[sampled]) / -(-per_column // stride)
        if removed.any():
            powers[2] = banded(removed, starts) / per_column
        return numbers // per_column, powers

    total = np.zeros((3, columns, ROWS))
    parts = np.array_split(np.arange(count), -(-count * size // max(SAMPLES_AT_ONCE // pair.channels, size)))
    for owners, powers in workers.map("drawing", measure, parts if stretch else []):
        borders = np.flatnonzero(np.diff(owners, prepend=-1))
        total[:, owners[borders]] += np.add.reduceat(powers, borders, axis=1)
    return Spectrograms(10 * np.log10(total.transpose(0, 2, 1) * 6 / size + 1e-20), edges_hz)


def _window_frames(stretch_ms: float, columns: int, rate: int, longest_ms: float) -> int:
    wanted_ms = min(max(3 * stretch_ms / columns, USUAL_MS), stretch_ms / WINDOWS_ACROSS)
    return frame_size(float(np.clip(wanted_ms, SHORTEST_MS, longest_ms)), rate)


def _windows(pair: AudioPair, firsts: Ints, size: int) -> tuple[Floats, Floats, Ints]:
    """The audio before and after that covers these windows, and each window's start in it.

    Windows that lie far apart are read one by one, to skip the audio between them.
    """
    first, last = int(firsts[0]), int(firsts[-1]) + size
    if last - first <= 2 * size * len(firsts):
        return *pair.read(first, last), firsts - first
    before, after = map(np.hstack, zip(*(pair.read(at, at + size) for at in firsts.tolist())))
    return before, after, np.arange(len(firsts)) * size
