"""Audio as the pipeline sees it: anything that hands out frames on request."""

from typing import Protocol

import numpy as np

from restore_cli.arrays import Flags, Floats
from restore_cli.damage.entries import Shape

# Float files are sometimes scaled as 32-bit integers. Anything larger is a corrupt sample.
LARGEST_SAMPLE = 2.0**32


class Source(Protocol):
    @property
    def rate(self) -> int: ...
    @property
    def channels(self) -> int: ...
    @property
    def frames(self) -> int: ...
    @property
    def is_float(self) -> bool: ...

    def read(self, start: int, stop: int) -> Floats:
        """A new array of channels by frames. Both ends lie within the audio."""


class ArraySource:
    is_float = True

    def __init__(self, audio: np.ndarray, rate: int) -> None:
        """`audio` is frames by channels."""
        self._audio, self.rate = audio, rate
        self.frames, self.channels = audio.shape

    def read(self, start: int, stop: int) -> Floats:
        return np.array(self._audio[start:stop].T, np.float64, order="C")


def shape_of(source: Source) -> Shape:
    return Shape(source.rate, source.channels, source.frames)


def is_corrupt(samples: Floats) -> Flags:
    return ~(np.abs(samples) <= LARGEST_SAMPLE)


def read_sound(source: Source, start: int, stop: int) -> Floats:
    """Samples that are safe to compute with: corrupt ones are zero, and the ends are mirrored."""
    samples = source.read(max(start, 0), min(stop, source.frames))
    if source.is_float:
        samples[is_corrupt(samples)] = 0
    if start < 0 or stop > source.frames:
        return np.pad(samples, ((0, 0), (max(0, -start), max(0, stop - source.frames))), "reflect")
    return samples


def blocks(source: Source, frames: int) -> list[range]:
    """A fixed grid, so that results do not depend on how the work is shared out."""
    return [range(start, min(start + frames, source.frames)) for start in range(0, source.frames, frames)]


def block_frames(source: Source) -> int:
    """A block length for passes that only copy or scan."""
    return 2**19 // source.channels
