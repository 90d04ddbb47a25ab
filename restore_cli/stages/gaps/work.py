"""Filling gaps: the short ones by an engine, then the long ones by synthesis."""

from restore_cli.damage.spans import Spans, select
from restore_cli.pipeline.accounts import describe, unless_kept
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.work import Work
from restore_cli.records.repairs import Outcome
from restore_cli.stages.clicks import CLICK
from restore_cli.stages.gaps.fill import fill, foresee_fill
from restore_cli.stages.gaps.lengths import LONGEST_SYNTHESIS_MS, TOO_LONG_REASON, is_long
from restore_cli.stages.gaps.long_gaps import long_gaps, synthesise
from restore_cli.streaming.source import Source


def apply(source: Source, _: None, context: Context) -> Source:
    if CLICK not in context.damage:  # else they were filled with the clicks, whose windows they share
        source = fill(source, context)
    return synthesise(source, context, _worth_synthesis(source, context))


def foresee(source: Source, context: Context) -> None:
    if CLICK not in context.damage:
        foresee_fill(source, context)
    spans = _worth_synthesis(source, context)
    context.ledger.enter(describe(spans, unless_kept(spans, Outcome.SYNTHESISED, context)))


def _worth_synthesis(source: Source, context: Context) -> Spans:
    """The long gaps, but for those that are entered here as too long."""
    spans = long_gaps(source, context)
    is_too_long = is_long(spans, source.rate, LONGEST_SYNTHESIS_MS)
    left = select(spans, is_too_long)
    context.ledger.enter(describe(left, unless_kept(left, Outcome.TOO_LONG, context)), TOO_LONG_REASON)
    return select(spans, ~is_too_long)


WORK = Work(apply=apply, foresee=foresee)
