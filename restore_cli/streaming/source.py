"""Audio as the pipeline sees it: anything that hands out frames on request."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from restore_cli.damage.entries import Shape
from restore_cli.dsp.arrays import Flags, Floats, Real, Singles, expand, runs

# Float files are sometimes scaled as 32-bit integers. Anything larger is a corrupt sample.
LARGEST_SAMPLE = 2.0**32
SHORTEST_SILENCE_FRAMES = 32
FADE_FRAMES = 64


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
        self.audio, self.rate = audio, rate
        self.frames, self.channels = audio.shape

    def read(self, start: int, stop: int) -> Floats:
        return np.array(self.audio[start:stop].T, np.float64, order="C")


def shape_of(source: Source) -> Shape:
    return Shape(source.rate, source.channels, source.frames)


def is_corrupt(samples: Floats) -> Flags:
    return ~((samples <= LARGEST_SAMPLE) & (samples >= -LARGEST_SAMPLE))


def read_sound(source: Source, start: int, stop: int) -> Floats:
    """Samples that are safe to compute with: corrupt ones are zero, and the ends are mirrored."""
    samples = source.read(max(start, 0), min(stop, source.frames))
    if source.is_float:
        samples[is_corrupt(samples)] = 0
    return _mirrored(samples, max(0, -start), max(0, stop - source.frames))


def read_singles(source: Source, start: int, stop: int, channels: slice = slice(None)) -> Singles:
    """As `read_sound`, in single precision and of some channels. It reads in pieces, to save memory."""
    first, last, step = max(start, 0), min(stop, source.frames), block_frames(source)
    samples = np.empty((len(range(source.channels)[channels]), last - first), np.float32)
    for at in range(first, last, step):
        samples[:, at - first :][:, :step] = read_sound(source, at, min(at + step, last))[channels]
    return _mirrored(samples, first - start, stop - last)


def _mirrored(samples: NDArray[Real], lead: int, trail: int) -> NDArray[Real]:
    return np.pad(samples, ((0, 0), (lead, trail)), "reflect") if lead or trail else samples


def read_faded(source: Source, start: int, stop: int) -> Floats:
    """For a filter's margins. Beyond each end the sound dies away, so that the filter meets neither step nor echo."""
    first, last = max(start, -FADE_FRAMES), min(stop, source.frames + FADE_FRAMES)
    samples = read_sound(source, first, last)
    if start >= 0 and stop <= source.frames:
        return samples
    beyond = np.maximum(-np.arange(first, last), np.arange(first, last) - source.frames + 1).clip(min=0)
    return np.pad(samples * np.cos(np.pi / 2 * beyond / FADE_FRAMES) ** 2, ((0, 0), (first - start, stop - last)))


def block_frames(source: Source) -> int:
    """A block length for passes that only copy or scan."""
    return 2**19 // source.channels


def spare_silence(correction: Singles, samples: Floats | Singles) -> Singles:
    """Zero the correction wherever the samples are digital silence, which has no hum or hiss to cancel."""
    for x, row in zip(samples, correction):
        starts, ends = runs(x == 0)
        is_long = ends - starts >= SHORTEST_SILENCE_FRAMES
        row[expand(starts[is_long], ends[is_long])] = 0
    return correction


class ChannelSubset:
    """Some channels of a source, as a source."""

    def __init__(self, whole: Source, indices: list[int]) -> None:
        self.rate, self.channels, self.frames, self.is_float = whole.rate, len(indices), whole.frames, whole.is_float
        self.whole, self.indices = whole, indices

    def read(self, start: int, stop: int) -> Floats:
        """In pieces, since the caller has sized its blocks for fewer channels."""
        samples, step = np.empty((self.channels, max(0, stop - start))), block_frames(self.whole)
        for at in range(start, stop, step):
            samples[:, at - start :][:, :step] = self.whole.read(at, min(at + step, stop))[self.indices]
        return samples
