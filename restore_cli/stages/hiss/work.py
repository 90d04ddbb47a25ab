"""Measuring hiss through a recording, and lowering it."""

from functools import partial
from typing import NamedTuple

import numpy as np

from restore_cli.basics.errors import UsageError
from restore_cli.basics.options import parse_stretch
from restore_cli.basics.times import clock
from restore_cli.damage.spans import make_spans
from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.engines.gabor.denoise import EFFORTS, hiss_in
from restore_cli.pipeline.accounts import enter_changes
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.layer import Layer
from restore_cli.pipeline.shelf import Shelf
from restore_cli.pipeline.source import Source, blocks, crossfade, read_sound, spare_silence
from restore_cli.pipeline.work import Work
from restore_cli.stages.hiss import HISS, HISS_DBFS
from restore_cli.stages.hiss.floor import (
    MEAN,
    Hiss,
    band_centres_hz,
    estimate_hiss,
    mean_power,
    measure_cells,
    printed_hiss,
    step_frames,
)

BLOCK_STEPS = 44  # with its margins, a length that the transforms like
BLOCK_SAMPLES = 3 * 2**18  # of all channels, which bounds memory at high rates
MARGIN_STEPS = 2
FAST_STRIDE = 4  # a long file has evidence to spare
NEIGHBOURHOOD_SECONDS = 30  # on each side of a block, for its spectrum
# Hiss this far under the music, or this near to 16-bit rounding, is not worth changing every sample for.
INAUDIBLE_DB, INAUDIBLE_DBFS = -58, -90


class Measured(NamedTuple):
    source: Source
    cells: Shelf
    noise_print: list[Floats] | None


