"""Waveforms of any stretch: read from the audio if it is short, or else from a summary made in the background."""

import threading
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from restore_cli.basics.errors import RestoreError
from restore_cli.dsp.arrays import Floats, Ints
from restore_cli.report.pair import Pair
from restore_cli.report.waveforms import column_starts, extremes

MOST_BINS = 2**19  # of all channels: 13 MB
SAMPLES_AT_ONCE = 2**19
LONGEST_READ_SAMPLES = 2**22  # the summary serves for more, if it has a bin for every other column


class Outline:
    """Arrays are lowest and highest, by before, after and removed, by channels, by columns."""

    def __init__(self, pair: Pair) -> None:
        self._bin_frames = max(256, -(-pair.frames * pair.channels // MOST_BINS))
        self._bins = np.zeros((2, 3, pair.channels, -(-pair.frames // self._bin_frames)), np.float32)
        self.is_whole = False
        threading.Thread(target=self._summarise, args=[pair], daemon=True).start()

    def serves(self, stretch: range, columns: int) -> bool:
        is_long = len(stretch) * self._bins.shape[2] > LONGEST_READ_SAMPLES
        return is_long and 2 * len(stretch) > columns * self._bin_frames

    def summary(self, stretch: range, columns: int) -> tuple[Ints, Floats]:
        """Each column's first frame, and the extremes. What is not yet read is flat."""
        first = stretch.start // self._bin_frames
        lows, highs = self._bins[..., first : -(-stretch.stop // self._bin_frames)]
        starts = column_starts(lows.shape[-1], columns)
        return (first + starts) * self._bin_frames, np.array([extremes(lows, starts)[0], extremes(highs, starts)[1]])

    def _summarise(self, pair: Pair) -> None:
        with suppress(ValueError, OSError, RestoreError):  # the files were closed, or have changed
            for bins, part in _in_parts(pair, np.append(np.arange(0, pair.frames, self._bin_frames), pair.frames)):
                self._bins[..., bins] = part
        self.is_whole = True


def read_outline(pair: Pair, stretch: range, columns: int) -> tuple[Ints, Floats]:
    """As `Outline.summary`."""
    starts = stretch.start + column_starts(len(stretch), columns)
    return starts, np.concatenate([part for _, part in _in_parts(pair, np.append(starts, stretch.stop))], axis=-1)


def _in_parts(pair: Pair, edges: Ints) -> Iterator[tuple[slice, Floats]]:
    """The extremes between the edges, some columns at a time."""
    step = max(1, SAMPLES_AT_ONCE // pair.channels // int(edges[1] - edges[0]))
    for first in range(0, len(edges) - 1, step):
        own = edges[first : first + step + 1]
        before, after = pair.read(int(own[0]), int(own[-1]))
        parts = [extremes(each, own[:-1] - own[0]) for each in (before, after, before - after)]
        yield slice(first, first + step), np.stack(parts, axis=1)
