"""Waveforms for drawing. A short stretch is read from the audio, and a long one from a summary of the whole file."""

import threading
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from restore_cli.basics.errors import RestoreError
from restore_cli.dsp.arrays import Floats, Ints
from restore_cli.report.pair import AudioPair
from restore_cli.report.waveforms import column_starts, extremes

MOST_BINS = 2**19  # in the summary, over all channels: 13 MB
SAMPLES_AT_ONCE = 2**19
LONGEST_READ_SAMPLES = 2**22  # a longer stretch is drawn from the summary, if that has a bin for every two columns


class WaveformSummary:
    """The lowest and highest sample in each bin of frames, computed in the background.

    Arrays have the shape (lowest and highest, before and after and removed, channels, bins or columns).
    """

    def __init__(self, pair: AudioPair) -> None:
        self._bin_frames = max(256, -(-pair.frames * pair.channels // MOST_BINS))
        self._bins = np.zeros((2, 3, pair.channels, -(-pair.frames // self._bin_frames)), np.float32)
        self.is_complete = False
        threading.Thread(target=self._summarise, args=[pair], daemon=True).start()

    def can_draw(self, stretch: range, columns: int) -> bool:
        is_long = len(stretch) * self._bins.shape[2] > LONGEST_READ_SAMPLES
        return is_long and 2 * len(stretch) > columns * self._bin_frames

    def summary(self, stretch: range, columns: int) -> tuple[Ints, Floats]:
        """Each pixel column's first frame, and its extremes. They are zero where the audio has not been read yet."""
        first = stretch.start // self._bin_frames
        lows, highs = self._bins[..., first : -(-stretch.stop // self._bin_frames)]
        starts = column_starts(lows.shape[-1], columns)
        return (first + starts) * self._bin_frames, np.array([extremes(lows, starts)[0], extremes(highs, starts)[1]])

    def _summarise(self, pair: AudioPair) -> None:
        with suppress(ValueError, OSError, RestoreError):  # the files were closed, or have changed
            for bins, part in _in_parts(pair, np.append(np.arange(0, pair.frames, self._bin_frames), pair.frames)):
                self._bins[..., bins] = part
        self.is_complete = True


def read_extremes(pair: AudioPair, stretch: range, columns: int) -> tuple[Ints, Floats]:
    """The same result as `WaveformSummary.summary`, read exactly from the audio."""
    starts = stretch.start + column_starts(len(stretch), columns)
    return starts, np.concatenate([part for _, part in _in_parts(pair, np.append(starts, stretch.stop))], axis=-1)


def _in_parts(pair: AudioPair, edges: Ints) -> Iterator[tuple[slice, Floats]]:
    """The extremes between successive frames in `edges`, a few columns at a time to bound memory."""
    step = max(1, SAMPLES_AT_ONCE // pair.channels // int(edges[1] - edges[0]))
    for first in range(0, len(edges) - 1, step):
        part_edges = edges[first : first + step + 1]
        before, after = pair.read(int(part_edges[0]), int(part_edges[-1]))
        parts = [extremes(each, part_edges[:-1] - part_edges[0]) for each in (before, after, before - after)]
        yield slice(first, first + step), np.stack(parts, axis=1)
