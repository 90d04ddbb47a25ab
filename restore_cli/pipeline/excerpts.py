"""Looking at an even spread of excerpts, where a whole recording would take longer than the answer is worth."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.context import Context, Purpose
from restore_cli.streaming.source import Source

Answer = TypeVar("Answer")

# The length of each excerpt in seconds, how often one is taken, and their least number.
MACHINE_EXCERPTS = (48, 150, 2)  # long enough to show a slow wobble
REPAIRED_EXCERPTS = (4, 60, 4)
DENSE_PER_SECOND = 1  # in each channel; more clicks or clipped peaks than this would pass for noise


def from_excerpts_first(
    context: Context, grid: list[range], length: float, search: Callable[[list[range]], Answer | None]
) -> Answer | None:
    """For a fault of the machine, which lasts. `search` is given some blocks of `grid`, which covers `length` units.

    A survey takes the answer from excerpts. `auto` searches the whole only if they show the fault.
    """
    if context.purpose is Purpose.SURVEY or "remove" in context.open_settings:
        excerpts, scale = _spread(context.input, *MACHINE_EXCERPTS), context.input.frames / max(length, 1)
        middles = [int((block.start + block.stop) / 2 * scale) for block in grid]
        answer = search([block for block, middle in zip(grid, middles) if any(middle in each for each in excerpts)])
        if answer is None or context.purpose is Purpose.SURVEY or len(excerpts) == 1:
            return answer
    return search(grid)


def excerpts_to_repair(context: Context) -> list[range]:
    """A survey repairs nothing, but for these stretches if sudden damage is too dense to measure the noise under it."""
    source, damage = context.input, context.damage
    counts = (damage.count(source, kind) for kind in damage if not kind.is_continuous)
    is_dense = max(counts, default=0) > DENSE_PER_SECOND * source.channels * source.frames / source.rate
    return _spread(source, *REPAIRED_EXCERPTS) if is_dense else []


def where_repaired(source: Source, context: Context) -> Source:
    """The part of `source` that the stages so far have repaired: all of it, or a survey's excerpts end to end."""
    excerpts = excerpts_to_repair(context) if context.purpose is Purpose.SURVEY else []
    return _Spliced(source, excerpts) if len(excerpts) > 1 else source


def _spread(source: Source, seconds: int, every_seconds: int, least_count: int) -> list[range]:
    """A recording that would be mostly excerpts is taken whole."""
    count, length = max(least_count, round(source.frames / source.rate / every_seconds)), seconds * source.rate
    if source.frames <= 2 * count * length:
        return [range(source.frames)]
    starts = (source.frames * (2 * index + 1) // (2 * count) - length // 2 for index in range(count))
    return [range(start, start + length) for start in starts]


class _Spliced:
    def __init__(self, whole: Source, excerpts: list[range]) -> None:
        """The excerpts are equally long."""
        self._whole, self._excerpts = whole, excerpts
        self.rate, self.channels, self.is_float = whole.rate, whole.channels, whole.is_float
        self.frames = sum(map(len, excerpts))

    def read(self, start: int, stop: int) -> Floats:
        parts = [np.empty((self.channels, 0))]
        while start < stop:
            index, offset = divmod(start, len(self._excerpts[0]))
            frames = self._excerpts[index][offset : offset + stop - start]
            parts.append(self._whole.read(frames.start, frames.stop))
            start += len(frames)
        return np.hstack(parts)
