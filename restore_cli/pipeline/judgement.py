"""The one decision, for each kind of damage, of whether a whole recording has it.

The judge has already weighed each of the stage's suspects. Here it reads all of those answers together, and with them
what the earlier stages found, since damage comes with a medium: one kind alone in a spotless file needs more evidence.
"""

from collections.abc import Iterable, Mapping

import numpy as np

from restore_cli.analysis.judge import PLAUSIBLE_LOG_ODDS, Row, Suspects, probability
from restore_cli.analysis.programme import SURE_PROBABILITY
from restore_cli.basics.declarations import Stage
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.finding import Finding
from restore_cli.records.record import Judgement

MODEL = "file"
# A repair that changes less than this share of the energy (-55 dB) risks so little that it is judged as if named.
HARMLESS_SHARE = 10**-5.5
LEAST_PROGRAMME_PROBABILITY = 0.2  # of simulated files that score less, 3% have a programme


def judgement_of(stage: Stage, finding: Finding, context: Context) -> Judgement | None:
    """None if the stage has nothing to put to the judge. What its search found then stands."""
    if not finding.suspects:
        return None
    own = summary(finding.suspects.values(), context.input.frames, context.input.channels, context.input.rate)
    evidence = file_evidence(stage.name, own, context.summaries)
    context.summaries[stage.name] = own
    if not finding.damage:
        return None
    is_named = stage.name in context.settings.named
    (log_odds,) = context.judge.log_odds(MODEL, evidence)
    # With no programme, the noise may be what was recorded. A kind that outweighed that doubt has shown a medium.
    has_medium = is_named or any(each.is_believed for each in context.ledger.totals.judged.values())
    if not has_medium and (chance := context.measured.programme_probability) < SURE_PROBABILITY:
        log_odds += np.log(_odds(chance) / _odds(SURE_PROBABILITY))
    is_lenient = is_named or change_share(finding.suspects.values()) < HARMLESS_SHARE
    needed = context.judge.needed_log_odds(stage.name, is_lenient)
    said, least = probability([log_odds, needed]).round(3).tolist()
    return Judgement(said, least, bool(log_odds > needed))


def _odds(chance: float) -> float:
    return chance / (1 - chance)


def summary(all_suspects: Iterable[Suspects], frames: int, channels: int, rate: int) -> Row:
    """What one stage's suspects add up to."""
    all_suspects = list(all_suspects)
    log_odds = np.concatenate([each.log_odds for each in all_suspects])
    lengths = np.concatenate([each.spans["end"] - each.spans["start"] for each in all_suspects])
    ranked, chances = np.sort(np.append(log_odds, -10))[::-1], probability(log_odds)
    return {
        "best": ranked[0],
        "best_quarter": ranked[: -(-len(ranked) // 4)].mean(),
        "third_best": ranked[:3][-1],
        "expected_count": chances.sum(),
        "expected_share": chances @ lengths / (frames * channels),
        "mean_chance": chances[log_odds > PLAUSIBLE_LOG_ODDS].sum()
        / max(1, np.count_nonzero(log_odds > PLAUSIBLE_LOG_ODDS)),
        "seconds": frames / rate,
    }


def file_evidence(stage_name: str, own: Row, earlier: Mapping[str, Row]) -> Row:
    return {
        f"is_{stage_name}": 1.0,
        **own,
        **{f"{name}_best_quarter": each["best_quarter"] for name, each in earlier.items()},
    }


def change_share(all_suspects: Iterable[Suspects]) -> float:
    """Roughly how much of the recording's energy the repairs would change, if the stage can say. Otherwise 1."""
    return sum(
        float(each.evidence["_change_share"][each.are_plausible].sum()) if "_change_share" in each.evidence else 1.0
        for each in all_suspects
    )


def searched_stages(context: Context, wanted: Iterable[Stage]) -> list[Stage]:
    """A recording with no programme is blank, or is itself a recording of noise. Only what a person names is sought."""
    wanted = list(wanted)
    unnamed = [stage for stage in wanted if stage.is_optional and stage.name not in context.settings.named]
    if unnamed:
        context.ledger.totals.has_programme = context.measured.programme_probability >= LEAST_PROGRAMME_PROBABILITY
    if not unnamed or context.ledger.totals.has_programme:
        return wanted
    context.ledger.notes.append(
        "it has no programme, as with blank tape or a recording of rain, so its noise was left; "
        "to remove a kind of damage anyway, name it in --remove"
    )
    return [stage for stage in wanted if stage not in unnamed]
