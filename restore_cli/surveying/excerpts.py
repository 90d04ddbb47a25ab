"""Where a whole recording would take too long, a stage is given an even spread of excerpts, end to end."""

import numpy as np

from restore_cli.basics.declarations import Stage
from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.damage_map import DamageMap
from restore_cli.pipeline.driver import repair
from restore_cli.stages import STAGES
from restore_cli.streaming.source import Source

# The length of each, how often one is taken, and the least number.
SAMPLED_SECONDS = (48, 150, 2)  # long, since a wobble's phase jumps at each joint
TO_REPAIR_SECONDS = (4, 60, 4)
DENSE_PER_SECOND = 1  # in each channel
_QUICKLY = {"effort": "fast", "method": "ml", "channels": None}  # the source has only the chosen ones


class _Spliced:
    def __init__(self, whole: Source, seconds: int, count: int) -> None:
        self._whole, self._length = whole, seconds * whole.rate
        self._starts = [whole.frames * (2 * index + 1) // (2 * count) - self._length // 2 for index in range(count)]
        self.rate, self.channels, self.is_float = whole.rate, whole.channels, whole.is_float
        self.frames = count * self._length

    def read(self, start: int, stop: int) -> Floats:
        parts = [np.empty((self.channels, 0))]
        while start < stop:
            index, offset = divmod(start, self._length)
            first, count = self._starts[index] + offset, min(stop - start, self._length - offset)
            parts.append(self._whole.read(first, first + count))
            start += count
        return np.hstack(parts)


def view_for(stage: Stage, source: Source, context: Context) -> Source:
    """What a stage is to look at. `context` holds the damage that those before it found."""
    if stage.needs_repairs and context.settings.noise_from is None and (dense := _dense_damage(source, context)):
        excerpts = _excerpts(source, *TO_REPAIR_SECONDS)
        settings = context.settings.for_repairs_alone().with_values(_QUICKLY)
        return repair(excerpts, Context(DamageMap(), settings, context.workers), dense)
    return _excerpts(source, *SAMPLED_SECONDS) if stage.is_sampled else source


def _dense_damage(source: Source, context: Context) -> list[str]:
    def is_dense(stage: Stage) -> bool:
        kinds = [kind for kind in stage.kinds if not kind.is_continuous and kind in context.damage]
        count = sum(map(len, context.damage.tables(source, *kinds))) if kinds else 0
        return count > DENSE_PER_SECOND * source.channels * source.frames / source.rate

    return [stage.name for stage in STAGES if is_dense(stage)]


def _excerpts(source: Source, seconds: int, every_seconds: int, least_count: int) -> Source:
    """A recording that would be mostly excerpts is taken whole."""
    length = source.frames / source.rate
    count = max(least_count, round(length / every_seconds))
    return _Spliced(source, seconds, count) if length > 2 * count * seconds else source
