"""What a run looked for, how sure it was, and what it left and why. All of it comes from the record."""

from typing import NamedTuple

from restore_cli.pipeline.ledger import KEPT_REASON
from restore_cli.records.record import LeftAlone, Record, Totals
from restore_cli.records.wording import (
    DOUBT_ADVICE,
    NO_PROGRAMME_WORDS,
    counted,
    doubts_in_words,
    probability_in_words,
    repaired_names,
)
from restore_cli.report.table import Detail
from restore_cli.settings.options import REMOVABLE, Settings
from restore_cli.surveying.advice import ADVICE


class Verdict(NamedTuple):
    name: str
    sureness: str
    outcome: str


def spans_left(record: Record) -> list[LeftAlone]:
    """The places that were not repaired, except those that a person chose to keep."""
    return [span for span in record.left_alone if span.reason != KEPT_REASON]


def concerns(totals: Totals) -> dict[str, Detail]:
    """What is or may be still wrong with the whole recording, by a name to filter by."""
    faults = totals.faults or ({"no-programme": NO_PROGRAMME_WORDS} if totals.has_programme is False else {})
    found = {name: Detail(words, advice=ADVICE.get(name, "")) for name, words in faults.items()}
    return found | {
        f"doubtful-{name}": Detail(words, advice=DOUBT_ADVICE) for name, words in doubts_in_words(totals).items()
    }


def left_in_brief(record: Record, totals: Totals) -> list[Detail]:
    spans = spans_left(record)
    count = max(len(spans), totals.unrepaired)
    reasons = "; ".join(dict.fromkeys(span.reason for span in spans))
    places = Detail(f"{counted(count, 'place')} left alone" + f": {reasons}" * bool(reasons))
    return [*concerns(totals).values(), *[places] * bool(count)]


def verdicts(totals: Totals, settings: Settings) -> list[Verdict]:
    """One for each kind that was repaired or suspected."""
    repaired, rows = repaired_names(totals), []
    for name in dict.fromkeys([*repaired, *totals.judged]):
        judged = totals.judged.get(name)
        if judged and not judged.is_believed:
            left = "Repaired only where listed" if name in repaired else "Left alone"
            outcome = f"{left}: a repair needs {probability_in_words(judged.needed)}"
        elif name in repaired:
            outcome = "Repaired"
        elif settings.remove is not None and name not in settings.remove:
            outcome = "Left alone: too slight to be worth a repair"
        else:
            outcome = "Left alone: it lies only in places that were kept, or that are named above"
        rows.append(Verdict(name, probability_in_words(judged.probability) if judged else "not rated", outcome))
    return rows


def other_kinds(totals: Totals) -> dict[str, list[str]]:
    """The kinds that have no verdict, under words that say why. Older records do not tell."""
    if totals.searched is None:
        return {}
    others = [name for name in REMOVABLE if name not in [*repaired_names(totals), *totals.judged]]
    return {
        "Looked for, with nothing to repair": [name for name in others if name in totals.searched],
        "Not looked for": [name for name in others if name not in totals.searched],
    }
