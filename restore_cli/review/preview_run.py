"""Running the pipeline on one stretch of an input, to preview a draft."""

import copy

import numpy as np

from restore_cli.basics.options import parse_stretch
from restore_cli.damage.spans import Listed, Spans, select
from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.damage_map import DamageMap
from restore_cli.pipeline.driver import repair_alone
from restore_cli.pipeline.transformed import Transformed
from restore_cli.review.brief import Brief
from restore_cli.review.events import REPAIR_DTYPE, RepairTable, table_of, touching
from restore_cli.streaming.source import ArraySource, Source, read_sound
from restore_cli.streaming.workers import Workers

LONGEST_NOISE_PRINT_SECONDS = 10


class PreviewSource:
    """The whole input as a source, in which one stretch has been repaired."""

    def __init__(
        self, original: Source, origin: int, samples: Floats, table: RepairTable, has_lost_steady: bool
    ) -> None:
        """`samples` replace the input from frame `origin` on.

        `has_lost_steady` is true if a continuous noise that was found in the whole recording, such as a faint hum, was
        not confirmed in this stretch alone.
        """
        self.rate, self.channels, self.frames = original.rate, original.channels, original.frames
        self.is_float, self.table, self.has_lost_steady = original.is_float, table, has_lost_steady
        self._original, self._origin, self._samples = original, origin, samples

    def read(self, start: int, stop: int) -> Floats:
        samples = self._original.read(start, stop)
        part = self._samples[:, max(0, start - self._origin) : max(0, stop - self._origin)]
        samples[:, max(0, self._origin - start) :][:, : part.shape[1]] = part
        return samples

    def transformed_like(self, model: Source) -> Source:
        """This source under the same transforms as `model`, reusing what they measured in the whole recording."""
        if not isinstance(model, Transformed):
            return self
        transform = copy.copy(model)
        transform.base = self.transformed_like(model.base)
        return transform


def run_preview(original: Source, stretch: range, core: range, brief: Brief, threads: int) -> PreviewSource:
    """Repair the known damage in `core`. The rest of `stretch` is context for the stages to measure."""
    settings, damage, pieces = brief.settings, DamageMap(), [stretch]
    damage.add_listed(_moved(brief.listed(core), stretch, 0))
    if settings.noise_from:  # the noise print may lie anywhere in the input, so it is appended to the stretch
        rate = original.rate
        start, stop = (time.nearest_frame(rate, "seconds") for time in parse_stretch(settings.noise_from))
        pieces.append(noise := range(start, min(stop, start + LONGEST_NOISE_PRINT_SECONDS * rate, original.frames)))
        damage.add_listed(_moved(brief.listed(noise), noise, len(stretch)))
        settings = settings.with_values({"noise_from": f"{len(stretch)} samples-{len(stretch) + len(noise)} samples"})
    steady = {kind for kind in damage if kind.is_continuous}
    context, tables = Context(damage, settings, Workers(threads)), [np.empty(0, REPAIR_DTYPE)]
    context.ledger.on_rows = lambda repairs: tables.append(table_of(repairs))
    source = ArraySource(np.hstack([original.read(each.start, each.stop) for each in pieces]).T, original.rate)
    samples = read_sound(repair_alone(source, context, brief.removals), 0, len(stretch))
    table = np.concatenate(tables)
    table = select(table, table["start"] < len(stretch))
    for edge in ("start", "end"):
        table[edge] += stretch.start
    return PreviewSource(original, stretch.start, samples, table, has_lost_steady=not steady <= set(damage))


def _moved(listed: Listed, stretch: range, start: int) -> Listed:
    """The spans cut to `stretch`, and shifted so that the stretch begins at frame `start`."""

    def moved(spans: Spans) -> Spans:
        spans = touching(spans, stretch)
        for edge in ("start", "end"):
            spans[edge] = spans[edge].clip(stretch.start, stretch.stop) - stretch.start + start
        return spans

    return Listed(*map(moved, listed))
