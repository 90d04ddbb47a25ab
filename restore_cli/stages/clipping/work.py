"""Finding clipping in a whole recording, and rebuilding its peaks."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from restore_cli.analysis.ceilings.ceiling import Reign
from restore_cli.analysis.ceilings.finder import clipped_under, find_reigns
from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import paint, select, starts_in
from restore_cli.dsp.arrays import Flags, Floats, runs
from restore_cli.engines.gabor.declip import declip
from restore_cli.pipeline.accounts import enter_changes
from restore_cli.pipeline.chosen_channels import Chosen
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.layer import Layer, Replacement
from restore_cli.pipeline.work import Work
from restore_cli.stages import ABSENT
from restore_cli.stages.clipping import CLIPPED
from restore_cli.streaming.blocks import blocks, held_for
from restore_cli.streaming.source import Source, read_sound

BLOCK_MS, MARGIN_MS = 6000, 400
BLOCK_SAMPLES = 2**21  # of all channels, which bounds memory at high rates
SEARCH_MARGIN_MS = 750
SEARCH_BYTES, REBUILD_BYTES, BEST_REBUILD_BYTES = 24, 80, 120  # held for each frame
NEARBY_BLOCKS = 10  # whose ceilings are believed in a block that has too few peaks to show its own
LEAST_IN_PEAK = 0.6  # a span whose samples all come this near to its extreme is one clipped peak
LISTED_TOLERANCE = 0.98  # in a wider span, samples this near to its extremes are the clipped ones


def find(source: Source, context: Context, search: bool) -> None:
    if search:
        _mark(source, context)


def _mark(source: Source, context: Context) -> None:
    grid, margin = _grid(source), frames_in(SEARCH_MARGIN_MS, source.rate)
    held_bytes = held_for(source, len(grid[0]) + 2 * margin, SEARCH_BYTES)

    def around(block: range) -> tuple[Floats, slice]:
        start = max(0, block.start - margin)
        samples = read_sound(source, start, min(source.frames, block.stop + margin))
        return samples, slice(block.start - start, block.stop - start)

    def search(block: range) -> list[list[list[Reign]]]:
        return [find_reigns(x, source.rate) for x in around(block)[0]]

    found = list(context.workers.map("finding clipping", search, grid, held_bytes))
    ceilings = [[reign.ceiling for channel in block for side in channel for reign in side] for block in found]

    def flags(index: int) -> Flags:
        nearby = [
            each for block in ceilings[max(0, index - NEARBY_BLOCKS) : index + NEARBY_BLOCKS + 1] for each in block
        ]
        if not nearby:
            return np.zeros((source.channels, len(grid[index])), bool)
        samples, own = around(grid[index])
        return np.array([clipped_under(x, reigns, nearby)[own] for x, reigns in zip(samples, found[index])])

    if any(ceilings):
        context.damage.add_flags(context.workers.map("finding clipping", flags, range(len(grid)), held_bytes), CLIPPED)


def _grid(source: Source) -> list[range]:
    return blocks(source, min(frames_in(BLOCK_MS, source.rate), max(source.rate, BLOCK_SAMPLES // source.channels)))


def apply(source: Source, _: None, context: Context) -> Layer:
    layer, margin = Layer(source, context.damage, CLIPPED), frames_in(MARGIN_MS, source.rate)
    grid = [block for block in _grid(source) if context.damage.touches(block, CLIPPED)]
    tasks = [stretch for block in grid for stretch in _stretches(context, block, margin)]
    frames = max((len(stretch) for _, stretch in tasks), default=0) + 2 * margin
    held_bytes = frames * (BEST_REBUILD_BYTES if context.settings.effort == "best" else REBUILD_BYTES)
    for change in context.workers.map("rebuilding peaks", partial(_rebuild, source, context), tasks, held_bytes):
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
    y = read_sound(Chosen(source, [channel]), start, stop)[0]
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
    is_extreme = sizes >= LISTED_TOLERANCE * np.where(y[where] > 0, highs, -lows)
    is_one_peak = np.maximum(lows, -highs) >= LEAST_IN_PEAK * np.maximum(highs, -lows)
    clipped[where] = is_one_peak | (is_extreme & (2 * sizes > np.maximum(highs, -lows)))
    return clipped


WORK = Work(find, apply)