def find(source: Source, context: Context, search: bool) -> Measured:
    """If any channel has audible hiss, mark them all from end to end."""
    measured, grid = _measure(source, context), _grid(source)
    grid = grid[:: max(1, NEIGHBOURHOOD_SECONDS * source.rate // len(grid[0]))]  # each estimate covers its neighbours
    (hiss, music), powers = np.zeros((2, source.channels)), []
    for block in grid:
        spectra, log_levels = map(np.array, zip(*_block_hiss(measured, block)))
        hiss += [mean_power(each, source.rate) / len(grid) for each in spectra]
        powers.append(mean_power(spectra, source.rate) * np.exp(np.median(log_levels)))
    for _, (cells,) in measured.cells.get():
        music += [
            mean_power(each[MEAN], source.rate) * each.shape[1] * step_frames(source.rate) / source.frames
            for each in cells
        ]
    is_audible = (hiss > music * 10 ** (INAUDIBLE_DB / 10)) & (hiss > 10 ** (INAUDIBLE_DBFS / 10))
    if search and (is_audible.any() or measured.noise_print):
        context.damage.add(make_spans([0] * source.channels, source.frames, range(source.channels), HISS))
    if HISS in context.damage:
        context.ledger.measure(HISS_DBFS, round(float(10 * np.log10(np.median(powers))), 1))
    return measured


def apply(source: Source, measured: Measured, context: Context) -> Layer:
    layer = Layer(source, context.damage, HISS)
    grid = [block for block in _grid(source) if context.damage.touches(block, HISS)]
    for start, correction in context.workers.map("lowering hiss", partial(_lower, measured, context), grid):
        layer.add(start, correction)
    enter_changes(layer, context, HISS)
    return layer


def _grid(source: Source) -> list[range]:
    step = step_frames(source.rate)
    return blocks(source, min(BLOCK_STEPS, max(8, BLOCK_SAMPLES // step // source.channels)) * step)


def _cells(source: Source, stride: int, block: range) -> Singles:
    """Channels by measures by steps by bands."""
    step = step_frames(source.rate)
    samples = read_sound(source, block.start - step, block.start + (max(1, round(len(block) / step)) + 1) * step)
    cells = np.array([measure_cells(x, source.rate, stride) for x in samples])
    return cells.repeat(stride, axis=2)[:, :, : samples.shape[1] // step - 2]


def _measure(source: Source, context: Context) -> Measured:
    shelf, grid, noise_print = Shelf(), _grid(source), _noise_print(source, context)
    is_ample = source.frames > 2 * NEIGHBOURHOOD_SECONDS * source.rate
    stride = FAST_STRIDE if context.settings.effort == "fast" and is_ample else 1
    for block, cells in zip(
        grid, context.workers.map("measuring hiss", partial(_cells, source, stride), grid), strict=True
    ):
        shelf.put(block.start, block.stop, cells)
    return Measured(source, shelf, noise_print)


def _noise_print(source: Source, context: Context) -> list[Floats] | None:
    if context.settings.noise_from is None:
        return None
    start, stop = (time.nearest_frame(source.rate, "seconds") for time in parse_stretch(context.settings.noise_from))
    step, name = step_frames(source.rate), f"noise-from: {context.settings.noise_from}"
    if stop > source.frames + source.rate // 1000:
        raise UsageError(f"{name} goes past the end of the audio, at {clock(source.frames, source.rate)}")
    if stop - start < source.rate // 10:
        raise UsageError(f"{name} is too short; give START-END at least 0.1 s apart")
    samples = read_sound(source, start, min(stop, source.frames, start + 60 * source.rate))
    samples = np.pad(samples, ((0, 0), (step, 2 * step)), "reflect")  # so that no music beside it is heard
    spectra = [printed_hiss(measure_cells(x, source.rate)) for x in samples]
    heard = [spectrum for spectrum in spectra if spectrum is not None]
    if not heard:
        raise UsageError(f"{name} is digital silence; choose a stretch with hiss in it")
    return [heard[0] - 30 if spectrum is None else spectrum for spectrum in spectra]


def _block_hiss(measured: Measured, block: range) -> list[Hiss]:
    """For each channel, with the level at each step of the block, its margins and one more."""
    source, steps = measured.source, np.arange(-MARGIN_STEPS - 1, BLOCK_STEPS + MARGIN_STEPS + 1)
    if measured.noise_print:
        return [Hiss(spectrum, np.zeros(len(steps))) for spectrum in measured.noise_print]
    reach = NEIGHBOURHOOD_SECONDS * source.rate
    starts, parts = zip(*measured.cells.get(block.start - reach, block.stop + reach))
    steps += (block.start - starts[0]) // step_frames(source.rate)
    estimates = (estimate_hiss(cells, source.rate) for cells in np.concatenate([part[0] for part in parts], axis=2))
    return [Hiss(spectrum, level.take(steps, mode="clip")) for spectrum, level in estimates]


def _lower(measured: Measured, context: Context, block: range) -> tuple[int, Singles]:
    source, settings, step = measured.source, context.settings, step_frames(measured.source.rate)
    margin, hiss = MARGIN_STEPS * step, _block_hiss(measured, block)
    samples = read_sound(source, block.start - margin, block.stop + margin)
    spectra, levels = np.array([each.log_spectrum for each in hiss]), np.exp([each.log_level / 2 for each in hiss])
    # A straight line from the middle of each step to the next.
    slopes, ramp = np.diff(levels).astype(np.float32), np.arange(step, dtype=np.float32) / step
    lines = np.add(slopes[..., None] * ramp, levels[:, :-1, None], dtype=np.float32)
    level = lines.reshape(len(levels), -1)[:, step // 2 :][:, : samples.shape[1]]
    steady = np.divide(samples, level, dtype=np.float32)
    effort, hertz = EFFORTS[settings.effort], band_centres_hz(source.rate)
    for pair in (slice(first, first + 2) for first in range(0, source.channels, 2)):
        generator = np.random.default_rng([settings.seed, block.start])
        level[pair] *= hiss_in(steady[pair], spectra[pair], hertz, source.rate, effort, generator)
    correction = level
    # What is left is a scaled copy of the hiss, which is why the floor stays even.
    correction *= np.float32(10 ** (-settings.reduction / 20) - 1)
    return crossfade(spare_silence(correction, samples), block, margin, step // 2, source.frames)


WORK = Work(find, apply)
