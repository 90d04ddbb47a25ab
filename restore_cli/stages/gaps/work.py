"""The one step that fills: gaps, dropouts and clicks.

The first pass (`fill.py`) gives all but the long gaps to an engine. The second (`refill.py`) takes the gaps one by one.
"""

import numpy as np

from restore_cli.damage.spans import Spans, is_longer, join, of_kind, select, starts_in
from restore_cli.engines.windows.plan import LONGEST_GAP_MS
from restore_cli.pipeline.context import Context, Purpose
from restore_cli.pipeline.entering import describe, enter_left, unless_kept
from restore_cli.pipeline.finding import Finding
from restore_cli.pipeline.work import Disturbance, Work, disturbance_in
from restore_cli.records.repairs import Outcome, Repairs
from restore_cli.stages.gaps import GAPS
from restore_cli.stages.gaps.fill import Targets, fill
from restore_cli.stages.gaps.lengths import LONGEST_SYNTHESIS_MS, TOO_LONG_REASON, absent_near
from restore_cli.streaming.blocks import blocks
from restore_cli.streaming.source import Source, block_frames


def apply(source: Source, _: Finding, context: Context) -> Source:
    clicks = disturbance_in(context.damage)
    if clicks is None or context.pickup.preamplifier is None:
        return _fill_gaps(source, context, clicks)
    # Clicks are removed with the preamplifier's filter undone, and that would spread the edges of any gap still open.
    only_clicks = Targets(has_gaps=False, disturbance=clicks)
    return context.pickup.repaired(
        _fill_gaps(source, context, None), lambda signal: fill(signal, context, only_clicks).source
    )


def _fill_gaps(source: Source, context: Context, clicks: Disturbance | None) -> Source:
    """Gaps and clicks share their windows, so that neither misleads the estimate of the other."""
    first = fill(source, context, Targets(has_gaps=True, disturbance=clicks))
    spans = _long_gaps(source, context)
    is_too_long = is_longer(spans, LONGEST_SYNTHESIS_MS, source.rate)
    enter_left(select(spans, is_too_long), context, Outcome.TOO_LONG, TOO_LONG_REASON)
    spans = select(spans, ~is_too_long)
    expected = Outcome.SYNTHESISED if context.settings.texture else Outcome.REPAIRED
    long_rows = describe(spans, unless_kept(spans, expected, context))
    if context.purpose is not Purpose.REPAIR:
        context.ledger.enter(long_rows)
        return first.source
    gaps = [gap for rows in (*first.pending, long_rows) for gap in _by_gap(rows)]
    if not gaps:
        return first.source
    from restore_cli.stages.gaps.refill import refill_gaps  # a run that removes only clicks need not load it

    return refill_gaps(source, first.source, context, gaps, first.left)


def _long_gaps(source: Source, context: Context) -> Spans:
    found = []
    for block in blocks(source, block_frames(source)):
        if context.damage.touches(block, *GAPS):
            spans = of_kind(absent_near(context.damage, block.start - 1, block.stop + 3 * source.rate), *GAPS)
            found.append(select(spans, starts_in(spans, block) & is_longer(spans, LONGEST_GAP_MS, source.rate)))
    return join(*found)


def _by_gap(rows: Repairs) -> list[Repairs]:
    """Channels that share a gap are filled from the same passages, or the stereo image would fall apart."""
    spans = rows.spans
    order = np.lexsort((spans["channel"], spans["end"], spans["start"]))
    firsts = np.flatnonzero(np.diff(spans["start"][order]) | np.diff(spans["end"][order])) + 1
    return [rows.select(each) for each in np.split(order, firsts) if len(each)]


WORK = Work(None, apply)
