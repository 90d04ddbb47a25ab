"""Measuring the noise through a recording: its cells, its steady spectrum, and from those its floor."""

from collections.abc import Iterable
from functools import partial, reduce
from itertools import islice
from typing import NamedTuple

import numpy as np

from restore_cli.analysis.judge import Row
from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.noise_print import noise_print_frames
from restore_cli.stages.hiss.bands import mean_power, step_frames
from restore_cli.stages.hiss.evidence import PART_STEPS, stretch_evidence
from restore_cli.stages.hiss.floor import (
    MEAN,
    estimate_floor,
    measure_cells,
    printed_floor,
    without_cliffs,
    without_rumble,
)
from restore_cli.stages.hiss.grid import block_grid, held_bytes, read_steps, steady_at, steps_of, stored_steps
from restore_cli.stages.hiss.low_end import with_low_end
from restore_cli.stages.hiss.steady import SteadyNoise, steady_noise
from restore_cli.streaming.blocks import equal_blocks
from restore_cli.streaming.source import Source, read_singles
from restore_cli.streaming.spill import SpillStore

MEASURING_BYTES = 8  # held for each sample of a pair of channels
# The floor is estimated for about 48 s at a time, with 12 s on each side. Each such stretch has one steady noise.
STRETCH_STEPS, CONTEXT_STEPS = 256, 64
FULL_STRETCH_CHANNELS = 6  # with more, stretches are shorter, to bound memory


class NoisePrint(NamedTuple):
    """What is measured in the stretch that `--noise-from` names."""

    floor: Singles  # channels by bands
    steady: SteadyNoise


def measure(
    source: Source, context: Context, noise_print: NoisePrint | None
) -> tuple[SpillStore, SpillStore, list[range]]:
    """The cells of each block, the steady noise of each stretch, and the stretches."""
    cells, steadies, step = SpillStore(), SpillStore(), step_frames(source.rate)
    grid = context.needed(block_grid(source), CONTEXT_STEPS * step)
    stretch_frames = STRETCH_STEPS * step * min(1, FULL_STRETCH_CHANNELS / source.channels)
    count = np.clip(round((grid[-1].stop - grid[0].start) / stretch_frames), 1, len(grid))
    measured = context.workers.map("measuring hiss", partial(_cells, source), grid, held_bytes(source, MEASURING_BYTES))
    results, stretches = zip(measured, grid), []
    for indices in equal_blocks(len(grid), count):
        frames = []
        for (own_cells, own_frames), block in islice(results, len(indices)):
            cells.put(block.start, block.stop, own_cells)
            frames.append(own_frames)
        stretches.append(stretch := range(grid[indices[0]].start, grid[indices[-1]].stop))
        steady = noise_print.steady if noise_print else _steady_noises(map(np.concatenate, zip(*frames)), source.rate)
        steadies.put(stretch.start, stretch.stop, *steady)
    return cells, steadies, stretches


def _steady_noises(channels: Iterable[Singles], rate: int) -> SteadyNoise:
    return SteadyNoise(*map(np.array, zip(*(steady_noise(frames, rate) for frames in channels))))


def _cells(source: Source, block: range) -> tuple[Singles, tuple[Singles, ...]]:
    """Channels by measures by steps by bands, and each channel's frames for the steady noise."""
    cells, frames = zip(*(measure_cells(x, source.rate) for x in read_steps(source, steps_of(source, block))))
    return np.array(cells), frames


def floor_through(
    source: Source,
    context: Context,
    cells: SpillStore,
    steadies: SpillStore,
    seen: range,
    noise_print: NoisePrint | None,
    stretch: range,
) -> tuple[Singles, Floats, dict[range, list[Row]]]:
    """The floor through a stretch, each channel's mean power around it, and the evidence of each part and channel.

    `cells` covers the frames `seen`.
    """
    own, whole = steps_of(source, stretch), steps_of(source, seen)
    around = range(max(whole.start, own.start - CONTEXT_STEPS), min(whole.stop, own.stop + CONTEXT_STEPS))
    measured = stored_steps(source, cells, around)
    steady = list(map(SteadyNoise, *steady_at(steadies, stretch.start)))  # for each channel
    if noise_print is None:
        floors = [
            estimate_floor(*each, source.rate)[own.start - around.start :][: len(own)] for each in zip(measured, steady)
        ]
    else:
        floors = list(noise_print.floor[:, None].repeat(len(own), axis=1))
    powers = mean_power(np.exp(measured[:, MEAN]), source.rate).mean(axis=1, keepdims=True)
    step, evidence, measured = step_frames(source.rate), {}, measured[:, :, own.start - around.start :]
    for part in equal_blocks(len(own), max(1, round(len(own) / PART_STEPS))):
        steps = slice(part.start, part.stop)
        evidence[stretch[part.start * step : part.stop * step]] = [
            stretch_evidence(each[:, steps], without_rumble(floor[steps], source.rate), own_steady, source.rate)
            for each, floor, own_steady in zip(measured, floors, steady)
        ]
    floor = with_low_end(np.array(floors), powers, source, stretch, context)
    return np.array([without_cliffs(each, source.rate) for each in floor]), powers, evidence


def measure_print(source: Source, context: Context) -> NoisePrint | None:
    frames = noise_print_frames(source, context.settings)
    if frames is None:
        return None

    def channel(index: int) -> Singles:
        return np.asarray(read_singles(source, frames.start, frames.stop, slice(index, index + 1))[0])

    is_sounding = reduce(np.logical_or, (channel(index) != 0 for index in range(source.channels)))
    spare = -int(np.count_nonzero(is_sounding)) % step_frames(source.rate)
    # Mirrored to a whole step, so that no music beside it is heard.
    sounding = (np.pad(channel(index)[is_sounding], (0, spare), "reflect") for index in range(source.channels))
    cells, long_frames = zip(*(measure_cells(x, source.rate) for x in sounding))
    return NoisePrint(np.array([printed_floor(each) for each in cells]), _steady_noises(long_frames, source.rate))
