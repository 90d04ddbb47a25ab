"""Finding clipping in a whole recording, and rebuilding its peaks."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import paint, select, starts_in
from restore_cli.dsp.arrays import Flags, Floats, runs
from restore_cli.engines.gabor.declip import declip
from restore_cli.pipeline.accounts import enter_changes
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.layer import Layer, Replacement
from restore_cli.pipeline.source import Source, block_frames, blocks, read_sound
from restore_cli.pipeline.work import Work
from restore_cli.stages import ABSENT
from restore_cli.stages.clipping import CLIPPED
from restore_cli.stages.clipping.plateaus import LEAST_PLATEAUS, Ceiling, commonest, find_ceiling

BLOCK_MS, MARGIN_MS = 6000, 400
BLOCK_SAMPLES = 2**21  # of all channels, which bounds memory at high rates
MOST_BEYOND = 0.25  # samples beyond a true ceiling, as a share of those at it: clicks added after the clipping
LISTED_TOLERANCE = 0.98  # in a span drawn by hand, samples this near to its extremes are the clipped ones


def find(source: Source, context: Context, search: bool) -> None:
    if search:
        _mark(source, context)


def _mark(source: Source, context: Context) -> None:
    grid, signs = blocks(source, block_frames(source)), np.array([1, -1])

    def ceilings(block: range) -> list[Ceiling | None]:
        return [find_ceiling(sign * x) for x in read_sound(source, block.start, block.stop) for sign in signs]

    found = zip(*context.workers.map("finding clipping", ceilings, grid))
    pooled = [commonest([each for each in ceilings if each]) for ceilings in found]
    bands = np.array([each[:2] if each and each.plateaus >= LEAST_PLATEAUS else (np.inf, 0) for each in pooled])
    if np.isinf(bands[:, 0]).all():
        return
    level, tolerance = bands.T.reshape(2, source.channels, 2, 1)

    def excess(block: range) -> Floats:
        """Channels by polarities by frames."""
        return np.asarray(read_sound(source, block.start, block.stop)[:, None] * signs[:, None] - level)

    def counts(block: range) -> np.ndarray:
        over = excess(block)
        return np.array(
            [np.count_nonzero(flags, axis=-1) for flags in (np.abs(over) <= tolerance, over > 2 * tolerance)]
        )

    at, beyond = np.sum(list(context.workers.map("finding clipping", counts, grid)), axis=0)
    level[beyond > MOST_BEYOND * at] = np.inf
    flags = context.workers.map(
        "finding clipping", lambda block: (np.abs(excess(block)) <= 1.5 * tolerance).any(axis=1), grid
    )
    context.damage.add_flags(flags, CLIPPED)


def apply(source: Source, _: None, context: Context) -> Layer:
    layer, margin = Layer(source, context.damage, CLIPPED), frames_in(MARGIN_MS, source.rate)
    length = min(frames_in(BLOCK_MS, source.rate), max(source.rate, BLOCK_SAMPLES // source.channels))
    grid = [block for block in blocks(source, length) if context.damage.touches(block, CLIPPED)]
    tasks = [stretch for block in grid for stretch in _stretches(context, block, margin)]
    for change in context.workers.map("rebuilding peaks", partial(_rebuild, source, context), tasks):
        layer.replace(change)
    enter_changes(layer, context, CLIPPED)
    return layer


def _stretches(context: Context, block: range, margin: int) -> Iterator[tuple[int, range]]:
    """A block's peaks in each channel, in groups that are near enough to share their surroundings."""
    spans = context.damage.near(block.start - 1, block.stop + margin, CLIPPED)
    # A peak is rebuilt whole by the block that it starts in; a marked passage is cut at the borders.
    is_long = spans["end"] - spans["start"] > margin // 2
    owned = select(
        spans, starts_in(spans, block) | (is_long & (spans["start"] < block.start) & (spans["end"] > block.start))
    )
    starts, ends = np.maximum(owned["start"], block.start), np.minimum(owned["end"], block.stop + margin // 2)
    apart = np.flatnonzero((np.diff(owned["channel"]) != 0) | (starts[1:] - ends[:-1] > 2 * margin)) + 1
    for first, last in pairwise([0, *apart.tolist(), len(owned)] if len(owned) else []):
        yield int(owned["channel"][first]), range(starts[first], ends[last - 1])


def _rebuild(source: Source, context: Context, task: tuple[int, range]) -> Replacement:
    (channel, stretch), margin = task, frames_in(MARGIN_MS, source.rate)
    start, stop = max(0, stretch.start - margin), min(source.frames, stretch.stop + margin)
    y = read_sound(source, start, stop)[channel].copy()
    absent = paint(context.damage.near(start, stop, *ABSENT), source.channels, start, stop)[channel]
    y[absent] = 0
    clipped = _at_extremes(y, paint(context.damage.near(start, stop, CLIPPED), source.channels, start, stop)[channel])
    lower = np.where(absent | (clipped & (y < 0)), -np.inf, y)
    upper = np.where(absent | (clipped & (y > 0)), np.inf, y)
    # Beyond the file nothing is known; zeros there would look like a jump.
    lead, trail = margin // 2 * (start == 0), margin // 2 * (stop == source.frames)
    y, lower, upper = (
        np.pad(values, (lead, trail), constant_values=fill)
        for values, fill in ((y, 0), (lower, -np.inf), (upper, np.inf))
    )
    rebuilt = declip(y, lower, upper, source.rate, context.settings.effort)[lead:]
    where = np.flatnonzero(clipped[stretch.start - start : stretch.stop - start]) + stretch.start - start
    return Replacement(channel, where + start, rebuilt[where])


def _at_extremes(y: Floats, marked: Flags) -> Flags:
    starts, ends = runs(marked)
    where, firsts = marked.nonzero()[0], np.cumsum(ends - starts) - (ends - starts)
    highs, lows = (np.repeat(extreme.reduceat(y[where], firsts), ends - starts) for extreme in (np.maximum, np.minimum))
    clipped, sizes = np.zeros_like(marked), np.abs(y[where])
    clipped[where] = (sizes >= LISTED_TOLERANCE * np.where(y[where] > 0, highs, -lows)) & (
        2 * sizes > np.maximum(highs, -lows)
    )
    return clipped


WORK = Work(find, apply)
