"""Finding hum in a whole recording, and subtracting it."""

from functools import partial
from typing import NamedTuple

import numpy as np

from restore_cli.damage.spans import make_spans
from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.pipeline.accounts import enter_changes
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.layer import Layer
from restore_cli.pipeline.source import Averaged, Source, blocks, crossfade, read_sound, spare_silence
from restore_cli.pipeline.work import Work
from restore_cli.stages.hum import HUM, HUM_HZ
from restore_cli.stages.hum.estimate import (
    AVERAGE_SECONDS,
    DRIFT_STEPS,
    estimate_hum,
    is_mains,
    rankings,
)

BLOCK_SAMPLES = 2**20  # of all channels; but never shorter than the average that the amplitudes need
SURVEYED_BLOCKS = 12  # spread through the file
CHECKED_BLOCKS = 3
RANKINGS = (0, 1, 2, 0)  # which of the scores picks each candidate that is checked
LOWEST_RATE = 32_000
MOST_HUMS = 2  # one from the recording, and one from the transfer


class Mains(NamedTuple):
    candidate: int
    strongest: float
    hertz: float


def find(source: Source, context: Context, search: bool) -> list[Mains]:
    hums = _hums(_lowered(source), context)
    if hums:
        context.ledger.measure(HUM_HZ, round(hums[0].hertz, 2))
        if search:
            context.damage.add(make_spans([0] * source.channels, source.frames, range(source.channels), HUM))
    elif HUM in context.damage:
        context.ledger.notes.append("hum is listed, but none was found")
        context.damage.forget(HUM)
    return hums


def apply(full: Source, hums: list[Mains], context: Context) -> Layer:
    layer, source = Layer(full, context.damage, HUM), _lowered(full)
    margin = AVERAGE_SECONDS * source.rate // 2

    def subtract(block: range) -> tuple[int, Singles]:
        start, stop = max(0, block.start - margin), min(source.frames, block.stop + margin)
        samples = read_sound(source, start, stop)
        correction = spare_silence((_without(hums, samples, source.rate) - samples).astype(np.float32), samples)
        first, faded = crossfade(correction, block, block.start - start, source.rate // 2, source.frames)
        return first * source.factor, source.at_full_rate(faded)

    for start, correction in context.workers.map("removing hum", subtract, _grid(source)):
        layer.add(start, correction)
    enter_changes(layer, context, HUM)
    return layer


def _lowered(source: Source) -> Averaged:
    """Hum ends at a few kilohertz, so high rates would only cost time and memory."""
    return Averaged(
        source, next(factor for factor in range(max(1, source.rate // LOWEST_RATE), 0, -1) if source.rate % factor == 0)
    )


def _grid(source: Source) -> list[range]:
    return blocks(source, max(BLOCK_SAMPLES // source.channels, AVERAGE_SECONDS * source.rate))


def _without(hums: list[Mains], samples: Floats, rate: int) -> Floats:
    for mains in hums:
        samples = samples - estimate_hum(samples, rate, mains.candidate, mains.strongest).waveform
    return samples


def _hums(source: Source, context: Context) -> list[Mains]:
    hums = list[Mains]()
    while source.frames >= source.rate and len(hums) < MOST_HUMS and (found := _search(source, context, hums)):
        hums.append(found)
    return hums


def _search(source: Source, context: Context, known: list[Mains]) -> Mains | None:
    grid = _grid(source)
    grid = [range(max(0, block.stop - len(grid[0])), block.stop) for block in grid[:: -(-len(grid) // SURVEYED_BLOCKS)]]

    def rest(block: range) -> Floats:
        return _without(known, read_sound(source, block.start, block.stop), source.rate)

    def score(block: range) -> Floats:
        return rankings(rest(block), source.rate)

    def check(candidate: int, block: range) -> tuple[float, float] | None:
        samples = rest(block)
        hum = estimate_hum(samples, source.rate, candidate)
        return (hum.strongest, hum.hertz) if is_mains(hum, samples) else None

    scores, tried = np.array(list(context.workers.map("finding hum", score, grid))), list[int]()
    overall = scores.mean(axis=0)
    for mains in known:
        overall[:, max(0, mains.candidate - DRIFT_STEPS) : mains.candidate + DRIFT_STEPS] = -np.inf
    for ranking in RANKINGS:
        candidate = int(overall[ranking].argmax())
        overall[ranking, max(0, candidate - DRIFT_STEPS) : candidate + DRIFT_STEPS] = -np.inf
        if any(abs(candidate - other) <= 1 for other in tried):
            continue
        tried.append(candidate)
        best = [grid[index] for index in np.argsort(-scores[:, ranking, candidate])[:CHECKED_BLOCKS]]
        confirmed = list(filter(None, context.workers.map("finding hum", partial(check, candidate), best)))
        if 2 * len(confirmed) >= len(best):
            return Mains(candidate, *np.median(confirmed, axis=0).tolist())
    return None


WORK = Work(find, apply)
