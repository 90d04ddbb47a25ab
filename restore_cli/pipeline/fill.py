"""The stage that sends gaps and clicks to an engine, block by block."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from restore_cli.arrays import Flags, Floats
from restore_cli.damage.spans import ABSENT, Kind, Spans, in_time_order, paint, select
from restore_cli.engines.interface import Engine, Window, load_engine
from restore_cli.errors import UsageError
from restore_cli.pipeline.context import Context, describe, span_samples
from restore_cli.pipeline.damage_map import starts_in
from restore_cli.pipeline.layer import Layer, Replacement
from restore_cli.pipeline.source import Source, blocks, read_sound
from restore_cli.records.repairs import Outcome, Repairs
from restore_cli.settings import Settings
from restore_cli.times import frames_in, parse_time
from restore_cli.windows.changes import find_changes
from restore_cli.windows.plan import LONGEST_GAP_MS, Layout, Placement, place_windows
from restore_cli.windows.stitch import overlap_add

FILLED_KINDS = (*ABSENT, Kind.CLICK)
BLOCK_MS = 4000
WINDOW_FRAMES = range(8, 2**21)


class Filled(NamedTuple):
    changes: list[Replacement]
    spreads: list[Replacement]
    repairs: list[Repairs]


class Scene(NamedTuple):
    """A block's damage with its surroundings. Arrays are channels by frames, from `origin`."""

    origin: int
    samples: Floats
    damaged: Flags
    missing: Flags
    walls: Flags  # damage that this stage leaves
    precision: Floats


def fill_stage(source: Source, context: Context, on_spread: Callable[[Replacement], None] | None = None) -> Layer:
    layer, layout = Layer(source, context.damage), window_layout(context.settings, source.rate)
    cells = max(1, frames_in(BLOCK_MS, source.rate) // layout.cell // -(-source.channels * source.rate // 200_000))
    grid = [block for block in blocks(source, cells * layout.cell) if context.damage.touches(block, *FILLED_KINDS)]
    work = partial(_fill_block, source, context, layout, load_engine(context.settings.method))
    for filled in context.workers.map("filling", work, grid):
        for change in filled.changes:
            layer.replace(change)
        if on_spread:
            for spread in filled.spreads:
                on_spread(spread)
        for repairs in filled.repairs:
            context.ledger.enter(repairs)
    return layer


def is_too_long(spans: Spans, rate: int) -> Flags:
    longest = frames_in(LONGEST_GAP_MS, rate) + 1  # rounding outwards may add a sample
    return np.asarray(np.isin(spans["kind"], FILLED_KINDS) & (spans["end"] - spans["start"] > longest))


def window_layout(settings: Settings, rate: int) -> Layout:
    length = None
    if settings.window:
        time = parse_time(settings.window)
        length = time.nearest_frame(rate, "samples" if time.denominator == 1 else "seconds")
        if length not in WINDOW_FRAMES:
            raise UsageError(
                f"window: {settings.window} is {length} samples; give 8 to {WINDOW_FRAMES[-1]}, or a time like 200ms"
            )
        if settings.order and 3 * settings.order > length:
            raise UsageError(
                f"a window of {length} samples is too short for order {settings.order}; make it three times the order"
            )
    return Layout(rate, settings.order, length)


def _fill_block(source: Source, context: Context, layout: Layout, engine: Engine, block: range) -> Filled:
    margin = layout.reach + 2 * frames_in(LONGEST_GAP_MS, source.rate)
    spans = context.damage.near(block.start - margin, block.stop + margin, *FILLED_KINDS)
    fits, mine = ~is_too_long(spans, source.rate), starts_in(spans, block)
    filled = Filled([], [], [describe(select(spans, mine & ~fits), Outcome.TOO_LONG)])
    owned = in_time_order(select(spans, mine & fits))
    if not len(owned):
        return filled
    start, stop = max(0, owned["start"][0] - layout.reach), min(source.frames, owned["end"].max() + layout.reach)
    scene = _scene(source, select(spans, fits), select(spans, ~fits), int(start), int(stop))
    wanted = paint(owned, source.channels, start, stop)
    repaired, spread = scene.samples.copy(), None
    for channel in np.flatnonzero(wanted.any(axis=1)).tolist():
        where = np.flatnonzero(scene.damaged[channel])
        changes = find_changes(scene.samples[channel], scene.missing[channel] | scene.walls[channel], source.rate)
        placements = place_windows(
            wanted[channel], scene.missing[channel], changes, scene.walls[channel], scene.origin, layout
        )
        stitched = overlap_add(
            where, placements, partial(_window, scene, channel, context.settings, source.rate), engine
        )
        good = stitched.filled & wanted[channel][where]
        wanted[channel][where[good]] = False
        repaired[channel][where[good]] = stitched.estimate[good]
        filled.changes.append(Replacement(channel, where[good] + start, stitched.estimate[good]))
        if stitched.spread is not None:
            spread = np.zeros_like(repaired) if spread is None else spread
            spread[channel][where] = stitched.spread
            filled.spreads.append(Replacement(channel, where[good] + start, stitched.spread[good]))

    samples, firsts = span_samples(owned, start, stop - start)
    outcomes = np.where(np.logical_or.reduceat(wanted.take(samples), firsts), Outcome.NO_FILL, Outcome.REPAIRED)
    change = np.abs(repaired.take(samples) - scene.samples.take(samples))
    if Kind.KEEP in context.damage:
        kept = paint(context.damage.near(start, stop, Kind.KEEP), source.channels, start, stop).take(samples)
        outcomes[np.logical_and.reduceat(kept, firsts)] = Outcome.KEPT
        change[kept] = 0
    spreads = None if spread is None else spread.take(samples)
    filled.repairs.append(describe(owned, outcomes, np.maximum.reduceat(change, firsts), spreads))
    return filled


def _scene(source: Source, spans: Spans, too_long: Spans, start: int, stop: int) -> Scene:
    samples = read_sound(source, start, stop)
    walls = paint(too_long, source.channels, start, stop)
    missing = paint(spans, source.channels, start, stop)
    return Scene(start, samples, missing | walls, missing, walls, np.zeros((*samples.shape, 1)))


def _window(scene: Scene, channel: int, settings: Settings, rate: int, placement: Placement) -> Window:
    start, core_start, core_stop, stop, order, passes = placement
    return Window(
        scene.samples[:, start:stop],
        scene.damaged[:, start:stop],
        scene.precision[:, start:stop],
        channel,
        slice(core_start - start, core_stop - start),
        rate,
        order,
        passes,
        settings.iterations,
        settings.burn_in,
        (settings.seed, scene.origin + start, scene.origin + core_start),
    )
