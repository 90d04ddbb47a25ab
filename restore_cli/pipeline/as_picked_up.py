"""Running a stage on the signal as the pickup gave it, before the preamplifier's filter smeared its clicks."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.layer import Layer
from restore_cli.streaming.blocks import blocks
from restore_cli.streaming.source import Source, block_frames, read_sound

SMALLEST_CHANGE = 2.0**-24  # a filter's tail ends here


class Preamplifier(NamedTuple):
    undo: Callable[[Source], Source]
    redo: Callable[[Source], Source]


class _Difference:
    is_float = False

    def __init__(self, one: Source, other: Source) -> None:
        self.rate, self.channels, self.frames, self._pair = one.rate, one.channels, one.frames, (one, other)

    def read(self, start: int, stop: int) -> Floats:
        one, other = (read_sound(each, start, stop) for each in self._pair)
        return one - other


def picked_up(source: Source, preamplifier: Preamplifier, context: Context) -> Source:
    return _plus(source, _Difference(preamplifier.undo(source), source), context)


def with_repairs(
    source: Source, view: Source, repaired: Source, preamplifier: Preamplifier, context: Context
) -> Source:
    """`source` with the changes that made `repaired` of `view`, filtered as the damage was."""
    return source if repaired is view else _plus(source, preamplifier.redo(_Difference(repaired, view)), context)


def _plus(source: Source, change: Source, context: Context) -> Layer:
    """The change is stored, since stages read each part many times."""
    layer, grid = Layer(source, context.damage), blocks(source, block_frames(source))
    for block, part in zip(grid, context.workers.map("filtering", lambda at: change.read(at.start, at.stop), grid)):
        layer.add_freely(block.start, np.where(np.abs(part) < SMALLEST_CHANGE, 0, part))
    return layer
