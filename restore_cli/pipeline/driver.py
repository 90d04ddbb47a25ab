"""Taking a recording through the stages and the transforms. Every command and the Python interface go through here."""

from collections.abc import Collection
from dataclasses import replace

from restore_cli.analysis.measurements import Measurements
from restore_cli.analysis.wild_samples import largest_sound
from restore_cli.basics.declarations import Stage
from restore_cli.pipeline.assessment import assess, enter_choices, with_choices
from restore_cli.pipeline.chosen_channels import narrowed, widened
from restore_cli.pipeline.context import Context, Purpose
from restore_cli.pipeline.cutting import enter_layout
from restore_cli.pipeline.damage_map import DamageMap
from restore_cli.pipeline.excerpts import excerpts_to_repair
from restore_cli.pipeline.faults import enter_channel_fault
from restore_cli.pipeline.finding import Finding
from restore_cli.pipeline.judgement import judgement_of, searched_stages
from restore_cli.pipeline.layer import Masked
from restore_cli.pipeline.ledger import Ledger
from restore_cli.pipeline.noise_print import noise_print_frames
from restore_cli.pipeline.pickup import Pickup
from restore_cli.pipeline.transformed import preamplifier_of, transformed, transforms_of
from restore_cli.pipeline.work import load_work
from restore_cli.records.record import Audio
from restore_cli.stages import STAGES
from restore_cli.streaming.source import Source
from restore_cli.tracks.layout import with_kept


def restore(context: Context, removals: Collection[str]) -> Source:
    """Find the damage that `removals` names, repair it with all that is listed, and transform the result.

    Nothing is quantised here. After a dry run the result has the output's shape, but is not repaired.
    """
    transformed(context.input, context.settings)  # refuses what it must before the long work
    context = prepared(context)
    enter_layout(context)
    output = transformed(run_stages(context, removals), with_kept(context.settings, context.ledger.kept))
    for transform in reversed(transforms_of(output)):
        if context.purpose is Purpose.REPAIR:
            transform.measure(context)
        context.ledger.notes.append(transform.words)
        context.ledger.totals.transformed = Audio(output.rate, output.channels, output.frames)
    return output


def prepared(context: Context) -> Context:
    """With an input that is safe to measure, in which samples too large to be sound read as corrupt."""
    limit = largest_sound(context.input, context.workers)
    if limit is None:
        return context
    return replace(context, measured=Measurements(Masked(context.input, limit), context.workers))


def run_stages(context: Context, removals: Collection[str]) -> Source:
    """The input with its repairs, in the channels that the settings choose."""
    indices = context.settings.chosen_channels(context.input.channels)
    if len(indices) == context.input.channels:
        return _run_stages(context, removals)
    with narrowed(context, indices) as narrow:
        repaired = _run_stages(narrow, removals)
    return widened(repaired, narrow.input, context, indices)


def _run_stages(context: Context, removals: Collection[str]) -> Source:
    source = context.input
    wanted = [stage for stage in STAGES if stage.name in removals or not stage.is_optional]
    searching = searched_stages(context, wanted) if source.frames else []
    due = [stage for stage in STAGES if source.frames and (stage in searching or context.damage.mentions(*stage.kinds))]
    if any("noise_from" in stage.setting_names for stage in due):
        noise_print_frames(source, context.settings)  # refuses a wrong one before the long work
    context = replace(context, pickup=Pickup(preamplifier_of(context.settings), context.workers, context.stretch))
    for index, stage in enumerate(due):
        finding = _find(stage, source, context, stage in searching)
        if context.damage.mentions(*stage.kinds) or not stage.is_optional:
            context.ledger.enter_finding(stage.name, finding)
            if repairing := _context_for_repair(stage, due[index + 1 :], with_choices(context)):
                source = load_work(stage).apply(source, finding, repairing)
    context.ledger.totals.searched = [stage.name for stage in searching if stage.is_optional]
    if removals and source.frames and context.purpose is not Purpose.SURVEY and not context.stretch:
        enter_channel_fault(context)
    if context.open_settings:
        enter_choices(context)
    return source


def _find(stage: Stage, source: Source, context: Context, search: bool) -> Finding:
    """What a search finds joins the context's damage, unless the judge doubts it or `auto` finds it too slight."""
    find = load_work(stage).find
    if stage.name in context.known or find is None:
        return context.known.get(stage.name, Finding())
    finding = find(source, context, search)
    if search and (judgement := judgement_of(stage, finding, context)):
        context.ledger.totals.judged[stage.name] = judgement
        finding.damage = finding.damage if judgement.is_believed else DamageMap()
    finding.damage = finding.damage or finding.settled
    if search and stage.measures and context.is_assessing:
        assessment = context.assessments[stage.name] = assess(stage, finding, context)
        is_open = stage.is_optional and "remove" in context.open_settings and stage.name not in context.settings.named
        search = assessment.is_worth_repair or not is_open
    if search:
        context.damage.add_all(finding.damage.within([context.stretch]) if context.stretch else finding.damage)
    return finding


def _context_for_repair(stage: Stage, later: list[Stage], context: Context) -> Context | None:
    """A dry run and a survey make only the audio that a later search must see. None if the stage is to be skipped."""
    if context.purpose is Purpose.DRY_RUN and any(load_work(each).find and not each.moves_samples for each in later):
        return replace(context, purpose=Purpose.REPAIR)
    if context.purpose is not Purpose.SURVEY:
        return context
    if any(kind.is_continuous for kind in stage.kinds) or not (excerpts := excerpts_to_repair(context)):
        return None
    quickly = context.settings.with_values({"effort": "fast", "method": "ml"})
    damage = context.damage.within(excerpts)
    return replace(context, purpose=Purpose.REPAIR, settings=quickly, damage=damage, ledger=Ledger())
