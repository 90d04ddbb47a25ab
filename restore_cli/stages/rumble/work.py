"""Estimating rumble through a recording, at a low rate, and subtracting it where it is found."""

from functools import partial

import numpy as np

from restore_cli.analysis.low_noise.presence import SHORTEST_SECONDS, WINDOW_SECONDS, is_present, lowered, steady_power
from restore_cli.analysis.low_noise.separation import RATE, low_frames, rumble_in
from restore_cli.damage.spans import make_spans
from restore_cli.dsp.arrays import Flags, Floats, Singles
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
    grid, verdicts, levels = context.needed(whole, WINDOW_SECONDS * source.rate), list[Flags](), list[float]()
    for start, estimate, steady, verdict in context.workers.map(
        "measuring rumble", partial(_estimated, source, low, powers), grid
    ):
        finding.scratch.put(start, start + estimate.shape[1], estimate)
        verdicts.append(verdict)
        levels.append(float(steady.mean()))
    if search and source.frames >= SHORTEST_SECONDS * source.rate:
        index, channel = _bridged(np.array(verdicts)).nonzero()
        starts, stops = np.array([(block.start, block.stop) for block in grid])[index].T
        finding.damage.add(make_spans(starts, stops, channel, RUMBLE))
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


def _estimated(source: Source, low: SpillStore, powers: SpillStore, block: range) -> tuple[int, Floats, Floats, Flags]:
    """Where the block's estimate starts; the estimate, faded to meet its neighbours'; its power; and a verdict."""
    own, length = low_frames(block, source.rate), _low_length(source)
    window = window_from(own.start - MARGIN_SECONDS * RATE, WINDOW_SECONDS * RATE, length)
    samples = _summed(low, source, window)
    music = np.mean([power for _, (power,) in powers.get(window.start, window.stop)], axis=0)
    estimate, chances = rumble_in(samples, music)
    faded = estimate * crossfade(window, own, FADE_SECONDS * RATE, length)
    return window.start, faded, steady_power(estimate), is_present(estimate, chances, samples, music)


def _bridged(verdicts: Flags) -> Flags:
    """A majority vote of each block and its two neighbours. Loud bass may hide rumble for a block, or mimic it."""
    padded = np.pad(verdicts.astype(int), ((1, 1), (0, 0)), "reflect")
    return np.asarray(padded[:-2] + padded[1:-1] + padded[2:] >= 2) if len(verdicts) > 2 else verdicts


WORK = Work(find, apply)
