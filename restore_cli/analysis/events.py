"""Weighing brief events, such as bursts and jumps: first each alone, and then among the others around it.

Damage is rare and falls at random, or comes round with the turntable. Drums and synthesisers make many like events,
which keep a beat. `training/events.py` fits the models and their thresholds.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from restore_cli.analysis.judge import (
    HOPELESS_LOG_ODDS,
    SHIPPED,
    Evidence,
    Judge,
    Row,
    as_columns,
    joined,
    probability,
)
from restore_cli.analysis.neighbours import rhythm
from restore_cli.damage.spans import Spans, join, select
from restore_cli.dsp.arrays import Flags, Floats

WEIGHTS = SHIPPED.with_name("events.npz")
NEAR_SECONDS = 8  # on each side: four turns of an LP
# The least and greatest time of a turn at 78, 45 and 33 1/3. Early 78s were cut at anything from 71 to 84.
TURNS_SECONDS = np.array([[0.71, 0.85], [1.29, 1.38], [1.74, 1.86]])
TURN_COUNTS = np.array([-4, -3, -2, -1, 1, 2, 3, 4])
TURN_TOLERANCE_SECONDS = 0.003  # for each turn, since a scratch may slant and a turntable wavers
BEAT_TOLERANCE_SECONDS, LONGEST_BEAT_SECONDS = 0.006, 0.7
MOST_NEIGHBOURS = 40  # on each side


class Events(NamedTuple):
    spans: Spans
    evidence: Evidence

    @classmethod
    def joined(cls, parts: Sequence["Events"]) -> "Events":
        return cls(join(*(each.spans for each in parts)), joined(each.evidence for each in parts))

    def only(self, wanted: Flags) -> "Events":
        return Events(select(self.spans, wanted), {name: each[wanted] for name, each in self.evidence.items()})


def believed_events(model: str, events: Events, rate: int, is_named: bool, eased_log_odds: float = 0) -> Spans:
    """Those that pass the model's threshold, which is lower if a person has named their stage."""
    if not len(events.spans):
        return events.spans
    judge = Judge(WEIGHTS)
    alone = judge.log_odds(f"{model}_alone", events.evidence)
    log_odds = judge.log_odds(model, among_others(events.spans, alone, rate)) + eased_log_odds
    wanted = (log_odds > judge.needed_log_odds(model, is_named)) & (alone > HOPELESS_LOG_ODDS)
    spans = select(events.spans, wanted)
    spans["confidence"] = np.round(probability(log_odds[wanted]), 2)
    return spans


def among_others(spans: Spans, alone: Floats, rate: int) -> Evidence:
    """What the other events of its channel say about each. `alone` has the log odds of each by itself."""
    rows: list[Row] = [{"alone": each} for each in alone.tolist()]
    for channel in np.unique(spans["channel"]):
        own = np.flatnonzero(spans["channel"] == channel)
        own = own[np.argsort(spans["start"][own], kind="stable")]
        times, log_odds = spans["start"][own] / rate, alone[own]
        firsts, stops = times.searchsorted(times - NEAR_SECONDS), times.searchsorted(times + NEAR_SECONDS)
        for at in np.flatnonzero(log_odds > HOPELESS_LOG_ODDS).tolist():
            others = np.r_[max(firsts[at], at - MOST_NEIGHBOURS) : at, at + 1 : min(stops[at], at + MOST_NEIGHBOURS)]
            rows[own[at]] |= _company(times[others] - times[at], log_odds[others])
    return as_columns(rows)


def _company(delays_seconds: Floats, log_odds: Floats) -> Row:
    is_turn, is_hopeful = _at_whole_turns(delays_seconds), log_odds > HOPELESS_LOG_ODDS
    return {
        "turns": np.count_nonzero(is_turn & is_hopeful),
        "turn_log_odds": log_odds[is_turn].mean() if is_turn.any() else np.nan,
        "others_best": log_odds.max() if len(log_odds) else np.nan,
        "others_mean": log_odds.mean() if len(log_odds) else np.nan,
        "sure_others": np.count_nonzero(log_odds > 3),
        "unlikely_others": np.count_nonzero(log_odds < 0),
        "off_turn": np.count_nonzero(is_hopeful & ~is_turn),
        "rhythm": rhythm(np.append(delays_seconds, 0), BEAT_TOLERANCE_SECONDS, LONGEST_BEAT_SECONDS),
    }


def _at_whole_turns(delays_seconds: Floats) -> Flags:
    """Which delays are whole turns of a disc, at the speed that explains most. One alone could be chance."""
    sizes = np.abs(delays_seconds)
    turns = sizes[((sizes[:, None] > TURNS_SECONDS[:, 0]) & (sizes[:, None] < TURNS_SECONDS[:, 1])).any(axis=1)]
    errors = np.abs(delays_seconds[:, None, None] / TURN_COUNTS - turns[:, None])
    fits = (errors < TURN_TOLERANCE_SECONDS).any(axis=2)  # delays by speeds
    counts = fits.sum(axis=0)
    return fits[:, counts.argmax()] if counts.max(initial=0) > 1 else np.zeros(len(sizes), bool)
