"""Turning an inverted right channel over, or copying the live channel to a dead one.

It follows every other repair, so that a copy has the repairs of the live channel, listed ones included.
"""

from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.entering import drop_listed, enter_throughout, whole_channels
from restore_cli.pipeline.finding import Finding
from restore_cli.pipeline.shifted import Moved
from restore_cli.pipeline.work import Work
from restore_cli.stages.wiring import WIRING, WIRING_PROBABILITY
from restore_cli.streaming.source import Source

RIGHT = 1


class Route(NamedTuple):
    """The channel `target` becomes `sign` times the channel `origin`."""

    target: int
    origin: int
    sign: int

    @property
    def words(self) -> str:
        origin, target = (("left", "right")[channel] for channel in (self.origin, self.target))
        return f"{target} channel turned over" if self.sign < 0 else f"{origin} channel copied to the dead {target}"


class Rewired(Moved):
    def __init__(self, base: Source, route: Route) -> None:
        super().__init__(base, route.words, [route.target, route.origin])
        self._sign, self.is_float = route.sign, base.is_float  # corrupt samples that were left stay as they are

    def read(self, start: int, stop: int) -> Floats:
        samples, (target, origin) = self.base.read(start, stop), self.moved
        samples[target] = self._sign * samples[origin] + 0.0  # the sum has no negative zero
        return samples


def find(_: Source, context: Context, search: bool) -> Finding:
    """Its one array is the `Route`."""
    finding = Finding()
    # Of more channels, neighbours need not be a stereo pair. And `--mono vertical` says that the channels are meant
    # to be opposite: it takes their difference, which either repair would leave with no music.
    if context.input.channels != 2 or context.settings.mono == "vertical":
        return finding
    (pair,) = context.measured.channels
    if pair.dead_channel is not None:
        route = Route(pair.dead_channel, 1 - pair.dead_channel, 1)
    elif pair.polarity < 0:
        route = Route(RIGHT, RIGHT, -1)
    else:
        return finding
    finding.arrays.put(0, context.input.frames, np.array(route))
    finding.figures[WIRING_PROBABILITY.name] = pair.probability
    finding.damage.add(whole_channels(context.input, [route.target], WIRING))
    return finding


def apply(source: Source, finding: Finding, context: Context) -> Source:
    if not finding.arrays:
        drop_listed(context, WIRING)
        return source
    ((_, (stored,)),) = finding.arrays.get()
    route = Route(*stored.tolist())
    enter_throughout(source, context, WIRING, [route.target])
    return Rewired(source, route)


WORK = Work(find, apply)
