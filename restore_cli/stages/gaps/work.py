"""The one step that fills: gaps, dropouts and clicks. Short ones go to an engine, and long ones to synthesis."""

from restore_cli.damage.spans import is_longer, select
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.entering import enter_left
from restore_cli.pipeline.finding import Finding
from restore_cli.pipeline.work import Disturbance, Work, disturbance_in
from restore_cli.records.repairs import Outcome
from restore_cli.stages.gaps.fill import Targets, fill
from restore_cli.stages.gaps.lengths import LONGEST_SYNTHESIS_MS, TOO_LONG_REASON
from restore_cli.stages.gaps.long_gaps import long_gaps, synthesise
from restore_cli.streaming.source import Source


def apply(source: Source, _: Finding, context: Context) -> Source:
    clicks = disturbance_in(context.damage)
    if clicks is None or context.pickup.preamplifier is None:
        return _fill_gaps(source, context, clicks)
    # Clicks are removed with the preamplifier's filter undone, and that would spread the edges of any gap still open.
    only_clicks = Targets(has_gaps=False, disturbance=clicks)
    return context.pickup.repaired(_fill_gaps(source, context, None), lambda signal: fill(signal, context, only_clicks))


def _fill_gaps(source: Source, context: Context, clicks: Disturbance | None) -> Source:
    """Gaps and clicks share their windows, so that neither misleads the estimate of the other."""
    source = fill(source, context, Targets(has_gaps=True, disturbance=clicks))
    spans = long_gaps(source, context)
    is_too_long = is_longer(spans, LONGEST_SYNTHESIS_MS, source.rate)
    enter_left(select(spans, is_too_long), context, Outcome.TOO_LONG, TOO_LONG_REASON)
    return synthesise(source, context, select(spans, ~is_too_long))


WORK = Work(None, apply)
