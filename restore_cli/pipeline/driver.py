"""Taking a recording through the stages and the transforms. Every command and the Python interface go through here."""

from collections.abc import Collection
from typing import Any

from restore_cli.basics.declarations import Stage
from restore_cli.pipeline.accounts import enter_foreseen
from restore_cli.pipeline.as_picked_up import picked_up, with_repairs
from restore_cli.pipeline.chosen_channels import Chosen, narrowed, widened
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.damage_map import DamageMap
from restore_cli.pipeline.transformed import preamplifier_of, transformed, transforms_of
from restore_cli.pipeline.work import Work, load_work
from restore_cli.records.record import Audio
from restore_cli.settings.options import Settings
from restore_cli.stages import ABSENT, STAGES
from restore_cli.streaming.source import Source
from restore_cli.streaming.workers import Workers


def repair(source: Source, context: Context, removals: Collection[str]) -> Source:
    """Find the damage that `removals` names, and repair it with all that is listed. Nothing is quantised here."""
    due = _due(source, context, removals)
    transformed(source, context.settings)  # refuses what it must before the long work
    output = transformed(_run(source, context, removals, due, len(due)), context.settings)
    for each in reversed(transforms_of(output)):
        each.measure(context)
    _enter_transforms(output, context)
    return output


def repair_alone(source: Source, context: Context, removals: Collection[str]) -> Source:
    """The stages without the transforms."""
    due = _due(source, context, removals)
    return _run(source, context, removals, due, len(due))


def examine(source: Source, context: Context, removals: Collection[str]) -> None:
    """Leave the damage and the ledger as `repair` would, repairing only what a later stage must look at."""
    due = _due(source, context, removals)
    looking = (index for index, (stage, work) in enumerate(due) if work.find and not stage.moves_samples)
    last_to_look = max(looking, default=0)
    _enter_transforms(transformed(_run(source, context, removals, due, last_to_look), context.settings), context)


def look_for(stage: Stage, source: Source, context: Context) -> object:
    """One stage's finding in audio that no other has repaired."""
    find, preamplifier = load_work(stage).find, preamplifier_of(context.settings) if stage.is_for_pickup else None
    return find and find(picked_up(source, preamplifier, context) if preamplifier else source, context, True)


def moved_again(source: Source, settings: Settings, repaired: Collection[str], workers: Workers) -> Source:
    """The input, with its samples moved as they were by a run that repaired these kinds."""
    stages = [stage for stage in STAGES if stage.moves_samples and any(kind.word in repaired for kind in stage.kinds)]
    due = [(stage, load_work(stage)) for stage in stages]
    return _run(source, Context(DamageMap(), settings, workers), [stage.name for stage in stages], due, 0)


def _due(source: Source, context: Context, removals: Collection[str]) -> list[tuple[Stage, Work[Any]]]:
    """Only these are loaded, since some are slow to load."""
    stages = [stage for stage in STAGES if _searches(stage, removals) or context.damage.mentions(*stage.kinds)]
    if preamplifier_of(context.settings):  # holes are filled first, since undoing the filter would spread their edges
        filled = max((index + 1 for index, stage in enumerate(stages) if set(stage.kinds) & set(ABSENT)), default=0)
        stages[:filled] = sorted(stages[:filled], key=lambda stage: stage.is_for_pickup)
    return [(stage, load_work(stage)) for stage in stages] if source.frames else []


def _searches(stage: Stage, removals: Collection[str]) -> bool:
    return stage.name in removals or not stage.is_optional


def _run(
    source: Source, context: Context, removals: Collection[str], due: list[tuple[Stage, Work[Any]]], applied: int
) -> Source:
    """Only the first `applied` stages change the audio, and only in the channels that the settings choose."""
    chosen = Chosen(source, context.settings.chosen_channels(source.channels))
    if chosen.channels == source.channels:
        return _run_stages(source, context, removals, due, applied)
    with narrowed(context, chosen) as narrow:
        repaired = _run_stages(chosen, narrow, removals, due, applied)
    return widened(repaired, chosen, context)


def _run_stages(
    source: Source, context: Context, removals: Collection[str], due: list[tuple[Stage, Work[Any]]], applied: int
) -> Source:
    original = source
    for index, (stage, work) in enumerate(due):
        preamplifier = preamplifier_of(context.settings) if stage.is_for_pickup else None
        view = picked_up(source, preamplifier, context) if preamplifier else source
        seen = original if stage.moves_samples else view
        finding = work.find(seen, context, _searches(stage, removals)) if work.find else None
        if not context.damage.mentions(*stage.kinds):
            continue
        if work.move:
            source = work.move(source, finding)
        elif work.apply and index < applied:
            repaired = work.apply(view, finding, context)
            source = with_repairs(source, view, repaired, preamplifier, context) if preamplifier else repaired
        elif work.foresee:
            work.foresee(source, context)
        else:
            enter_foreseen(source, context, *stage.kinds)
    return source


def _enter_transforms(output: Source, context: Context) -> None:
    if transforms := transforms_of(output):
        context.ledger.notes += [each.words for each in reversed(transforms)]
        context.ledger.totals.transformed = Audio(output.rate, output.channels, output.frames)
