"""What a stage makes of its own finding, for a survey. Its module `measures` has a function `assess`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from math import log10
from typing import Any, Generic, NamedTuple

import numpy as np

from restore_cli.basics.declarations import Kind, Measure, Stage
from restore_cli.basics.times import clock
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.work import Finding
from restore_cli.streaming.source import Source

SLIGHT, MARKED, SEVERE = 1, 2, 3


@dataclass(frozen=True)
class Evidence(Generic[Finding]):
    source: Source
    context: Context  # with the damage and the figures that every stage found
    finding: Finding
    power: float  # of the whole sound above the deepest bass, in the mean channel

    def db_under_sound(self, power: float) -> float:
        return decibels(self.power) - decibels(power)

    def per_minute(self, kind: Kind) -> float:
        """Spans in each channel."""
        count = sum(map(len, self.context.damage.tables(self.source, kind)))
        return count * 60 * self.source.rate / (self.source.frames * self.source.channels)

    def starts(self, *kinds: Kind) -> np.ndarray:
        """Ascending. Spans that overlap or are under a millisecond apart are one event, in whatever channels."""
        found, reached = [np.empty(0, np.int64)], -self.source.rate
        for spans in self.context.damage.tables(self.source, *kinds):
            ends = np.maximum.accumulate(np.append(reached, spans["end"]))
            found.append(spans["start"][spans["start"] > ends[:-1] + self.source.rate // 1000])
            reached = ends[-1]
        return np.concatenate(found)

    def place_in_words(self, starts: np.ndarray) -> str:
        """Where to listen. Damage that is spread over most of the recording needs no directions."""
        first, last = (clock(int(frame), self.source.rate)[:-2] for frame in starts[[0, -1]])
        if first == last:
            return f" at {first}"
        return "" if 2 * np.ptp(starts) > self.source.frames and len(starts) > 9 else f" from {first} to {last}"


@dataclass(frozen=True)
class Assessment:
    measures: Mapping[Measure, float] = field(default_factory=dict)
    severity: float = 0.0  # under `SLIGHT`, it is not worth saying
    words: str = ""
    settings: Mapping[str, object] = field(default_factory=dict)  # that its repair should be given


class Scale(NamedTuple):
    """The values of a measure at which each grade begins. They may rise or fall."""

    slight: float
    marked: float
    severe: float

    def severity(self, value: float) -> float:
        """It keeps rising beyond the last, so that the worst files have an order too."""
        steps = (np.array([value, *self]) - self.slight) / (self.severe - self.slight)
        if steps[0] > 1:
            return float(SEVERE + 1 - 1 / steps[0])
        return float(np.interp(steps[0], steps[1:], (SLIGHT, MARKED, SEVERE), left=0))


def decibels(power: float) -> float:
    return 10 * log10(max(power, 1e-20))


def load_assessor(stage: Stage) -> Callable[[Evidence[Any]], Assessment]:
    assess: Callable[[Evidence[Any]], Assessment] = import_module(f"{stage.package}.measures").assess
    return assess
