"""All that may be hum in a stretch of one channel: each source is found, taken out, and the rest searched again."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from restore_cli.analysis.judge import PLAUSIBLE_LOG_ODDS, Judge, Row
from restore_cli.dsp.arrays import Singles
from restore_cli.stages.hum.evidence import phone_evidence, whistle_evidence
from restore_cli.stages.hum.mains import Suspect, find_combs
from restore_cli.stages.hum.overview import LongSpectra, overview_of
from restore_cli.stages.hum.phone import find_buzz
from restore_cli.stages.hum.waveform import Hum
from restore_cli.stages.hum.whine import find_series, follow_series
from restore_cli.stages.hum.whine_evidence import whine_evidence
from restore_cli.stages.hum.whistle import Line, follow_whistles, steady_lines

MOST_COMBS = 2  # one from the recording, and one from the transfer
MOST_BUZZES = 3  # a phone's bursts move to another time slot at each new call or cell
TRACE_SHARE = 1e-3  # of a buzz's or a hum's power; a weaker comb beside it may be only what its removal left
SHORTEST_SECONDS = 2
SAME_LINE_HZ = 30


def find_sources(
    x: Singles, rate: int, printed: list[Line], effort: str, speed: float, judge: Judge
) -> Iterator[tuple[str, Suspect]]:
    """Each with the name of its model in the judge. `printed` holds the lines of a noise print. `x` is overwritten."""
    if len(x) < SHORTEST_SECONDS * rate or not x.any():
        return
    overview, least_log_power = overview_of(x, rate), -np.inf
    for _ in range(MOST_BUZZES):  # first, since a buzz has weak lines at the multiples of 50 Hz
        if not (buzz := find_buzz(x, rate, overview)):
            break
        yield "hum", Suspect(evidence := phone_evidence(buzz), buzz)
        least_log_power = max(least_log_power, evidence["_log_power"] + np.log(TRACE_SHARE))
        overview = _take_out(buzz, x, rate)
    trace_log_power = -np.inf
    for _ in range(MOST_COMBS):
        tried, likely = _combs(x, rate, effort, speed, partial(_weighed, judge, least_log_power))
        tried = [each for each in tried if not _has_outgrown_trace(each, trace_log_power)]
        yield from (("hum", each) for each in tried if each.evidence["_log_power"] > least_log_power)
        if not (likely and (taken := [each for each in tried if each.hum])):
            break
        trace_log_power = taken[0].evidence["_log_power"] + np.log(TRACE_SHARE)
        overview = _take_out(likely, x, rate)
    lines = [line for line in steady_lines(x, rate) if all(abs(line.hertz - p.hertz) > SAME_LINE_HZ for p in printed)]
    if whine := _whine(x, rate, overview, printed, lines, judge):
        yield "whine", whine
        printed, lines = ([line for line in own if not _is_harmonic(line, whine)] for own in (printed, lines))
    for own, is_certain in ((printed, True), (lines, False)):
        for whistle in follow_whistles(x, rate, own):
            evidence = whistle_evidence(whistle, float(x @ x) / len(x))
            yield "hum", Suspect(evidence | {"_is_certain": is_certain}, whistle)


def _has_outgrown_trace(suspect: Suspect, trace_log_power: float) -> bool:
    """What the removal of a hum left is worth taking too, unless its higher harmonics have settled on a held note."""
    if not suspect.hum or suspect.evidence["_log_power"] > trace_log_power:
        return False
    gain = max((part.gains.max() for part in suspect.hum.parts), default=0)
    return bool(np.sum(np.abs(gain * suspect.hum.amplitudes) ** 2) > np.exp(trace_log_power))


def _take_out(hum: Hum, x: Singles, rate: int) -> LongSpectra:
    x -= hum.waveform(len(x), rate)
    return overview_of(x, rate)


def _weighed(judge: Judge, least_log_power: float, row: Row) -> float:
    return judge.weigh_alone("hum", row) if row["_log_power"] > least_log_power else -np.inf


def _combs(
    x: Singles, rate: int, effort: str, speed: float, weigh: Callable[[Row], float]
) -> tuple[list[Suspect], Hum | None]:
    """Those that were tried, of which one at most has a waveform; and that waveform, if it is likely to be hum.

    Hum that was recorded with the programme is at the mains once `speed` is applied. That of the transfer is there now.
    """
    best = (-np.inf, list[Suspect]())
    for ratio in dict.fromkeys([speed, 1.0]) if len(x) >= SHORTEST_SECONDS * rate * speed else [1.0]:
        tried = [
            Suspect(evidence | {"_hertz": evidence["_hertz"] / ratio}, hum and hum.slowed(ratio))
            for evidence, hum in find_combs(x, rate * ratio, effort != "fast", weigh)
        ]
        log_odds, hum = next(((weigh(each.evidence), each.hum) for each in tried if each.hum), (-np.inf, None))
        if log_odds > 0:
            return tried, hum
        best = max((log_odds, tried), best, key=lambda each: each[0])
    return best[1], None


def _whine(
    x: Singles, rate: int, overview: LongSpectra, printed: list[Line], lines: list[Line], judge: Judge
) -> Suspect | None:
    """A doubtful one gives way to any of its lines that is a whistle by itself, so that none is subtracted twice."""
    series = find_series(overview)
    if not (series and (evidence := whine_evidence(whine := follow_series(x, rate, series), overview))):
        return None
    suspect = Suspect(evidence, whine.hum)
    if any(_is_harmonic(line, suspect) for line in printed):
        return Suspect(evidence | {"_is_certain": True}, whine.hum)
    is_doubtful = judge.weigh_alone("whine", evidence) < PLAUSIBLE_LOG_ODDS
    return None if is_doubtful and any(_is_harmonic(line, suspect) for line in lines) else suspect


def _is_harmonic(line: Line, whine: Suspect) -> bool:
    hertz = whine.evidence["_hertz"]
    return bool(abs(line.hertz - max(1, round(line.hertz / hertz)) * hertz) < SAME_LINE_HZ)
