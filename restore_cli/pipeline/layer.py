"""One stage's changes laid over the audio that it worked on. The result is a source for the next."""

from typing import NamedTuple

import numpy as np

from restore_cli.basics.declarations import Kind
from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import paint
from restore_cli.dsp.arrays import Flags, Floats, Ints, Singles
from restore_cli.pipeline.damage_map import DamageMap
from restore_cli.streaming.source import Source
from restore_cli.streaming.spill import SpillStore

FADE_MS = 20  # a continuous correction fades out where it must stop, or its edge would click


class Replacement(NamedTuple):
    """New values for scattered samples of one channel."""

    channel: int
    where: Ints  # ascending
    values: Floats


class Layer:
    def __init__(
        self, base: Source, damage: DamageMap, kind: Kind | None = None, *, raises_peaks: bool = False
    ) -> None:
        """It changes nothing in a stretch that keeps `kind`, or all kinds. Peaks that it raises may need room."""
        self.rate, self.channels, self.frames, self.is_float = base.rate, base.channels, base.frames, base.is_float
        self.base, self._damage, self._kind, self.largest_correction = base, damage, kind, 0.0
        self.raises_peaks = raises_peaks
        self._replacements, self._corrections = SpillStore(), SpillStore()

    def replace(self, change: Replacement) -> None:
        channel, where, values = change
        if len(where):
            start, stop = int(where[0]), int(where[-1]) + 1
            if (kept := self._kept(start, stop)) is not None:
                free = ~kept[channel, where - start]
                where, values = where[free], values[free]
            self._replacements.put(start, stop, np.array([channel]), (where - start).astype(np.int32), values)

    def add(self, start: int, correction: Floats | Singles) -> None:
        """Add from `start` on, inside the spans of the layer's kind and outside what is kept. Overlaps sum."""
        assert self._kind
        correction = correction[:, : self.frames - start]
        stop, fade = start + correction.shape[1], frames_in(FADE_MS, self.rate)
        first, last = max(0, start - fade), min(self.frames, stop + fade)
        spans, kept = self._damage.near(first, last, self._kind), self._kept(first, last)
        if kept is not None or np.count_nonzero((spans["start"] <= first) & (spans["end"] >= last)) < self.channels:
            from scipy.ndimage import distance_transform_cdt

            free = paint(spans, self.channels, first, last) & (True if kept is None else ~kept)
            correction = correction.copy()
            for row, own in zip(correction, free):
                if not own.all():
                    row *= np.minimum(distance_transform_cdt(own)[start - first : stop - first] / fade, 1)
        self.add_freely(start, correction)

    def add_freely(self, start: int, correction: Floats | Singles) -> None:
        """Add from `start` on, with no regard to spans or to what is kept."""
        stop = start + correction.shape[1]
        self.largest_correction = max(self.largest_correction, correction.max(initial=0), -correction.min(initial=0))
        if correction.any():
            self._corrections.put(start, stop, correction.astype(np.float32, copy=False))

    def changes(self, start: int, stop: int) -> bool:
        return self._replacements.holds(start, stop) or self._corrections.holds(start, stop)

    def read(self, start: int, stop: int) -> Floats:
        samples = self.base.read(start, stop)
        self.lay_over(samples, start)
        return samples

    def lay_over(self, samples: Floats, start: int) -> None:
        """Turn the base's samples from `start` into this layer's."""
        stop = start + samples.shape[1]
        for origin, (channel, offsets, values) in self._replacements.get(start, stop):
            first, last = np.searchsorted(offsets, (start - origin, stop - origin))
            samples[channel[0]][offsets[first:last] + (origin - start)] = values[first:last]
        self._corrections.add_to(samples, start)

    def _kept(self, start: int, stop: int) -> Flags | None:
        spans = self._damage.kept(start, stop, self._kind)
        return paint(spans, self.channels, start, stop) if len(spans) else None


class Masked(Layer):
    """Samples beyond `limit` read as infinite, so that all code takes them for corrupt. The output is not changed."""

    def __init__(self, base: Source, limit: float) -> None:
        super().__init__(base, DamageMap())
        self._limit = limit

    def read(self, start: int, stop: int) -> Floats:
        samples = self.base.read(start, stop)
        samples[np.abs(samples) > self._limit] = np.inf
        return samples


def layers_between(original: Source, source: Source) -> list[Layer] | None:
    """The layers that make `source` of `original`, lowest first. None if something other than layers does."""
    layers: list[Layer] = []
    while source is not original:
        if not isinstance(source, Layer):
            return None
        layers.insert(0, source)
        source = source.base
    return layers
