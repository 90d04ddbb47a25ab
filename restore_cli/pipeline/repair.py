"""The stages, in the order that lets each work on what the one before left.

Clipping came last to the recording, so it goes first. Hum and hiss are measured best once the
sudden damage is gone, and hiss last because it takes whatever is left for noise.
"""

from collections.abc import Callable

import numpy as np

from restore_cli.damage.spans import ABSENT, Kind, select
from restore_cli.pipeline.context import Context, describe, is_long, is_too_long, span_samples
from restore_cli.pipeline.damage_map import starts_in
from restore_cli.pipeline.fill import fill_stage
from restore_cli.pipeline.flats import declip_stage
from restore_cli.pipeline.layer import Layer, Replacement
from restore_cli.pipeline.long_gaps import long_gap_stage
from restore_cli.pipeline.source import Source, block_frames, blocks, read_sound
from restore_cli.pipeline.thumps import thump_stage
from restore_cli.records.repairs import Outcome


def repair(original: Source, context: Context, on_spread: Callable[[Replacement], None] | None = None) -> Layer:
    """Repair all of the context's damage. Nothing is quantised here."""
    source = original
    for kind, stage in ((Kind.CLIPPED, declip_stage), (Kind.THUMP, thump_stage)):
        if kind in context.damage:
            source = _entered(kind, source, stage(source, context), context)
    layer = fill_stage(source, context, on_spread)
    if any(kind in context.damage for kind in ABSENT):
        layer = long_gap_stage(layer, context)
    if Kind.HUM in context.damage:
        from restore_cli.pipeline.hum import hum_stage

        layer = hum_stage(original, layer, context)
    if Kind.HISS in context.damage:
        from restore_cli.pipeline.hiss import hiss_stage

        layer = hiss_stage(layer, context)
    return layer


def _entered(kind: Kind, before: Source, after: Layer, context: Context) -> Layer:
    """Enter a stage's spans in the ledger, with the largest change in each."""
    for block in blocks(before, block_frames(before)):
        spans = context.damage.near(block.start - 1, block.stop + len(block), kind)
        spans = select(spans, starts_in(spans, block))
        if len(spans):
            seen = spans.copy()
            seen["end"] = np.minimum(spans["end"], block.stop + len(block))
            stop = int(seen["end"].max())
            samples, firsts = span_samples(seen, block.start, stop - block.start)
            change = np.abs(read_sound(after, block.start, stop) - read_sound(before, block.start, stop)).take(samples)
            outcomes = np.where(context.damage.is_kept(spans), Outcome.KEPT, Outcome.REPAIRED)
            context.ledger.enter(describe(spans, outcomes, np.maximum.reduceat(change, firsts)))
    return after


def tally(source: Source, context: Context) -> None:
    """Enter the damage in the ledger as `repair` would, without repairing it."""
    for spans in context.damage.tables(blocks(source, block_frames(source))):
        spans = select(spans, spans["kind"] != Kind.KEEP)
        lengths = [is_too_long(spans, source.rate), is_long(spans, source.rate)]
        context.ledger.enter(
            describe(spans, np.select(lengths, [Outcome.TOO_LONG, Outcome.SYNTHESISED], Outcome.REPAIRED))
        )
