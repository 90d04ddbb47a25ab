"""An even spread of excerpts, end to end, for damage that is the machine's and so lasts through a recording."""

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.source import Source

EXCERPT_SECONDS, EVERY_SECONDS = 48, 150  # long, since a wobble's phase jumps at each joint


class _Spliced:
    def __init__(self, whole: Source, count: int) -> None:
        self._whole, self._length = whole, EXCERPT_SECONDS * whole.rate
        self._starts = [whole.frames * (2 * index + 1) // (2 * count) - self._length // 2 for index in range(count)]
        self.rate, self.channels, self.is_float = whole.rate, whole.channels, whole.is_float
        self.frames = count * self._length

    def read(self, start: int, stop: int) -> Floats:
        parts = [np.empty((self.channels, 0))]
        while start < stop:
            index, offset = divmod(start, self._length)
            first, count = self._starts[index] + offset, min(stop - start, self._length - offset)
            parts.append(self._whole.read(first, first + count))
            start += count
        return np.hstack(parts)


def excerpts_of(source: Source) -> Source:
    """A short recording is taken whole."""
    count = round(source.frames / source.rate / EVERY_SECONDS)
    return _Spliced(source, count) if count > 1 else source
