"""Estimating rumble through a recording, at a low rate, and subtracting it where it is found."""

from functools import partial

import numpy as np

from restore_cli.analysis.low_noise.presence import is_present, steady_power
from restore_cli.analysis.low_noise.separation import RATE, rumble_in
from restore_cli.dsp.arrays import Flags, Floats, Singles
from restore_cli.dsp.resample import resample
from restore_cli.pipeline.accounts import enter_changes
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.layer import Layer
from restore_cli.pipeline.work import Work
from restore_cli.stages.rumble import RUMBLE, RUMBLE_DBFS
from restore_cli.streaming.blocks import blocks, held_for
from restore_cli.streaming.source import Source, read_singles, spare_silence
from restore_cli.streaming.spill import SpillStore

# Whole seconds, which are whole frames at both rates.
BLOCK_SECONDS = 4
MARGIN_SECONDS = 2  # so each floor is measured over 8 s
SHORTEST_SECONDS = 2
FILTER_SHARE = 4  # the resampler's filter has died away within this share of a second


def find(source: Source, context: Context, search: bool) -> SpillStore:
    """Returns the rumble at the low rate, wherever it was found or not."""
    grid, low, powers, rumble = blocks(source, BLOCK_SECONDS * source.rate), SpillStore(), SpillStore(), SpillStore()
    lowered = context.workers.map("finding rumble", partial(_lowered, source), grid, _held_bytes(source))
    for block, (samples, power) in zip(grid, lowered):
        low.put(*_low_span(source, block), samples)
        powers.put(*_low_span(source, block), power)
    verdicts, levels = list[Flags](), list[float]()
    for start, estimate, steady, verdict in context.workers.map(
        "measuring rumble", partial(_estimated, source, low, powers), grid
    ):
        rumble.put(start, start + estimate.shape[1], estimate)
        verdicts.append(verdict)
        levels.append(float(steady.mean()))
    if search and source.frames >= SHORTEST_SECONDS * source.rate:
        flags = zip(grid, _bridged(np.array(verdicts)))
        context.damage.add_flags((row[:, None].repeat(len(block), axis=1) for block, row in flags), RUMBLE)
    if heard := [level for block, level in zip(grid, levels) if level and context.damage.touches(block, RUMBLE)]:
        context.ledger.measure(RUMBLE_DBFS, round(float(10 * np.log10(np.median(heard))), 1))
    return rumble


def apply(source: Source, rumble: SpillStore, context: Context) -> Layer:
    def correction(block: range) -> Singles:
        start, stop = _low_span(source, block)
        inverse = np.empty((source.channels, len(block)), np.float32)
        for row, low in zip(inverse, _summed(rumble, source, start - RATE, stop + RATE)):
            row[:] = resample(-low.astype(np.float32), RATE, source.rate)[source.rate :][: len(block)]
        return spare_silence(inverse, read_singles(source, block.start, block.stop))

    layer = Layer(source, context.damage, RUMBLE)
    grid = [block for block in blocks(source, BLOCK_SECONDS * source.rate) if context.damage.touches(block, RUMBLE)]
    for block, values in zip(grid, context.workers.map("removing rumble", correction, grid, _held_bytes(source))):
        layer.add(block.start, values)
    enter_changes(layer, context, RUMBLE)
    return layer


def has_rumble_near(source: Source, frame: int) -> Flags:
    """For each channel, by the few seconds around the frame alone."""
    length = (BLOCK_SECONDS + 2 * MARGIN_SECONDS) * source.rate
    start = max(0, min(frame - length // 2, source.frames - length))
    if source.frames < SHORTEST_SECONDS * source.rate:
        return np.zeros(source.channels, bool)
    samples, powers = _lowered(source, range(start, min(start + length, source.frames)))
    return is_present(*rumble_in(samples, powers), samples, powers)


def _held_bytes(source: Source) -> int:
    return held_for(source, (BLOCK_SECONDS + 2) * source.rate, 8)


def _low_span(source: Source, block: range) -> tuple[int, int]:
    return block.start * RATE // source.rate, -(-block.stop * RATE // source.rate)


def _lowered(source: Source, block: range) -> tuple[Floats, Floats]:
    """The block at the low rate, and each channel's power at the full one."""
    start, stop = _low_span(source, block)
    samples = read_singles(source, block.start - source.rate, block.stop + source.rate // FILTER_SHARE)
    power = np.array([x[source.rate :][: len(block)].var() for x in samples], np.float64)
    return resample(samples, source.rate, RATE)[:, RATE:][:, : stop - start].astype(np.float64), power


def _summed(shelf: SpillStore, source: Source, start: int, stop: int) -> Floats:
    """All that the shelf holds of these low frames. Beyond the recording's ends it is mirrored."""
    first, last = max(0, start), min(stop, _low_span(source, range(source.frames))[1])
    total = np.zeros((source.channels, last - first))
    shelf.add_to(total, first)
    return np.pad(total, ((0, 0), (first - start, stop - last)), "reflect")


def _estimated(source: Source, low: SpillStore, powers: SpillStore, block: range) -> tuple[int, Floats, Floats, Flags]:
    """The block's rumble and where it starts, with ramps that sum to one with its neighbours'; its power; a verdict."""
    (start, stop), frames = _low_span(source, block), _low_span(source, range(source.frames))[1]
    margin, length = MARGIN_SECONDS * RATE, (BLOCK_SECONDS + 2 * MARGIN_SECONDS) * RATE
    first = max(0, min(start - margin, frames - length))
    last = min(frames, first + length)
    samples = _summed(low, source, first, last)
    music = np.mean([power for _, (power,) in powers.get(first, last)], axis=0)
    estimate, chances = rumble_in(samples, music)
    places = np.arange(first, last) + 0.5
    rising = np.clip((places - start) / RATE + 0.5, 0, 1) if start else 1
    falling = np.clip((stop - places) / RATE + 0.5, 0, 1) if stop < frames else 1
    return first, estimate * rising * falling, steady_power(estimate), is_present(estimate, chances, samples, music)


def _bridged(verdicts: Flags) -> Flags:
    """Blocks by channels. Rumble that loud bass hides for a block has not stopped, and one block alone is music."""
    padded = np.pad(verdicts.astype(int), ((1, 1), (0, 0)), "reflect")
    return np.asarray(padded[:-2] + padded[1:-1] + padded[2:] >= 2) if len(verdicts) > 2 else verdicts


WORK = Work(find, apply)
