"""Scoring the engines on a recording's own gaps, against a copy that has no damage."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from restore_cli.api import Gap, fix
from restore_cli.basics.errors import UsageError
from restore_cli.damage.spans import Spans, join, lanes, paint
from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.damage_map import DamageMap
from restore_cli.pipeline.driver import restore
from restore_cli.pipeline.entering import span_samples
from restore_cli.pipeline.ledger import Ledger
from restore_cli.records.repairs import Outcome, Repairs
from restore_cli.settings.options import Settings
from restore_cli.stages import ABSENT
from restore_cli.stages.clicks import CLICK
from restore_cli.streaming.blocks import blocks
from restore_cli.streaming.source import Source, block_frames, read_sound, shape_of
from restore_cli.streaming.workers import Workers

SCORED_KINDS = (*ABSENT, CLICK)


class Scores(NamedTuple):
    """One engine's results, with an entry for each repaired span of each channel, in order of time."""

    spans: Spans
    outcomes: np.ndarray
    energies: Floats  # rows: of the truth, the fill, the fill's error and the input's error
    seconds: Floats
    total_seconds: float  # with the work that belongs to no one gap, such as the search for repeats


def ratio_db(energy: Floats, other: Floats) -> Floats:
    """Finite even for digital silence, since JSON has no infinity."""
    return np.asarray(10 * np.log10((energy + 1e-20) / (other + 1e-20)))


def check_shapes(source: Source, reference: Source, names: tuple[object, object]) -> None:
    if shape_of(source) != shape_of(reference):
        ours, theirs = (f"{each.rate} Hz, {each.channels} ch, {each.frames:,} frames" for each in (source, reference))
        raise UsageError(f"--reference {names[1]} has {theirs}, but {names[0]} has {ours}; give its undamaged copy")


def agreement_db(source: Source, reference: Source, damage: DamageMap) -> float:
    """The input's SDR outside the damage. It is low if the reference is shifted, or is another recording."""
    energies = np.zeros(2)
    for block in blocks(source, block_frames(source)):
        spans = damage.near(block.start, block.stop, *SCORED_KINDS)
        is_intact = ~paint(spans, source.channels, block.start, block.stop)
        given, truth = (read_sound(each, block.start, block.stop)[is_intact] for each in (source, reference))
        energies += truth @ truth, (given - truth) @ (given - truth)
    return float(ratio_db(*energies))


def score(source: Source, reference: Source, damage: DamageMap, settings: Settings, workers: Workers) -> Scores:
    """Repair the listed damage as `fix` would, and measure each span. Nothing is written."""
    tables: list[Repairs] = []
    timings: list[tuple[Spans, float]] = []
    ledger = Ledger(on_rows=tables.append, on_time=lambda spans, seconds: timings.append((spans, seconds)))
    settings = replace(settings.for_repairs_alone(), remove=(), channels=None)
    _load_kernels(settings.method)
    began = time.process_time()
    repaired = restore(Context.of(source, settings, workers, damage=damage.copy(), ledger=ledger), ())
    total_seconds = time.process_time() - began

    spans = join(*(table.spans for table in tables))
    outcomes = np.concatenate([np.empty(0, np.uint8), *(table.outcomes for table in tables)])
    order = np.lexsort((spans["channel"], spans["start"]))
    is_scored = np.isin(spans["kind"], [kind.code for kind in SCORED_KINDS]) & (outcomes != Outcome.KEPT)
    order = order[is_scored[order]]
    spans, energies = spans.take(order), np.zeros((4, len(order)))
    for block in blocks(source, block_frames(source)):
        rows = np.flatnonzero((spans["start"] < block.stop) & (spans["end"] > block.start))
        if len(rows):
            energies[:, rows] += _energies(spans.take(rows), block, reference, repaired, source)
    return Scores(spans, outcomes[order], energies, _seconds_for(spans, timings), total_seconds)


@cache
def _load_kernels(method: str) -> None:
    """So that no engine is charged for loading or compiling."""
    noise = np.random.default_rng(0).normal(0, 0.1, (40_000, 2))
    gaps = [Gap(9_000, 9_020, kind=CLICK.word), Gap(20_000, 20_300, 1)]
    fix(noise, 8000, gaps=gaps, settings=Settings(method=method), jobs=1)


def _energies(spans: Spans, block: range, *sources: Source) -> Floats:
    for edge in ("start", "end"):
        spans[edge] = spans[edge].clip(block.start, block.stop)
    samples, firsts = span_samples(spans, block.start, len(block))
    truth, fill, given = (read_sound(each, block.start, block.stop).take(samples) for each in sources)
    return np.add.reduceat(np.array([truth, fill, fill - truth, given - truth]) ** 2, firsts, axis=1)


def _seconds_for(spans: Spans, timings: list[tuple[Spans, float]]) -> Floats:
    """Spans that were worked on together share that time by their lengths."""
    keys, seconds = lanes(spans) + spans["start"], np.zeros(len(spans))
    order = np.argsort(keys)
    for worked, spent in timings if len(spans) else ():
        own, lengths = lanes(worked) + worked["start"], worked["end"] - worked["start"]
        rows = order[keys.searchsorted(own, sorter=order).clip(max=len(keys) - 1)]
        np.add.at(seconds, rows, spent * lengths / max(1, lengths.sum()) * (keys[rows] == own))
    return seconds


def gap_rows(scores: Scores) -> Iterator[dict[str, object]]:
    truth, fill, error, damage = scores.energies
    columns = ratio_db(truth, error), ratio_db(fill, truth), ratio_db(truth, damage), 1000 * scores.seconds
    figures = np.round(columns, 2).T.tolist()
    for (start, end, channel, *_), outcome, values in zip(scores.spans.tolist(), scores.outcomes.tolist(), figures):
        place = {"start": start, "end": end, "channel": channel + 1, "outcome": Outcome(outcome).word}
        yield place | dict(zip(("sdr_db", "energy_index_db", "input_sdr_db", "milliseconds"), values))


def sums_of(scores: Scores) -> Floats:
    """What `total_row` needs. The sums of several files may be added."""
    truth, _, error, _ = scores.energies
    return np.array([len(truth), ratio_db(truth, error).sum(), scores.total_seconds, *scores.energies.sum(axis=1)])


def total_row(sums: Floats) -> dict[str, object]:
    """`sdr_db` pools all the samples, so the loudest gaps count most. In `mean_sdr_db` each gap counts alike."""
    count, sdr_sum, seconds, truth, fill, error, damage = sums
    figures = {
        "sdr_db": ratio_db(truth, error),
        "mean_sdr_db": sdr_sum / count,
        "energy_index_db": ratio_db(fill, truth),
        "input_sdr_db": ratio_db(truth, damage),
        "milliseconds": 1000 * seconds,
    }
    return {"gaps": int(count)} | {name: round(float(value), 2) for name, value in figures.items()}
