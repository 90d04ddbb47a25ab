"""How bad each finding is, for a survey and for `--profile auto`. A stage says so in its module `measures`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from math import log10
from typing import Any, NamedTuple

import numpy as np

from restore_cli.basics.declarations import Kind, Measure, Stage
from restore_cli.basics.times import clock
from restore_cli.dsp.arrays import Ints
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.finding import Finding
from restore_cli.records.wording import SURVEY_NOTE
from restore_cli.settings.options import REMOVABLE, as_options
from restore_cli.streaming.source import Source

SLIGHT, MARKED, SEVERE = 1, 2, 3
SURE_PROBABILITY = 0.95  # under this, the words give the probability


@dataclass(frozen=True)
class Assessment:
    measures: Mapping[Measure, float] = field(default_factory=dict)
    severity: float = 0.0
    words: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)  # as in `Finding`
    advice: Mapping[str, Any] = field(default_factory=dict)  # settings that a survey suggests, but `auto` never picks

    @property
    def is_worth_repair(self) -> bool:
        return self.severity >= SLIGHT


class Grades(NamedTuple):
    """The values of a measure at which each grade begins. They may rise or fall."""

    slight: float
    marked: float
    severe: float

    def severity(self, value: float) -> float:
        """It keeps rising beyond the last grade, so that the worst files have an order too."""
        steps = (np.array([value, *self]) - self.slight) / (self.severe - self.slight)
        if steps[0] > 1:
            return float(SEVERE + 1 - 1 / steps[0])
        return float(np.interp(steps[0], steps[1:], (SLIGHT, MARKED, SEVERE), left=0))


def assess(stage: Stage, finding: Finding, context: Context) -> Assessment:
    """A stage's `assess` is given its finding, the input, and the mean power of the sound above the deepest bass."""
    own: Callable[[Finding, Source, float], Assessment] = import_module(f"{stage.package}.measures").assess
    sound_power = float(context.measured.statistics.powers.mean())
    assessment, judgement = own(finding, context.input, sound_power), context.ledger.totals.judged.get(stage.name)
    is_in_doubt = judgement and judgement.probability < SURE_PROBABILITY and finding.damage is not finding.settled
    doubt = f" ({judgement.probability:.0%} likely)" if judgement and is_in_doubt else ""
    return replace(assessment, words=assessment.words + doubt, settings={**finding.settings, **assessment.settings})


def suggested_settings(assessments: Mapping[str, Assessment]) -> dict[str, Any]:
    found = {name: each for name, each in assessments.items() if each.is_worth_repair}
    settings = {name: value for each in found.values() for name, value in each.settings.items()}
    return {"remove": tuple(name for name in found if name in REMOVABLE)} | settings


def with_choices(context: Context) -> Context:
    """With the settings that suit what `auto` has found so far."""
    chosen = {name: value for name, value in _chosen(context).items() if name != "remove"}
    return replace(context, settings=context.settings.with_values(chosen)) if chosen else context


def _chosen(context: Context) -> dict[str, Any]:
    suggested = suggested_settings(context.assessments)
    return {name: value for name, value in suggested.items() if name in context.open_settings}


def enter_choices(context: Context) -> None:
    """Put in the ledger what `auto` found, and the settings that it chose."""
    chosen = _chosen(context)
    ranked = sorted(context.assessments.values(), key=lambda each: -each.severity)
    totals = context.ledger.totals
    nothing = "nothing that it can repair" if totals.faults or totals.has_programme is False else "no damage"
    found = "; ".join(each.words for each in ranked if each.is_worth_repair) or nothing
    context.ledger.chosen_settings.update(chosen)
    context.ledger.notes.insert(0, SURVEY_NOTE + found + f", and chose {' '.join(as_options(chosen))}" * bool(chosen))


def decibels(power: float) -> float:
    return 10 * log10(max(power, 1e-20))


def event_starts(finding: Finding, source: Source, *kinds: Kind) -> Ints:
    """Ascending frames. Spans that overlap or are under a millisecond apart are one event, in whatever channels."""
    found, reached = [np.empty(0, np.int64)], -source.rate
    for spans in finding.damage.tables(source, *kinds):
        ends = np.maximum.accumulate(np.append(reached, spans["end"]))
        found.append(spans["start"][spans["start"] > ends[:-1] + source.rate // 1000])
        reached = ends[-1]
    return np.concatenate(found)


def place_in_words(starts: Ints, source: Source) -> str:
    """Where to listen. Damage that is spread over most of the recording needs no directions."""
    first, last = (clock(int(frame), source.rate)[:-2] for frame in starts[[0, -1]])
    if first == last:
        return f" at {first}"
    return "" if 2 * np.ptp(starts) > source.frames and len(starts) > 9 else f" from {first} to {last}"
