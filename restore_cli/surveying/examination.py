"""Surveying one recording: each stage's `find` and what it makes of that, then the faults of the file."""

from collections.abc import Collection

import numpy as np

from restore_cli.analysis.statistics import FINEST_BITS, Statistics, gather
from restore_cli.audio.recording import Recording
from restore_cli.basics.declarations import Measure, Stage
from restore_cli.pipeline.assessment import SEVERE, SLIGHT, Assessment, Evidence, decibels, load_assessor
from restore_cli.pipeline.chosen_channels import Chosen
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.damage_map import DamageMap
from restore_cli.pipeline.driver import look_for
from restore_cli.settings.options import Settings, as_options
from restore_cli.stages import STAGES
from restore_cli.streaming.source import Source
from restore_cli.streaming.workers import Workers
from restore_cli.surveying import result
from restore_cli.surveying.bandwidth import bandwidth_of
from restore_cli.surveying.excerpts import view_for
from restore_cli.surveying.faults import Fault, Stored, faults_of
from restore_cli.surveying.result import MEASURES, Survey

Assessed = list[tuple[Stage, Assessment]]


def survey(whole: Source, settings: Settings, workers: Workers) -> Survey:
    """Of the channels that the settings choose."""
    if not whole.frames:
        return _summed_up([], [Fault("silent", SEVERE, "it holds no audio")], {result.SECONDS: 0}, settings)
    source, numbers = _chosen(whole, settings), [index + 1 for index in settings.chosen_channels(whole.channels)]
    statistics, seconds = gather(source, workers), source.frames / source.rate
    assessed = _assessed(source, settings, workers, statistics)
    band = bandwidth_of(statistics)
    measures = {
        result.SECONDS: seconds,
        result.BANDWIDTH_HZ: band.hertz,
        result.OFFSET_PERCENT: 100 * float(np.abs(statistics.offsets).max()),
        **({result.BITS_USED: statistics.bits} if statistics.bits <= FINEST_BITS else {}),
        **_loudness(source, workers),
    }
    faults = faults_of(statistics, band, _stored(whole), seconds, numbers)
    return _summed_up(assessed, list(faults), measures, settings)


def as_suggested(whole: Source, settings: Settings, stated: Collection[str], workers: Workers) -> tuple[Settings, str]:
    """The settings with what a survey suggests for those that nobody `stated`, and a note that says so."""
    source = _chosen(whole, settings)
    assessed = _assessed(source, settings, workers, gather(source, workers)) if source.frames else []
    seen = _summed_up(assessed, [], {}, Settings())
    chosen = {name: value for name, value in seen.settings.items() if name not in stated}
    choice = f", and chose {' '.join(as_options(chosen))}" * bool(chosen)
    return settings.with_values(chosen), f"the survey found {'; '.join(seen.words) or 'no damage'}{choice}"


def _chosen(whole: Source, settings: Settings) -> Source:
    indices = settings.chosen_channels(whole.channels)
    return whole if len(indices) == whole.channels else Chosen(whole, indices)


def _assessed(source: Source, settings: Settings, workers: Workers, statistics: Statistics) -> Assessed:
    context, power = Context(DamageMap(), settings, workers), float(statistics.powers.mean())

    def evidence(stage: Stage) -> Evidence[object]:
        seen = view_for(stage, source, context)
        return Evidence(seen, context, look_for(stage, seen, context), power)

    due = [stage for stage in STAGES if stage.measures and not (stage.is_optional and statistics.is_silent)]
    gathered = [(stage, evidence(stage)) for stage in due]
    return [(stage, load_assessor(stage)(each)) for stage, each in gathered]


def _loudness(source: Source, workers: Workers) -> dict[Measure, float]:
    from restore_cli.transforms.loudness.meter import measure

    lufs, peak = measure(source, source.extras.speakers.mask if isinstance(source, Recording) else None, workers)
    return {
        **({} if lufs is None else {result.LOUDNESS_LUFS: lufs}),
        **({result.TRUE_PEAK_DBTP: decibels(peak**2)} if peak else {}),
    }


def _stored(source: Source) -> Stored:
    if not isinstance(source, Recording):
        return Stored()
    return Stored(None if source.lossy else source.format.bits, source.is_float, source.lossy)


def _summed_up(assessed: Assessed, faults: list[Fault], measures: dict[Measure, float], given: Settings) -> Survey:
    measures = measures | {measure: value for _, each in assessed for measure, value in each.measures.items()}
    said = [(stage, each) for stage, each in assessed if each.severity >= SLIGHT]
    found = [stage.name for stage, _ in said if stage.is_optional]
    faults = faults + [Fault(stage.name, each.severity, each.words) for stage, each in said if not stage.is_optional]
    damage = [(each.severity, each.words) for stage, each in said if stage.is_optional]
    ranked = sorted([*damage, *((fault.severity, fault.words) for fault in faults)], key=lambda pair: -pair[0])
    suggested = {"remove": tuple(found)} | {name: value for _, each in said for name, value in each.settings.items()}
    stated = {name: value for name, value in given.changes_from_defaults().items() if name != "remove"}
    return Survey(
        float(ranked[0][0]) if ranked else 0.0,
        found,
        [fault.name for fault in faults],
        {each.name: _rounded(measures[each], each.decimals) if each in measures else None for each in MEASURES},
        [words for _, words in ranked],
        suggested | stated,
    )


def _rounded(value: float, decimals: int) -> float:
    return round(float(value), decimals) + 0.0 if decimals else round(value)  # the sum has no negative zero
