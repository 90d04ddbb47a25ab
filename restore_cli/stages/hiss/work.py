"""Measuring hiss through a recording, and lowering it."""

from functools import partial, reduce

import numpy as np

from restore_cli.analysis.judge import Row, as_columns
from restore_cli.analysis.measurements import ChannelGroup
from restore_cli.analysis.neighbours import each_block_and_channel
from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.entering import enter_changes, whole_channels
from restore_cli.pipeline.excerpts import where_repaired
from restore_cli.pipeline.finding import Finding
from restore_cli.pipeline.layer import Layer
from restore_cli.pipeline.noise_print import noise_print_frames
from restore_cli.pipeline.work import Work
from restore_cli.stages.hiss import HISS, HISS_DBFS
from restore_cli.stages.hiss.bands import centres_hz, mean_power, step_frames
from restore_cli.stages.hiss.believed import believed_floors
from restore_cli.stages.hiss.evidence import PART_STEPS, in_context, stretch_evidence
from restore_cli.stages.hiss.floor import (
    MEAN,
    estimate_floor,
    measure_cells,
    printed_floor,
    without_cliffs,
    without_rumble,
)
from restore_cli.stages.hiss.low_end import with_low_end
from restore_cli.stages.hiss.separation import evened, music_in
from restore_cli.streaming.blocks import blocks, crossfade, equal_blocks, held_for, with_margins
from restore_cli.streaming.source import Source, read_singles, spare_silence
from restore_cli.streaming.spill import SpillStore
from restore_cli.streaming.workers import LIGHT_BYTES, MB

BLOCK_STEPS, LEAST_BLOCK_STEPS, MARGIN_STEPS = 16, 6, 2
# The most samples in a block: of all channels, and of one pair with its margins. They bound memory at high rates.
BLOCK_SAMPLES, PAIR_SAMPLES = 2**20, 740_000
# Held for each sample of a pair of channels.
MEASURING_BYTES, QUICK_BYTES, LOWERING_BYTES = 8, 40, 115
STRETCH_STEPS, CONTEXT_STEPS = 512, 64  # the floor is estimated this much at a time, with 12 s on each side
FLOOR_HELD_BYTES, LOW_END_SECONDS = 44 * MB, 10  # and the audio that may be read at once to judge its low end
# Hiss is judged above the notes' fundamentals, where it is heard and where music leaves it bare. So far under the
# music, or so near to 16-bit rounding, it is not worth changing every sample for.
TREBLE_HZ, INAUDIBLE_DB, INAUDIBLE_DBFS = 1500, -58, -90
AUDIBLE_SHARE, AUDIBLE_STEPS = 0.3, 54  # of a short file, or these 10 s of a long one
UNLIKE_DB = 12  # channels whose noise differs by more are not given one gain


