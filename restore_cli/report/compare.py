"""Comparing the engines. Test gaps are cut into intact music near the real gaps, where the truth is known."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from restore_cli.api import Gap, fix
from restore_cli.basics.errors import RestoreError
from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import Spans, is_of, join, select
from restore_cli.dsp.arrays import Floats
from restore_cli.engines import ENGINES
from restore_cli.pipeline.damage_map import DamageMap
from restore_cli.settings.options import Settings
from restore_cli.stages import ABSENT
from restore_cli.stages.clicks import CLICK
from restore_cli.stages.gaps import GAPS, MISSING
from restore_cli.stages.gaps.lengths import is_estimable
from restore_cli.streaming.source import Source, read_sound
from restore_cli.streaming.workers import Workers

MOST_GAPS = 12  # real gaps that are sampled; each gets up to two trials, one on each side
DISTANCES_MS = (250, 320, 400, 150, 80, 40, 20, 10, 5)  # from the real gap to its trial, tried in this order
CONTEXT_MS = 230  # of audio on each side of a trial's gap
# Least RMS of a trial's gap, relative to its context. In a pause every engine would score alike.
QUIETEST = 0.1


class Trial(NamedTuple):
    audio: Floats
    gap: Gap
    neighbours: list[Gap]  # real damage in the context, which is filled too


class Score(NamedTuple):
    method: str
    sdr_db: float
    energy_index_db: float  # the fill's energy against the truth's, as in Medentzidou and Kotropoulos
    milliseconds: float
    trials: int


def compare(source: Source, damage: DamageMap, settings: Settings, workers: Workers) -> list[Score]:
    """Each engine's mean scores over the trials. Trials run one at a time, so that their times are comparable."""
    trials = [
        trial for span in _sampled_gaps(source, damage).tolist() for trial in _trials_near(source, damage, *span[:3])
    ]
    if not trials:
        raise RestoreError(
            "there is no gap of up to 100 ms with intact music near it, "
            "so there is nothing to compare; if you have the undamaged recording, give it as --reference"
        )
    scores = []
    for method in ENGINES:
        attempt = partial(
            _attempt, source.rate, replace(settings.for_repairs_alone(), method=method, remove=(), kind=MISSING.word)
        )
        attempt(trials[0])  # loads the engine's kernels
        sdr_db, energy_db, milliseconds = np.mean(list(workers.map(method, attempt, trials)), axis=0).round(2).tolist()
        scores.append(Score(method, sdr_db, energy_db, milliseconds, len(trials)))
    return scores


def _attempt(rate: int, settings: Settings, trial: Trial) -> tuple[float, float, float]:
    began = time.perf_counter()
    audio = fix(trial.audio, rate, gaps=[trial.gap, *trial.neighbours], settings=settings, jobs=1).audio
    seconds, part = time.perf_counter() - began, slice(trial.gap.start, trial.gap.end)
    truth, fill = trial.audio[part], audio[part]
    return _ratio_db(truth, fill - truth), _ratio_db(fill, truth), 1000 * seconds / (1 + len(trial.neighbours))


def _ratio_db(signal: Floats, other: Floats) -> float:
    return float(10 * np.log10((signal @ signal + 1e-20) / (other @ other + 1e-20)))


def _sampled_gaps(source: Source, damage: DamageMap) -> Spans:
    def evenly(spans: Spans) -> Spans:
        return spans[:: max(1, -(-len(spans) // MOST_GAPS))]

    tables = damage.tables(source, *GAPS, CLICK)
    return evenly(
        join(*(evenly(select(each, is_estimable(each, source.rate) | is_of(each, CLICK))) for each in tables))
    )


def _trials_near(source: Source, damage: DamageMap, start: int, end: int, channel: int) -> Iterator[Trial]:
    length, reach = min(end - start, source.rate // 10), frames_in(CONTEXT_MS, source.rate)
    for side in (-1, 1):
        for distance in (frames_in(ms, source.rate) for ms in DISTANCES_MS):
            at = start - distance - length if side < 0 else end + distance
            first, last = max(0, at - reach), min(source.frames, at + length + reach)
            if at < first + reach // 8 or at + length > last - reach // 8:
                continue
            audio, others = read_sound(source, first, last)[channel], damage.near(first, last, *ABSENT, CLICK)
            others = select(others, others["channel"] == channel)
            is_free = not ((others["start"] <= at + length) & (others["end"] >= at)).any()
            if is_free and np.mean(audio[at - first :][:length] ** 2) > QUIETEST**2 * np.mean(audio**2):
                neighbours = [
                    Gap(max(a, first) - first, min(b, last) - first) for a, b in others[["start", "end"]].tolist()
                ]
                yield Trial(audio, Gap(at - first, at - first + length), neighbours)
                break
