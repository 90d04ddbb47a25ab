"""Entering a stage's spans in the ledger."""

from collections.abc import Sequence

import numpy as np

from restore_cli.basics.declarations import Kind
from restore_cli.damage.spans import Spans, make_spans
from restore_cli.dsp.arrays import Floats, Ints, expand
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.layer import Layer
from restore_cli.records.repairs import BAND_POINTS, Outcome, Repairs, levels_db
from restore_cli.streaming.source import Source, block_frames, read_sound

BAND_DEVIATIONS = 1.96


def enter_changes(layer: Layer, context: Context, kind: Kind) -> None:
    """Each span of `kind`, with the largest change that the layer makes in it."""
    for spans in context.damage.tables(layer, kind):
        change = layer.largest_correction if kind.is_continuous else _largest_changes(layer, spans)
        context.ledger.enter(describe(spans, unless_kept(spans, Outcome.REPAIRED, context), change))


def enter_foreseen(
    source: Source, context: Context, *kinds: Kind, outcome: Outcome = Outcome.REPAIRED, reason: str = ""
) -> None:
    for spans in context.damage.tables(source, *kinds):
        context.ledger.enter(describe(spans, unless_kept(spans, outcome, context)), reason)


def enter_throughout(source: Source, context: Context, kind: Kind, channels: Sequence[int]) -> None:
    """For a stage that moves samples: whatever was listed or kept, it takes these channels whole."""
    if kind in context.damage and not channels:
        context.ledger.notes.append(f"{kind.word} is listed, but none was found")
    context.damage.forget(kind)
    if channels:
        spans = make_spans([0] * len(channels), source.frames, channels, kind)
        context.damage.add(spans)
        context.ledger.enter(describe(spans, Outcome.REPAIRED))


def unless_kept(spans: Spans, outcomes: np.ndarray | Outcome, context: Context) -> np.ndarray:
    return np.where(context.damage.is_kept(spans), Outcome.KEPT, outcomes)


def describe(
    spans: Spans, outcomes: np.ndarray | Outcome, peak_changes: Floats | float = 0.0, spreads: Floats | None = None
) -> Repairs:
    """Rows for the table. `spreads` holds every sample of every span in turn."""
    lengths = spans["end"] - spans["start"]
    band = np.empty((len(spans), 0))
    if spreads is not None:
        steps = np.rint(np.outer(lengths - 1, np.linspace(0, 1, BAND_POINTS))).astype(np.int64)
        band = BAND_DEVIATIONS * spreads[(np.cumsum(lengths) - lengths)[:, None] + steps]
    return Repairs(
        spans, np.full(len(spans), outcomes, np.uint8), levels_db(np.full(len(spans), peak_changes)), levels_db(band)
    )


def span_samples(spans: Spans, origin: int, frames: int) -> tuple[Ints, Ints]:
    """Where the spans' samples are in a flattened array of channels by `frames`, and where each span's begin."""
    row = spans["channel"].astype(np.int64) * frames - origin
    lengths = spans["end"] - spans["start"]
    return expand(row + spans["start"], row + spans["end"]), np.cumsum(lengths) - lengths


def _largest_changes(layer: Layer, spans: Spans) -> Floats:
    """Of a very long span only the start is looked at, which bounds memory."""
    start, seen = int(spans["start"].min()), spans.copy()
    seen["end"] = np.minimum(spans["end"], start + 2 * block_frames(layer))
    stop = int(seen["end"].max())
    samples, firsts = span_samples(seen, start, stop - start)
    audio = read_sound(layer.base, start, stop)
    before = audio.take(samples)
    layer.lay_over(audio, start)
    return np.asarray(np.maximum.reduceat(np.abs(audio.take(samples) - before), firsts))