def find(source: Source, context: Context, search: bool) -> Finding:
    """Its arrays are the floor, as channels by steps by bands. Audible hiss in any channel marks all of them whole."""
    noise_print = _noise_print(source, context)
    source = source if noise_print is not None else where_repaired(source, context)
    step, cells, finding, levels = step_frames(source.rate), SpillStore(), Finding(), []
    grid = context.needed(_grid(source), CONTEXT_STEPS * step)
    measured = context.workers.map(
        "measuring hiss", partial(_cells, source), grid, _held_bytes(source, MEASURING_BYTES)
    )
    for own, block in zip(measured, grid):
        cells.put(block.start, block.stop, own)
    seen = range(grid[0].start, grid[-1].stop)
    stretches = [seen[at : at + STRETCH_STEPS * step] for at in range(0, len(seen), STRETCH_STEPS * step)]
    held_bytes = FLOOR_HELD_BYTES + held_for(source, LOW_END_SECONDS * source.rate, 0)
    estimate, floors = partial(_floor, source, context, cells, seen, noise_print), SpillStore()
    parts, rows = list[range](), list[Row]()
    for (floor, music, evidence), stretch in zip(
        context.workers.map("measuring hiss", estimate, stretches, held_bytes), stretches
    ):
        floors.put(stretch.start, stretch.stop, floor, music)
        parts += evidence
        rows += [row for channels in evidence.values() for row in channels]
    spans, places = each_block_and_channel(parts, source.channels, HISS)
    is_certain = np.full(len(spans), float(noise_print is not None))
    suspects = context.judge.weigh("hiss", spans, as_columns(rows) | places | {"_is_certain": is_certain}, in_context)
    for stretch, floor, music in believed_floors(floors, suspects, step):
        finding.arrays.put(stretch.start, stretch.stop, floor)
        floor = without_rumble(floor, source.rate)
        treble = mean_power(floor * (centres_hz(source.rate) > TREBLE_HZ), source.rate)
        is_audible = treble > np.maximum(music * 10 ** (INAUDIBLE_DB / 10), 10 ** (INAUDIBLE_DBFS / 10))
        levels.append(mean_power(floor, source.rate).mean(axis=0)[is_audible.any(axis=0) | (noise_print is not None)])
    heard, finding.suspects["hiss"] = np.concatenate(levels), suspects
    if len(heard) >= min(AUDIBLE_SHARE * len(seen) / step, AUDIBLE_STEPS):
        finding.damage.add(whole_channels(context.input, range(source.channels), HISS))
    if len(heard):
        finding.figures[HISS_DBFS.name] = round(float(10 * np.log10(np.median(heard))), 1)
    return finding


def apply(source: Source, finding: Finding, context: Context) -> Layer:
    layer = Layer(source, context.damage, HISS)
    grid = [block for block in _grid(source) if context.damage.touches(block, HISS)]
    is_quick = context.settings.effort == "fast" and context.settings.method != "gabor-smc"
    held_bytes = _held_bytes(source, QUICK_BYTES if is_quick else LOWERING_BYTES)
    lower = partial(_lower, source, finding.arrays, context)
    for start, correction in context.repairs("lowering hiss", lower, grid, held_bytes):
        layer.add(start, correction)
    enter_changes(layer, context, HISS)
    return layer


