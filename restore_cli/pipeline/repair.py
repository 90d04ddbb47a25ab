"""The stages, in the order that lets each work on what the one before left."""

from collections.abc import Callable

import numpy as np

from restore_cli.damage.spans import Kind, select
from restore_cli.pipeline.context import Context, describe
from restore_cli.pipeline.fill import fill_stage, is_too_long
from restore_cli.pipeline.layer import Layer, Replacement
from restore_cli.pipeline.source import Source, block_frames, blocks
from restore_cli.records.repairs import Outcome


def repair(source: Source, context: Context, on_spread: Callable[[Replacement], None] | None = None) -> Layer:
    """Repair all of the context's damage. Nothing is quantised here."""
    return fill_stage(source, context, on_spread)


def tally(source: Source, context: Context) -> None:
    """Enter the damage in the ledger as `repair` would, without repairing it."""
    for spans in context.damage.tables(blocks(source, block_frames(source))):
        spans = select(spans, spans["kind"] != Kind.KEEP)
        context.ledger.enter(
            describe(spans, np.where(is_too_long(spans, source.rate), Outcome.TOO_LONG, Outcome.REPAIRED))
        )
