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

BAND_DEVIATIONS = 1.96  # the 95% band


def enter_changes(layer: Layer, context: Context, kind: Kind) -> None:
    """Enter each span of `kind`, with the largest change that the layer makes in it."""
    is_measured = not kind.is_continuous and layer.changes(0, layer.frames)
    for spans in context.damage.tables(layer, kind):
        change = _largest_changes(layer, spans) if is_measured else layer.largest_correction
        context.ledger.enter(describe(spans, unless_kept(spans, Outcome.REPAIRED, context), change))


def enter_left(spans: Spans, context: Context, outcome: Outcome, reason: str) -> None:
    """Enter spans that are not repaired."""
    context.ledger.enter(describe(spans, unless_kept(spans, outcome, context)), reason)


def enter_throughout(source: Source, context: Context, kind: Kind, channels: Sequence[int]) -> None:
    """For a stage that changes these channels from end to end, whatever was listed or kept."""
    context.damage.forget(kind)
    spans = whole_channels(source, channels, kind)
    context.damage.add(spans)
    context.ledger.enter(describe(spans, Outcome.REPAIRED))


def drop_listed(context: Context, kind: Kind) -> None:
    """For damage that a list names, but that the stage could not measure and so cannot remove."""
    context.ledger.notes.append(f"{kind.word} is listed, but none was found")
    context.damage.forget(kind)


def whole_channels(source: Source, channels: Sequence[int], kind: Kind) -> Spans:
    return make_spans([0] * len(channels), source.frames, channels, kind)


def unless_kept(spans: Spans, outcomes: np.ndarray | Outcome, context: Context) -> np.ndarray:
    return np.where(context.damage.is_kept(spans), Outcome.KEPT, outcomes)


def describe(
    spans: Spans, outcomes: np.ndarray | Outcome, peak_changes: Floats | float = 0.0, spreads: Floats | None = None
) -> Repairs:
    """Rows for the table of repairs. `spreads` has the standard deviation of every sample of every span in turn."""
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
