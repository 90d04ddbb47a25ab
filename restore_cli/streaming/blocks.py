"""Cutting a recording into blocks, giving them margins, and crossfading their results.

A block is a half-open `range`. It usually counts frames, but any unit will do if all the arguments share it.
Grids depend only on the recording's length, so results do not depend on how the work is shared among threads.
"""

from collections.abc import Callable
from itertools import pairwise
from math import ceil

import numpy as np
from numpy.typing import NDArray

from restore_cli.dsp.arrays import Real
from restore_cli.streaming.source import Source


def blocks(source: Source, frames: int) -> list[range]:
    """Consecutive blocks of so many frames. The last may be shorter."""
    return [range(start, min(start + frames, source.frames)) for start in range(0, source.frames, frames)]


def equal_blocks(length: float, count: int, rounded: Callable[[float], int] = int) -> list[range]:
    """For an estimator that needs much audio at once, and would do badly on a short last block."""
    return [range(*ends) for ends in pairwise(rounded(length * index / max(count, 1)) for index in range(count + 1))]


def with_margins(block: range, margin: float, length: int) -> range:
    """The block with a margin on each side, as far as a recording of this length has room for one."""
    return range(max(0, block.start - round(margin)), min(length, block.stop + round(margin)))


def window_from(start: int, size: int, length: int, step: int = 1) -> range:
    """A window of this size. Near an end of the recording it moves inwards, by whole steps, instead of shrinking."""
    start = max(0, min(start, -((size - length) // step) * step))
    return range(start, min(length, start + size))


def overlaps(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop


def crossfade(values: NDArray[Real], places: range, block: range, overlap: float, length: float) -> NDArray[Real]:
    """Weight a block's result in place, along the `places` of its last axis. Neighbouring blocks' weights sum to one.

    The ramps are straight, and reach `overlap` to each side of a border. The recording's own ends have none.
    """
    for border, sign in ((block.start, 1), (block.stop, -1)):
        if 0 < border < length:
            whole = max(0, border + sign * ceil(overlap) - places.start)  # where the weight reaches one
            faded = slice(whole) if sign > 0 else slice(whole, None)
            distances = np.arange(places[faded].start, places[faded].stop) + 0.5 - border
            values[..., faded] *= np.clip(0.5 + sign * distances / (2 * overlap), 0, 1)
    return values


def held_for(source: Source, frames: int, working_bytes: int) -> int:
    """The memory that one block takes, for `Workers.map`: its samples as read, and `working_bytes` for each frame."""
    return min(frames, source.frames) * (8 * source.channels + working_bytes)
