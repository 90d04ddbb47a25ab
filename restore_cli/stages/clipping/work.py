"""Finding clipping in a whole recording, and rebuilding its peaks."""

from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise

import numpy as np

from restore_cli.analysis.ceilings.ceiling import CeilingSpan
from restore_cli.analysis.ceilings.finder import clipped_under, find_ceiling_spans
from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import Spans, join, make_spans, paint, select, starts_in
from restore_cli.dsp.arrays import Flags, Floats, runs
from restore_cli.engines.gabor.declip import declip
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.entering import enter_changes
from restore_cli.pipeline.finding import Finding
from restore_cli.pipeline.layer import Layer, Replacement
from restore_cli.pipeline.work import Work
from restore_cli.stages import ABSENT
from restore_cli.stages.clipping import CLIPPED, WRAPPED
from restore_cli.stages.clipping.wraps import find_wraps, leap_sizes, period_of, unwrapped
from restore_cli.streaming.blocks import blocks, held_for, with_margins
from restore_cli.streaming.source import ChannelSubset, Source, read_sound

BLOCK_MS, MARGIN_MS = 6000, 400
BLOCK_SAMPLES = 2**21  # of all channels, which bounds memory at high rates
SEARCH_MARGIN_MS = 750
SEARCH_BYTES, REBUILD_BYTES, BEST_REBUILD_BYTES = 24, 80, 120  # held for each frame
NEARBY_BLOCKS = 10  # on each side: a block with too few peaks to show its own ceiling may use one of theirs
MEASURED_WRAPS = 2000  # enough to show by how much they wrapped
LEAST_IN_PEAK = 0.6  # a span whose samples all come this near to its extreme is one clipped peak
LISTED_TOLERANCE = 0.98  # in a wider span, samples this near to its extremes are the clipped ones


def find(source: Source, context: Context, search: bool) -> Finding:
    finding, margin = Finding(), frames_in(SEARCH_MARGIN_MS, source.rate)
    if not search:
        return finding
    grid = context.needed(_grid(source), frames_in(BLOCK_MS, source.rate))
    held_bytes = held_for(source, len(grid[0]) + 2 * margin, SEARCH_BYTES)

    def around(block: range) -> tuple[Floats, slice]:
        wide = with_margins(block, margin, source.frames)
        return read_sound(source, wide.start, wide.stop), slice(block.start - wide.start, block.stop - wide.start)

    def overloads_in(block: range) -> tuple[list[list[list[CeilingSpan]]], Spans]:
        samples, own = around(block)
        origin, by_channel = block.start - own.start, enumerate(find_wraps(x, source.rate) for x in samples)
        wraps = join(*(make_spans(starts + origin, ends + origin, at, WRAPPED) for at, (starts, ends) in by_channel))
        return [find_ceiling_spans(x, source.rate) for x in samples], select(wraps, starts_in(wraps, block))

    found = []
    for ceiling_spans, wraps in context.workers.map("finding clipping", overloads_in, grid, held_bytes):
        found.append(ceiling_spans)
        finding.damage.add(wraps)
    ceilings = [[span.ceiling for channel in block for side in channel for span in side] for block in found]

    def flags(index: int) -> Flags:
        nearby = [
            each for block in ceilings[max(0, index - NEARBY_BLOCKS) : index + NEARBY_BLOCKS + 1] for each in block
        ]
        if not nearby:
            return np.zeros((source.channels, len(grid[index])), bool)
        samples, own = around(grid[index])
        return np.array(
            [clipped_under(x, ceiling_spans, nearby)[own] for x, ceiling_spans in zip(samples, found[index])]
        )

    if any(ceilings):
        marked = context.workers.map("finding clipping", flags, range(len(grid)), held_bytes)
        finding.damage.add_flags(marked, CLIPPED, grid[0].start)
    return finding


def _grid(source: Source) -> list[range]:
    return blocks(source, min(frames_in(BLOCK_MS, source.rate), max(source.rate, BLOCK_SAMPLES // source.channels)))


def apply(source: Source, _: Finding, context: Context) -> Source:
    source = _unwrap(source, context) if WRAPPED in context.damage else source
    return _declip(source, context) if CLIPPED in context.damage else source


def _unwrap(source: Source, context: Context) -> Layer:
    def pieces() -> Iterator[tuple[int, int, Floats]]:
        """The channel, start and samples of each span, with two more samples on each side."""
        for spans in context.damage.tables(source, WRAPPED):
            origin = int(spans["start"].min())
            samples = read_sound(source, origin - 2, int(spans["end"].max()) + 2)
            for start, end, channel, *_ in spans.tolist():
                yield channel, start, samples[channel, start - origin : end - origin + 4]

    layer = Layer(source, context.damage, WRAPPED, raises_peaks=True)
    sizes, peaks = zip(*((leap_sizes(x), np.abs(x).max()) for *_, x in islice(pieces(), MEASURED_WRAPS)), ([], 0.0))
    if len(leaps := np.concatenate(sizes)):
        period = period_of(leaps, max(peaks))
        for channel, start, x in pieces():
            values = unwrapped(x[1:-1], period)[1:-1]
            where = np.flatnonzero(values != x[2:-2])
            layer.replace(Replacement(channel, where + start, values[where]))
    enter_changes(layer, context, WRAPPED)
    return layer


def _declip(source: Source, context: Context) -> Layer:
    layer, margin = Layer(source, context.damage, CLIPPED, raises_peaks=True), frames_in(MARGIN_MS, source.rate)
    grid = [block for block in _grid(source) if context.damage.touches(block, CLIPPED)]
    tasks = [stretch for block in grid for stretch in _stretches(context, block, margin)]
    frames = max((len(stretch) for _, stretch in tasks), default=0) + 2 * margin
    held_bytes = frames * (BEST_REBUILD_BYTES if context.settings.effort == "best" else REBUILD_BYTES)
    for change in context.repairs("rebuilding peaks", partial(_rebuild, source, context), tasks, held_bytes):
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
    wide = with_margins(stretch, margin, source.frames)
    start, stop = wide.start, wide.stop
    y = read_sound(ChannelSubset(source, [channel]), start, stop)[0]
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
    """The marked samples that are clipped. A listed span may cover a whole passage, of which only the peaks are."""
    starts, ends = runs(marked)
    where, firsts = marked.nonzero()[0], np.cumsum(ends - starts) - (ends - starts)
    highs, lows = (np.repeat(extreme.reduceat(y[where], firsts), ends - starts) for extreme in (np.maximum, np.minimum))
    clipped, sizes = np.zeros_like(marked), np.abs(y[where])
    is_extreme = sizes >= LISTED_TOLERANCE * np.where(y[where] > 0, highs, -lows)
    is_one_peak = np.maximum(lows, -highs) >= LEAST_IN_PEAK * np.maximum(highs, -lows)
    clipped[where] = is_one_peak | (is_extreme & (2 * sizes > np.maximum(highs, -lows)))
    return clipped


WORK = Work(find, apply)
