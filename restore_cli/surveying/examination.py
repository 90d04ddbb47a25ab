"""Surveying one recording: the search that `fix` makes, how bad each finding is, and the faults of the file."""

from dataclasses import replace

import numpy as np

from restore_cli.analysis.statistics import FINEST_BITS
from restore_cli.audio.recording import Recording
from restore_cli.basics.declarations import Measure
from restore_cli.pipeline.assessment import SEVERE, SLIGHT, Assessment, decibels, suggested_settings
from restore_cli.pipeline.context import Context, Purpose
from restore_cli.pipeline.driver import prepared, run_stages
from restore_cli.pipeline.faults import Fault
from restore_cli.records.wording import NO_PROGRAMME_WORDS
from restore_cli.settings.options import REMOVABLE, Settings
from restore_cli.streaming.source import ChannelSubset, Source
from restore_cli.streaming.workers import Workers
from restore_cli.surveying import result
from restore_cli.surveying.bandwidth import bandwidth_of
from restore_cli.surveying.faults import Stored, faults_of
from restore_cli.surveying.result import MEASURES, Remark, Survey


def survey(whole: Source, settings: Settings, workers: Workers) -> Survey:
    """Of the channels that the settings choose."""
    if not whole.frames:
        return _summed_up({}, [Fault("silent", SEVERE, "it holds no audio")], {result.SECONDS: 0}, settings)
    indices = settings.chosen_channels(whole.channels)
    chosen = whole if len(indices) == whole.channels else ChannelSubset(whole, indices)
    context = prepared(
        Context.of(chosen, settings.with_values({"channels": None, "remove": None}), workers, purpose=Purpose.SURVEY)
    )
    statistics, seconds = context.measured.statistics, whole.frames / whole.rate
    run_stages(context, () if statistics.is_silent else REMOVABLE)
    band = bandwidth_of(statistics)
    measures = {
        result.SECONDS: seconds,
        result.BANDWIDTH_HZ: band.hertz,
        result.OFFSET_PERCENT: 100 * float(np.abs(statistics.offsets).max()),
        **({result.BITS_USED: statistics.bits} if statistics.bits <= FINEST_BITS else {}),
        **_loudness(context.input, chosen.extras.speakers.mask if isinstance(chosen, Recording) else None, workers),
    }
    faults = faults_of(
        statistics, context.measured.channels, band, _stored(whole), seconds, [index + 1 for index in indices]
    )
    totals = context.ledger.totals
    blank = [Fault("no-programme", SLIGHT, NO_PROGRAMME_WORDS)] * (totals.has_programme is False)
    probabilities = {name: each.probability for name, each in totals.judged.items()}
    stretches = [] if statistics.is_silent else (context.measured.programme.stretches / whole.rate).round(2).tolist()
    return replace(
        _summed_up(context.assessments, [*blank, *faults], measures, settings),
        probabilities=probabilities,
        doubted=[name for name, each in totals.judged.items() if not each.is_believed],
        programme=[(start, end) for start, end in stretches],
    )


def _loudness(source: Source, speaker_mask: int | None, workers: Workers) -> dict[Measure, float]:
    from restore_cli.transforms.loudness.meter import measure

    lufs, peak = measure(source, speaker_mask, workers)
    return {
        **({} if lufs is None else {result.LOUDNESS_LUFS: lufs}),
        **({result.TRUE_PEAK_DBTP: decibels(peak**2)} if peak else {}),
    }


def _stored(source: Source) -> Stored:
    if not isinstance(source, Recording):
        return Stored()
    return Stored(None if source.lossy else source.format.bits, source.is_float, source.lossy)


def _summed_up(
    assessments: dict[str, Assessment], faults: list[Fault], measures: dict[Measure, float], given: Settings
) -> Survey:
    measures = measures | {measure: value for each in assessments.values() for measure, value in each.measures.items()}
    said, suggested = (
        {name: each for name, each in assessments.items() if each.is_worth_repair},
        suggested_settings(assessments),
    )
    faults = faults + [Fault(name, each.severity, each.words) for name, each in said.items() if name not in REMOVABLE]
    damage = [Remark(name, each.severity, each.words) for name, each in said.items() if name in REMOVABLE]
    ranked = sorted([*damage, *map(Remark._make, faults)], key=lambda remark: -remark.severity)
    stated = {name: value for name, value in given.changes_from_defaults().items() if name != "remove"}
    return Survey(
        float(ranked[0].severity) if ranked else 0.0,
        list(suggested["remove"]),
        [fault.name for fault in faults],
        {each.name: _rounded(measures[each], each.decimals) if each in measures else None for each in MEASURES},
        ranked,
        suggested | {name: value for each in said.values() for name, value in each.advice.items()} | stated,
    )


def _rounded(value: float, decimals: int) -> float:
    return round(float(value), decimals) + 0.0 if decimals else round(value)  # the sum has no negative zero
