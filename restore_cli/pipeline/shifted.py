"""Audio that is read a little earlier or later than it lies, by an amount that changes smoothly."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.interpolation import REACH, curve_at, sample_at
from restore_cli.pipeline.transformed import Transformed
from restore_cli.streaming.source import Source, read_sound
from restore_cli.streaming.spill import SpillStore
from restore_cli.streaming.workers import MB


class Shifts:
    """A curve of time shifts in seconds, at `rate` points a second: the sum of its stored parts, and zero elsewhere."""

    def __init__(self, rate: float, parts: SpillStore) -> None:
        self.rate, self._parts = rate, parts

    def add(self, first: int, values: Floats) -> None:
        self._parts.put(first, first + len(values), values[None])

    def points(self, first: int, stop: int) -> Floats:
        total = np.zeros(stop - first)
        self._parts.add_to(total[None], first)
        return total

    def at(self, seconds: Floats) -> Floats:
        """The times must rise."""
        places = seconds * self.rate
        first = max(0, int(places[0]) - 1)
        return curve_at(self.points(first, max(0, int(places[-1])) + 3), places - first)


class Moved(Transformed):
    """What a stage that `moves_samples` returns. It keeps the audio's shape, and touches only the channels `moved`."""

    def __init__(self, base: Source, words: str, moved: Sequence[int]) -> None:
        super().__init__(base, words)
        self.moved = list(moved)

    def within(self, whole: Source, indices: Sequence[int]) -> Self:
        """The same move, of a source in which this one's channels have these indices."""
        wider = copy(self)
        wider.base, wider.channels, wider.moved = whole, whole.channels, [indices[own] for own in self.moved]
        wider.is_float = whole.is_float  # the other channels keep even their corrupt samples
        return wider


class Shifted(Moved):
    held_bytes = 8 * MB

    def __init__(self, base: Source, words: str, shifts: Shifts, moved: Sequence[int]) -> None:
        super().__init__(base, words, moved)
        self.shifts = shifts

    def positions(self, frames: Floats) -> Floats:
        return frames + self.rate * self.shifts.at(frames / self.rate)

    def read(self, start: int, stop: int) -> Floats:
        if stop <= start:
            return np.empty((self.channels, 0))
        positions = self.positions(np.arange(start, stop, dtype=np.float64))
        first, last = min(start, int(positions[0])) - REACH - 1, max(stop, int(positions[-1])) + REACH + 1
        samples = read_sound(self.base, first, last)
        result = self.base.read(start, stop) if self.is_float else samples[:, start - first : stop - first].copy()
        result[self.moved] = sample_at(samples[self.moved], positions, first)
        return result
