"""The first pass: sending short gaps to an engine, block by block, with any damage that shares their windows."""

from functools import partial
from typing import NamedTuple

import numpy as np

from restore_cli.basics.declarations import Kind
from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import NO_SPANS, Spans, in_time_order, join, of_kind, paint, select, starts_in
from restore_cli.dsp.arrays import Flags, Floats, expand
from restore_cli.dsp.band import occupied_band
from restore_cli.engines.channels import with_other_channels
from restore_cli.engines.interface import Engine, Window, load_engine
from restore_cli.engines.windows.changes import find_changes
from restore_cli.engines.windows.plan import LONGEST_GAP_MS, Layout, Placement, place_windows
from restore_cli.engines.windows.stitch import overlap_add
from restore_cli.pipeline.context import Context, Purpose
from restore_cli.pipeline.entering import describe, span_samples, unless_kept
from restore_cli.pipeline.layer import Layer, Replacement
from restore_cli.pipeline.work import Disturbance
from restore_cli.records.repairs import Outcome, Repairs
from restore_cli.settings.options import Settings
from restore_cli.stages.gaps import GAPS
from restore_cli.stages.gaps.engine_setup import layout_for, lone_gap_engine
from restore_cli.stages.gaps.lengths import NO_FILL_REASON, absent_near, is_estimable, is_worth_refill
from restore_cli.streaming.blocks import blocks, held_for
from restore_cli.streaming.source import Source, read_sound
from restore_cli.streaming.workers import MB

BLOCK_MS = 4000
SCENE_BYTES, DISTURBED_SCENE_BYTES = 28, 56  # for each sample
LARGEST_MATRIX_BYTES = 64 * MB
SHORTEST_CONTEXT_FRAMES = 16  # in a window; with fewer, the window is to blame if no fill is found


class Targets(NamedTuple):
    """What one pass fills."""

    has_gaps: bool
    disturbance: Disturbance | None

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return (*GAPS * self.has_gaps, *([self.disturbance.kind] if self.disturbance else []))


class Filled(NamedTuple):
    changes: list[Replacement]
    spreads: list[Replacement]
    repairs: Repairs
    is_worth_refill: Flags  # for each row of `repairs`


class FirstPass(NamedTuple):
    source: Source
    pending: list[Repairs]  # rows that are not yet in the ledger, since the second pass may change their fills
    left: Spans  # gaps for which no fill was found


class Scene(NamedTuple):
    """A block's damage with its surroundings. Arrays are channels by frames, from `origin`."""

    origin: int
    samples: Floats
    damaged: Flags
    missing: Flags
    unfilled: Flags  # holes too long for the engines, which no window may cross
    precision: Floats
    floors: Floats  # for each channel that is disturbed


def fill(source: Source, context: Context, targets: Targets) -> FirstPass:
    layer, layout = Layer(source, context.damage), layout_for(context.settings, source.rate)
    engines = load_engine(context.settings.method), partial(with_other_channels, lone_gap_engine(context.settings))
    work = partial(_fill_block, source, context, layout, targets, engines)
    grid = _grid(source, context, layout, targets)
    if not grid:
        return FirstPass(source, [], NO_SPANS)
    pending, left = [], [NO_SPANS]
    frames = max(map(len, grid), default=0) + 2 * layout.reach
    scene_bytes = held_for(
        source, frames, (DISTURBED_SCENE_BYTES if targets.disturbance else SCENE_BYTES) * source.channels
    )
    for filled in context.workers.map("filling", work, grid, scene_bytes + _matrix_bytes(context)):
        for change in filled.changes:
            layer.replace(change)
        if context.ledger.on_spread:
            for spread in filled.spreads:
                context.ledger.on_spread(spread)
        rows, is_left = filled.repairs, filled.repairs.outcomes == Outcome.NO_FILL
        if (is_pending := filled.is_worth_refill & (rows.outcomes == Outcome.REPAIRED)).any():
            pending.append(rows.select(is_pending))
            rows = rows.select(~is_pending)
        if is_left.any():
            left.append(of_kind(select(filled.repairs.spans, is_left), *GAPS))
        context.ledger.enter(rows, _no_fill_reason(select(filled.repairs.spans, is_left), context.settings, layout))
    return FirstPass(layer, pending, join(*left))


