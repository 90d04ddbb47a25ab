"""The fitted models that tell damage from wanted sound. `training/judge.py` fits them and their thresholds.

A stage describes each thing that it suspects, such as a comb of lines or a stretch of noise, by a row of named numbers:
its evidence. A model gives the log odds that the row is damage. Each model is a sum of small decision trees, and takes
NaN or an absent name to mean that nothing is known.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from restore_cli.damage.spans import Spans
from restore_cli.dsp.arrays import Flags, Floats, Ints, Singles

# Columns by name. A name that begins with `_` is shown to no model, and only serves to derive other columns.
Evidence: TypeAlias = dict[str, Floats]
Row: TypeAlias = dict[str, Any]
InContext: TypeAlias = Callable[[Spans, Evidence], Evidence]

SHIPPED = Path(__file__).parents[1] / "dsp" / "weights" / "judge.npz"
CERTAIN_LOG_ODDS = 12.0  # of what a physical rule has settled
# Once a file is known to have a kind of damage, each suspect in it is repaired from these log odds on: one in five.
PLAUSIBLE_LOG_ODDS = -1.4
HOPELESS_LOG_ODDS = -4.0  # from its own stretch alone; the rest of the recording seldom redeems a suspect with less
ROWS_AT_ONCE = 2000  # each row holds a node for every tree


class Trees(NamedTuple):
    """Full binary trees of one depth, as arrays of trees by nodes. The children of node n are 2n + 1 and 2n + 2."""

    names: np.ndarray
    features: Ints  # the index in `names` that each inner node tests
    thresholds: Singles  # a greater value goes to the second child
    unknown_is_greater: Flags
    leaves: Singles

    def log_odds(self, evidence: Mapping[str, ArrayLike]) -> Floats:
        rows = np.size(next(iter(evidence.values())))
        values = np.empty((len(self.names), rows), np.float32)
        for column, name in zip(values, self.names.tolist()):
            column[:] = evidence.get(name, np.nan)
        parts = np.split(values, range(ROWS_AT_ONCE, rows, ROWS_AT_ONCE), axis=1)
        return np.concatenate([self._summed_leaves(part) for part in parts])

    def _summed_leaves(self, values: Singles) -> Floats:
        """`values` is names by rows."""
        rows, trees, inner = values.shape[1], np.arange(len(self.leaves))[:, None], self.features.shape[1]
        nodes = np.zeros((len(trees), rows), np.intp)
        for _ in range(inner.bit_length()):
            tested = values[self.features[trees, nodes], np.arange(rows)]
            is_greater = tested > self.thresholds[trees, nodes]
            nodes = 2 * nodes + 1 + (is_greater | np.isnan(tested) & self.unknown_is_greater[trees, nodes])
        return np.asarray(self.leaves[trees, nodes - inner].sum(axis=0, dtype=np.float64))


class Suspects(NamedTuple):
    """What one model was asked about."""

    spans: Spans
    evidence: Evidence  # as the stage gave it, without what the rest of the recording adds
    log_odds: Floats

    @property
    def are_plausible(self) -> Flags:
        return self.log_odds > PLAUSIBLE_LOG_ODDS

    @property
    def weighed_spans(self) -> Spans:
        """With each one's probability as its confidence."""
        spans = self.spans.copy()
        spans["confidence"] = probability(self.log_odds)
        return spans


class Judge:
    def __init__(self, path: Path = SHIPPED) -> None:
        self._path = path

    def log_odds(self, model: str, evidence: Mapping[str, ArrayLike]) -> Floats:
        return _trees(self._path, model).log_odds(evidence) if evidence else np.empty(0)

    def weigh_alone(self, model: str, row: Row) -> float:
        return float(self.log_odds(model, row)[0])

    def weigh(self, model: str, spans: Spans, evidence: Evidence, in_context: InContext) -> Suspects:
        """Each row is first given what the whole recording says of it. One whose `_is_certain` is 1 needs no model."""
        log_odds = self.log_odds(model, in_context(spans, evidence) if len(spans) else {})
        return Suspects(
            spans, evidence, np.where(np.equal(evidence.get("_is_certain", 0), 1), CERTAIN_LOG_ODDS, log_odds)
        )

    def needed_log_odds(self, stage_name: str, is_named: bool) -> float:
        """That a whole file has the stage's damage. Less is needed if a person has named it."""
        return float(_stored(self._path)[f"needed.{stage_name}"][int(is_named)])


def probability(log_odds: ArrayLike) -> np.ndarray:
    """In the precision that it is given."""
    return np.asarray(0.5 + 0.5 * np.tanh(np.divide(log_odds, 2)))


def as_columns(rows: Iterable[Mapping[str, float]]) -> Evidence:
    rows = list(rows)
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: np.array([row.get(name, np.nan) for row in rows], np.float64) for name in names}


def joined(parts: Iterable[Evidence]) -> Evidence:
    """A column that a part lacks is NaN there."""
    parts = [part for part in parts if part]
    unknown = [np.full(len(next(iter(part.values()))), np.nan) for part in parts]
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: np.concatenate([part.get(name, own) for part, own in zip(parts, unknown)]) for name in names}


@cache
def _stored(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as stored:
        return dict(stored)


def _trees(path: Path, model: str) -> Trees:
    return Trees(*(_stored(path)[f"{model}.{field}"] for field in Trees._fields))
