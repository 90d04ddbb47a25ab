"""The pipeline run on one stretch of an input, with a draft of its list."""

import copy
from collections.abc import Collection

import numpy as np

from restore_cli.basics.options import parse_stretch
from restore_cli.damage.spans import Listed, Spans, select
from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.damage_map import DamageMap
from restore_cli.pipeline.driver import repair_alone
from restore_cli.pipeline.source import ArraySource, Source, read_sound
from restore_cli.pipeline.transformed import Transformed
from restore_cli.pipeline.workers import Workers
from restore_cli.review.events import TABLE, Table, table_of
from restore_cli.settings.options import Settings

LONGEST_PRINT_SECONDS = 10


class Rehearsed:
    """The whole input as a source, with the stretch repaired."""

    def __init__(self, original: Source, origin: int, samples: Floats, table: Table) -> None:
        self.rate, self.channels, self.frames = original.rate, original.channels, original.frames
        self.is_float, self.table = original.is_float, table
        self._original, self._origin, self._samples = original, origin, samples

    def read(self, start: int, stop: int) -> Floats:
        samples = self._original.read(start, stop)
        part = self._samples[:, max(0, start - self._origin) : max(0, stop - self._origin)]
        samples[:, max(0, self._origin - start) :][:, : part.shape[1]] = part
        return samples

    def transformed_like(self, model: Source) -> Source:
        """After the transforms that made `model` of the input, with all that they measured in the whole of it."""
        if not isinstance(model, Transformed):
            return self
        transform = copy.copy(model)
        transform.base = self.transformed_like(model.base)
        return transform


def rehearse(
    original: Source, stretch: range, listed: Listed, settings: Settings, removals: Collection[str], threads: int
) -> Rehearsed:
    """`listed` counts in the whole input, and so does the result."""
    samples = original.read(stretch.start, stretch.stop)
    if settings.noise_from:
        samples, settings = _with_noise_print(original, samples, settings)
    context, tables = Context(DamageMap(), settings, Workers(threads)), [np.empty(0, TABLE)]
    context.damage.add_listed(Listed(*(_within(spans, stretch) for spans in listed)))
    context.ledger.on_rows = lambda repairs: tables.append(table_of(repairs))
    repaired = repair_alone(ArraySource(samples.T, original.rate), context, removals)
    table = np.concatenate(tables)
    table["start"] += stretch.start
    table["end"] += stretch.start
    return Rehearsed(original, stretch.start, read_sound(repaired, 0, len(stretch)), table)


def _with_noise_print(original: Source, samples: Floats, settings: Settings) -> tuple[Floats, Settings]:
    """The stretch that holds only noise is put after the samples, wherever it was."""
    rate = original.rate
    start, stop = (time.nearest_frame(rate, "seconds") for time in parse_stretch(settings.noise_from))
    joined = np.hstack(
        [samples, original.read(start, min(stop, start + LONGEST_PRINT_SECONDS * rate, original.frames))]
    )
    return joined, settings.with_values({"noise_from": f"{samples.shape[1]} samples-{joined.shape[1]} samples"})


def _within(spans: Spans, stretch: range) -> Spans:
    """Cut to the stretch, and counted from its start."""
    spans = select(spans, (spans["start"] < stretch.stop) & (spans["end"] > stretch.start))
    for edge in ("start", "end"):
        spans[edge] = spans[edge].clip(stretch.start, stretch.stop) - stretch.start
    return spans