def _no_fill_reason(left: Spans, settings: Settings, layout: Layout) -> str:
    longest = int((left["end"] - left["start"]).max(initial=0))
    if not layout.length or longest + SHORTEST_CONTEXT_FRAMES <= layout.length:
        return NO_FILL_REASON
    return (
        f"--window {settings.window} is {layout.length:,} samples, which leaves no audio around a gap of {longest:,}; "
        f"give --window {5 * longest} or more, or leave the option out"
    )


def _grid(source: Source, context: Context, layout: Layout, targets: Targets) -> list[range]:
    cells = max(1, frames_in(BLOCK_MS, source.rate) // layout.cell // -(-source.channels * source.rate // 200_000))
    return [block for block in blocks(source, cells * layout.cell) if context.damage.touches(block, *targets.kinds)]


def _matrix_bytes(context: Context) -> int:
    """What an engine holds for the longest gap, should it have a neighbour as long."""
    longest = max(context.damage.longest[kind] for kind in GAPS)
    return min(16 * longest**2, LARGEST_MATRIX_BYTES)


def _damage_around(block: range, context: Context, layout: Layout, targets: Targets) -> tuple[Spans, Spans]:
    """What an engine can fill, and the holes that it cannot."""
    margin = layout.reach + 2 * frames_in(LONGEST_GAP_MS, layout.rate)
    nearby = block.start - margin, block.stop + margin
    absent = absent_near(context.damage, *nearby)
    fits = is_estimable(absent, layout.rate)
    disturbed = context.damage.near(*nearby, targets.disturbance.kind) if targets.disturbance else NO_SPANS
    return join(select(absent, fits & targets.has_gaps), _in_pieces(disturbed, layout.rate)), select(absent, ~fits)


def _fill_block(
    source: Source,
    context: Context,
    layout: Layout,
    targets: Targets,
    engines: tuple[Engine, Engine],
    block: range,
) -> Filled:
    spans, unfilled = _damage_around(block, context, layout, targets)
    owned = in_time_order(select(spans, starts_in(spans, block)))
    if not len(owned) or context.purpose is not Purpose.REPAIR:
        return Filled(
            [], [], describe(owned, unless_kept(owned, Outcome.REPAIRED, context)), np.zeros(len(owned), bool)
        )
    with context.ledger.timing(owned):
        return _fill_spans(source, context, layout, targets, engines, block, owned, spans, unfilled)


def _fill_spans(
    source: Source,
    context: Context,
    layout: Layout,
    targets: Targets,
    engines: tuple[Engine, Engine],
    block: range,
    owned: Spans,
    spans: Spans,
    unfilled: Spans,
) -> Filled:
    """Fill the spans that the block owns. `spans` has their neighbours too, and `unfilled` the holes among them."""
    # Analysis frames count from the start, which must therefore not depend on the damage.
    start, stop = max(0, block.start - layout.reach), min(source.frames, int(owned["end"].max()) + layout.reach)
    stop = max(stop, block.stop) if targets.disturbance else stop
    scene = _scene(source, spans, unfilled, targets.disturbance, range(start, stop), block)
    wanted = paint(owned, source.channels, start, stop) & scene.damaged
    is_refilled = is_worth_refill(owned, spans, source.rate)
    provisional, kept = paint(select(owned, is_refilled), source.channels, start, stop), np.zeros_like(wanted)
    for kind in targets.kinds:
        if len(held := context.damage.kept(start, stop, kind)):
            kept |= paint(held, source.channels, start, stop) & paint(
                of_kind(owned, kind), source.channels, start, stop
            )
    repaired, spread, new_samples, new_spreads = scene.samples.copy(), None, [], []
    for channel in np.flatnonzero(wanted.any(axis=1)).tolist():
        where = np.flatnonzero(scene.damaged[channel])
        # A click keeps the music under it, so a change of note beside it costs next to nothing.
        has_gaps = scene.missing[channel].any()
        changes = find_changes(scene.samples[channel], scene.damaged[channel], source.rate) if has_gaps else where[:0]
        placements = place_windows(
            wanted[channel],
            scene.missing[channel],
            changes,
            scene.unfilled[channel],
            scene.origin,
            layout,
            provisional[channel],
        )
        stitched = overlap_add(
            where, placements, partial(_window, scene, channel, context.settings, source.rate), *engines
        )
        good = stitched.filled & wanted[channel][where]
        wanted[channel][where[good]] = False
        good &= ~kept[channel][where]
        repaired[channel][where[good]] = stitched.estimate[good]
        new_samples.append(Replacement(channel, where[good] + start, stitched.estimate[good]))
        if stitched.spread is not None:
            spread = np.zeros_like(repaired) if spread is None else spread
            spread[channel][where] = stitched.spread
            new_spreads.append(Replacement(channel, where[good] + start, stitched.spread[good]))

    samples, firsts = span_samples(owned, start, stop - start)
    outcomes = np.where(np.logical_or.reduceat(wanted.take(samples), firsts), Outcome.NO_FILL, Outcome.REPAIRED)
    change = np.abs(repaired.take(samples) - scene.samples.take(samples))
    spreads = None if spread is None else spread.take(samples)
    rows = describe(owned, unless_kept(owned, outcomes, context), np.maximum.reduceat(change, firsts), spreads)
    return Filled(new_samples, new_spreads, rows, is_refilled)


def _in_pieces(clicks: Spans, rate: int) -> Spans:
    """Unbroken crackle can be any length, so it is cut on a fixed grid."""
    piece = frames_in(LONGEST_GAP_MS, rate)
    counts = np.where(
        clicks["end"] - clicks["start"] > piece, (clicks["end"] - 1) // piece - clicks["start"] // piece + 1, 1
    )
    pieces, cells = clicks.repeat(counts), expand(clicks["start"] // piece, clicks["start"] // piece + counts)
    pieces["start"] = np.maximum(pieces["start"], cells * piece)
    pieces["end"] = np.where(counts.repeat(counts) > 1, np.minimum(pieces["end"], (cells + 1) * piece), pieces["end"])
    return pieces


def _scene(
    source: Source, spans: Spans, holes: Spans, disturbance: Disturbance | None, frames: range, block: range
) -> Scene:
    start, stop, floors = frames.start, frames.stop, np.zeros(source.channels)
    samples = read_sound(source, start, stop)
    unfilled = paint(holes, source.channels, start, stop)
    missing = paint(of_kind(spans, *GAPS), source.channels, start, stop)
    absent = missing | unfilled
    disturbed = paint(spans, source.channels, start, stop) & ~absent
    precision = np.zeros((*samples.shape, disturbance.bands if disturbance else 1))
    for channel in np.flatnonzero(disturbed.any(axis=1)):
        assert disturbance
        # Whatever a gap holds must not shape a click beside it.
        x = np.where(absent[channel], 0, samples[channel]) if absent[channel].any() else samples[channel]
        band = occupied_band(x[: block.stop - start], source.rate)
        where, rows = disturbance.precision(x, disturbed[channel], absent[channel], source.rate, band)
        precision[channel][where], floors[channel], disturbed[channel] = rows, band.floor, False
        disturbed[channel][where] = True
    return Scene(start, samples, absent | disturbed, missing, unfilled, precision, floors)


def _window(scene: Scene, channel: int, settings: Settings, rate: int, placement: Placement) -> Window:
    start, core_start, core_stop, stop, order, passes, _, steady = placement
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
        range(steady[0] - start, steady[1] - start),
        # An empty band says much about a gap. A copied click rings in it beyond any span, and only misleads.
        0.0 if scene.missing[channel, core_start:core_stop].any() else scene.floors[channel],
    )
