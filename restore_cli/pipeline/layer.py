"""One stage's changes laid over the audio that it worked on. The result is a source for the next."""

from typing import NamedTuple

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import Kind, paint
from restore_cli.dsp.arrays import Flags, Floats, Ints, Singles
from restore_cli.pipeline.damage_map import DamageMap
from restore_cli.pipeline.shelf import Shelf
from restore_cli.pipeline.source import Source

FADE_MS = 20  # a continuous correction fades out where it must stop, or its edge would click


class Replacement(NamedTuple):
    """New values for scattered samples of one channel."""

    channel: int
    where: Ints  # ascending
    values: Floats


class Layer:
    def __init__(self, base: Source, damage: DamageMap) -> None:
        self.rate, self.channels, self.frames, self.is_float = base.rate, base.channels, base.frames, base.is_float
        self._base, self._damage, self.largest_correction = base, damage, 0.0
        self._replacements, self._corrections = Shelf(), Shelf()

    def replace(self, change: Replacement) -> None:
        channel, where, values = change
        if len(where):
            start, stop = int(where[0]), int(where[-1]) + 1
            if (kept := self._kept(start, stop)) is not None:
                free = ~kept[channel, where - start]
                where, values = where[free], values[free]
            self._replacements.put(start, stop, np.array([channel]), (where - start).astype(np.int32), values)

    def add(self, start: int, correction: Floats | Singles, kind: Kind) -> None:
        """Add from `start` on, inside the spans of `kind` and outside what is kept. Overlaps sum."""
        correction = correction[:, : self.frames - start]
        stop, fade = start + correction.shape[1], frames_in(FADE_MS, self.rate)
        first, last = max(0, start - fade), min(self.frames, stop + fade)
        spans, kept = self._damage.near(first, last, kind), self._kept(first, last)
        if kept is not None or np.count_nonzero((spans["start"] <= first) & (spans["end"] >= last)) < self.channels:
            from scipy.ndimage import distance_transform_cdt

            free = paint(spans, self.channels, first, last) & (True if kept is None else ~kept)
            depths = [np.full(len(row), fade) if row.all() else distance_transform_cdt(row) for row in free]
            correction = correction * np.minimum(np.array(depths)[:, start - first : stop - first] / fade, 1)
        self.largest_correction = max(self.largest_correction, correction.max(initial=0), -correction.min(initial=0))
        if correction.any():
            self._corrections.put(start, stop, correction.astype(np.float32, copy=False))

    def touches(self, start: int, stop: int) -> bool:
        below = isinstance(self._base, Layer) and self._base.touches(start, stop)
        return below or self._replacements.holds(start, stop) or self._corrections.holds(start, stop)

    def read(self, start: int, stop: int) -> Floats:
        samples = self._base.read(start, stop)
        self._apply(samples, start, stop)
        return samples

    def apply_all(self, samples: Floats, start: int) -> None:
        """Turn the original samples from `start` into this layer's."""
        if isinstance(self._base, Layer):
            self._base.apply_all(samples, start)
        self._apply(samples, start, start + samples.shape[1])

    def _apply(self, samples: Floats, start: int, stop: int) -> None:
        for origin, (channel, offsets, values) in self._replacements.get(start, stop):
            first, last = np.searchsorted(offsets, (start - origin, stop - origin))
            samples[channel[0]][offsets[first:last] + (origin - start)] = values[first:last]
        for origin, (correction,) in self._corrections.get(start, stop):
            part = correction[:, max(0, start - origin) : stop - origin]
            samples[:, max(0, origin - start) :][:, : part.shape[1]] += part

    def _kept(self, start: int, stop: int) -> Flags | None:
        spans = self._damage.near(start, stop, Kind.KEEP)
        return paint(spans, self.channels, start, stop) if len(spans) else None