def _grid(source: Source) -> list[range]:
    step = step_frames(source.rate)
    padded_steps = PAIR_SAMPLES // min(2, source.channels) // step
    steps = min(BLOCK_STEPS, BLOCK_SAMPLES // source.channels // step, padded_steps - 2 * MARGIN_STEPS)
    return blocks(source, max(steps, LEAST_BLOCK_STEPS) * step)


def _held_bytes(source: Source, bytes_a_sample: int) -> int:
    """For one block. At low rates it is the network that takes most, and that does not shrink with the rate."""
    frames = len(_grid(source)[0]) + 2 * MARGIN_STEPS * step_frames(source.rate)
    return max(held_for(source, frames, bytes_a_sample * min(2, source.channels)), LIGHT_BYTES)


def _steps(source: Source, block: range, margin: int = 0) -> range:
    step = step_frames(source.rate)
    return range(block.start // step - margin, -(-block.stop // step) + margin)


def _read(source: Source, steps: range) -> Singles:
    step = step_frames(source.rate)
    return read_singles(source, steps.start * step, steps.stop * step)


def _stored_steps(source: Source, store: SpillStore, steps: range) -> Singles:
    """Arrays whose last axes are steps by bands, joined. Beyond the audio, the nearest step stands in."""
    step = step_frames(source.rate)
    starts, parts = zip(*store.get(steps.start * step, steps.stop * step))
    joined = np.concatenate([part[0] for part in parts], axis=-2)
    return np.asarray(joined.take(np.array(steps) - starts[0] // step, axis=-2, mode="clip"))


def _cells(source: Source, block: range) -> Singles:
    """Channels by measures by steps by bands."""
    return np.array([measure_cells(x, source.rate) for x in _read(source, _steps(source, block))])


def _floor(
    source: Source, context: Context, cells: SpillStore, seen: range, noise_print: Singles | None, stretch: range
) -> tuple[Singles, Floats, dict[range, list[Row]]]:
    """The floor through a stretch, each channel's mean power around it, and the evidence of each part and channel.

    `cells` covers the frames `seen`.
    """
    own, whole = _steps(source, stretch), _steps(source, seen)
    around = range(max(whole.start, own.start - CONTEXT_STEPS), min(whole.stop, own.stop + CONTEXT_STEPS))
    measured = _stored_steps(source, cells, around)
    if noise_print is None:
        floors = [estimate_floor(each, source.rate)[own.start - around.start :][: len(own)] for each in measured]
    else:
        floors = list(noise_print[:, None].repeat(len(own), axis=1))
    powers = mean_power(np.exp(measured[:, MEAN]), source.rate).mean(axis=1, keepdims=True)
    step, evidence, measured = step_frames(source.rate), {}, measured[:, :, own.start - around.start :]
    for part in equal_blocks(len(own), max(1, round(len(own) / PART_STEPS))):
        steps = slice(part.start, part.stop)
        evidence[stretch[part.start * step : part.stop * step]] = [
            stretch_evidence(each[:, steps], without_rumble(floor[steps], source.rate), source.rate)
            for each, floor in zip(measured, floors)
        ]
    floor = with_low_end(np.array(floors), powers, source, stretch, context)
    return np.array([without_cliffs(each, source.rate) for each in floor]), powers, evidence


def _noise_print(source: Source, context: Context) -> Singles | None:
    """The floor in the stretch that `--noise-from` names, as channels by bands."""
    frames = noise_print_frames(source, context.settings)
    if frames is None:
        return None

    def channel(index: int) -> Singles:
        return np.asarray(read_singles(source, frames.start, frames.stop, slice(index, index + 1))[0])

    is_sounding = reduce(np.logical_or, (channel(index) != 0 for index in range(source.channels)))
    spare = -int(np.count_nonzero(is_sounding)) % step_frames(source.rate)
    # Mirrored to a whole step, so that no music beside it is heard.
    sounding = (np.pad(channel(index)[is_sounding], (0, spare), "reflect") for index in range(source.channels))
    return np.array([printed_floor(measure_cells(x, source.rate)) for x in sounding])


def _lower(source: Source, floors: SpillStore, context: Context, block: range) -> tuple[int, Singles]:
    settings, rate, steps = context.settings, source.rate, _steps(source, block, MARGIN_STEPS)
    samples, floor = _read(source, steps), _stored_steps(source, floors, steps)
    share = np.float32(10 ** (-settings.reduction / 20))
    for group in _groups(mean_power(floor, rate).mean(axis=1), context.measured.channel_groups):
        generator = np.random.default_rng([settings.seed, block.start]) if settings.method == "gabor-smc" else None
        shared = floor[group].mean(axis=0)
        noise = samples[group] - music_in(samples[group], shared, rate, settings.effort, generator)
        left = noise
        if settings.effort != "fast":  # a small reduction leaves the noise's swish and crackle too
            left = evened(noise, shared, rate) * (1 - share) + noise * share
        samples[group] = spare_silence(share * left - noise, samples[group])  # the correction takes their place
        del noise, left
    overlap, origin = MARGIN_STEPS * step_frames(rate) // 4, steps.start * step_frames(rate)
    kept = with_margins(block, overlap, source.frames)
    correction = samples[:, kept.start - origin : kept.stop - origin]
    correction *= crossfade(kept, block, overlap, source.frames)
    return kept.start, correction


def _groups(noise_powers: Floats, related: list[ChannelGroup]) -> list[slice]:
    """Pairs of channels that share a gain, so that the stereo image holds still, and channels that stand alone."""
    groups: list[slice] = []
    for channels, _ in related:
        is_alike = np.ptp(10 * np.log10(noise_powers[channels])) < UNLIKE_DB
        groups += [channels] if is_alike else [slice(each, each + 1) for each in range(channels.start, channels.stop)]
    return groups


WORK = Work(find, apply)
