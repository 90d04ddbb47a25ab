"""Estimating rumble through a recording, at a low rate, and subtracting it where it is found."""

from functools import partial

import numpy as np

from restore_cli.analysis.judge import Evidence, joined
from restore_cli.analysis.low_noise.evidence import (
    QUIETEST_DBFS,
    SHORTEST_SECONDS,
    WINDOW_SECONDS,
    in_context,
    lowered,
    steady_power,
    window_evidence,
)
from restore_cli.analysis.low_noise.separation import RATE, low_frames, rumble_in
from restore_cli.analysis.measurements import ChannelGroup
from restore_cli.analysis.neighbours import each_block_and_channel
from restore_cli.damage.spans import select
from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.dsp.resample import resample
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.entering import enter_changes
from restore_cli.pipeline.finding import Finding
from restore_cli.pipeline.layer import Layer
from restore_cli.pipeline.work import Work
from restore_cli.stages.rumble import RUMBLE, RUMBLE_DBFS
from restore_cli.streaming.blocks import blocks, crossfade, held_for, window_from, with_margins
from restore_cli.streaming.source import Source, read_singles, spare_silence
from restore_cli.streaming.spill import SpillStore

BLOCK_SECONDS = 4  # whole seconds, which are whole frames at both rates
MARGIN_SECONDS = (WINDOW_SECONDS - BLOCK_SECONDS) // 2
FADE_SECONDS = 0.5  # on each side of a border between blocks


def find(source: Source, context: Context, search: bool) -> Finding:
    """Its scratch holds the rumble at the low rate, wherever it was found or not."""
    whole, low, powers, finding = blocks(source, BLOCK_SECONDS * source.rate), SpillStore(), SpillStore(), Finding()
    grid = context.needed(whole, 2 * WINDOW_SECONDS * source.rate)
    parts = context.workers.map("finding rumble", partial(lowered, source), grid, _held_bytes(source))
    for block, (samples, power) in zip(grid, parts):
        frames = low_frames(block, source.rate)
        low.put(frames.start, frames.stop, samples)
        powers.put(frames.start, frames.stop, power)
    grid, rows, levels = context.needed(whole, WINDOW_SECONDS * source.rate), list[Evidence](), list[float]()
    for start, estimate, steady, evidence in context.workers.map(
        "measuring rumble", partial(_estimated, source, context.measured.channel_groups, low, powers), grid
    ):
        finding.scratch.put(start, start + estimate.shape[1], estimate)
        rows.append(evidence)
        levels.append(float(steady.mean()))
    if search and any(rows):
        spans, places = each_block_and_channel(grid, source.channels, RUMBLE)
        suspects = finding.suspects["rumble"] = context.judge.weigh("rumble", spans, joined(rows) | places, in_context)
        is_audible = suspects.evidence["_level_dbfs"] > QUIETEST_DBFS
        finding.damage.add(select(suspects.weighed_spans, suspects.are_plausible & is_audible))
    is_rumbling = (context.damage.touches(block, RUMBLE) or finding.damage.touches(block, RUMBLE) for block in grid)
    if heard := [level for level, is_due in zip(levels, is_rumbling) if level and is_due]:
        finding.figures[RUMBLE_DBFS.name] = round(float(10 * np.log10(np.median(heard))), 1)
    return finding


def apply(source: Source, finding: Finding, context: Context) -> Layer:
    def correction(block: range) -> Singles:
        frames, inverse = low_frames(block, source.rate), np.empty((source.channels, len(block)), np.float32)
        for row, low in zip(inverse, _summed(finding.scratch, source, frames, RATE)):
            row[:] = resample(-low.astype(np.float32), RATE, source.rate)[source.rate :][: len(block)]
        return spare_silence(inverse, read_singles(source, block.start, block.stop))

    layer = Layer(source, context.damage, RUMBLE)
    grid = [block for block in blocks(source, BLOCK_SECONDS * source.rate) if context.damage.touches(block, RUMBLE)]
    for block, values in zip(grid, context.repairs("removing rumble", correction, grid, _held_bytes(source))):
        layer.add(block.start, values)
    enter_changes(layer, context, RUMBLE)
    return layer


def _held_bytes(source: Source) -> int:
    return held_for(source, (BLOCK_SECONDS + 2) * source.rate, 8)


def _low_length(source: Source) -> int:
    return len(low_frames(range(source.frames), source.rate))


def _summed(store: SpillStore, source: Source, frames: range, margin: int = 0) -> Floats:
    """All that the store holds of these low frames and their margins, which are mirrored at the recording's ends."""
    wide = with_margins(frames, margin, _low_length(source))
    total = np.zeros((source.channels, len(wide)))
    store.add_to(total, wide.start)
    return np.pad(total, ((0, 0), (wide.start - frames.start + margin, frames.stop + margin - wide.stop)), "reflect")


def _estimated(
    source: Source, groups: list[ChannelGroup], low: SpillStore, powers: SpillStore, block: range
) -> tuple[int, Floats, Floats, Evidence]:
    """Where the block's estimate starts; the estimate, faded to meet its neighbours'; its power; and its evidence."""
    own, length = low_frames(block, source.rate), _low_length(source)
    window = window_from(own.start - MARGIN_SECONDS * RATE, WINDOW_SECONDS * RATE, length)
    samples = _summed(low, source, window)
    music = np.mean([power for _, (power,) in powers.get(window.start, window.stop)], axis=0)
    estimate, chances = rumble_in(samples, music, groups)
    faded = crossfade(estimate.copy(), window, own, FADE_SECONDS * RATE, length)
    is_judged = source.frames >= SHORTEST_SECONDS * source.rate
    evidence = window_evidence(estimate, chances, samples, music, groups) if is_judged else {}
    return window.start, faded, steady_power(estimate), evidence


WORK = Work(find, apply)
