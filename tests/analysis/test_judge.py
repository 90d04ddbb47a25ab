"""The judge's trees and the evidence from neighbours, against slow and obvious versions."""

import numpy as np
import pytest

from restore_cli.analysis.judge import Trees, as_columns, joined
from restore_cli.analysis.neighbours import Neighbours, agreement, rhythm, total_near
from restore_cli.damage.spans import make_spans
from restore_cli.stages.clicks import CLICK


def test_trees_give_what_walking_each_one_gives():
    generator = np.random.default_rng(0)
    shape = 9, 7
    trees = Trees(
        np.array(["a", "b", "absent"]),
        generator.integers(3, size=shape),
        generator.standard_normal(shape, np.float32),
        generator.random(shape) < 0.5,
        generator.standard_normal((9, 8), np.float32),
    )
    rows = [{"a": a, "b": b if b > -1 else np.nan, "unused": 1} for a, b in generator.standard_normal((50, 2))]

    def walked(row, tree, node=0):
        if node >= 7:
            return trees.leaves[tree, node - 7]
        value = row.get(trees.names[trees.features[tree, node]], np.nan)
        is_greater = trees.unknown_is_greater[tree, node] if np.isnan(value) else value > trees.thresholds[tree, node]
        return walked(row, tree, 2 * node + 1 + is_greater)

    expected = [sum(walked(row, tree) for tree in range(9)) for row in rows]
    assert trees.log_odds(as_columns(rows)) == pytest.approx(expected, abs=1e-5)


def test_a_column_that_a_part_lacks_is_unknown_there():
    both = joined([{"a": np.ones(2)}, {}, {"a": np.zeros(1), "b": np.ones(1)}])
    np.testing.assert_array_equal([both["a"], both["b"]], [[1, 1, 0], [np.nan, np.nan, 1]])


def test_neighbours_are_the_rows_of_one_channel_within_reach():
    generator = np.random.default_rng(1)
    places, channels = np.nonzero(generator.random((30, 3)) < 0.6)
    values, spans = generator.standard_normal(len(places)), make_spans(places, places + 1, channels, CLICK)
    near = Neighbours(spans, {"_place": places * 1.0, "_places": np.full(len(places), 30)}, 4)
    own = [values[(channels == channel) & (abs(places - place) <= 4)] for place, channel in zip(places, channels)]
    assert near.mean(values) == pytest.approx([each.mean() for each in own])
    assert near.spread(values) == pytest.approx([each.std() for each in own], abs=1e-6)
    assert near.quantile(values, 0) == pytest.approx([each.min() for each in own])
    assert near.places.tolist() == [np.count_nonzero(abs(np.arange(30) - place) <= 4) for place in places]
    assert total_near(spans, values, 4.5) == pytest.approx([each.sum() for each in own] - values)


def test_agreement_counts_each_other_place_once_by_its_strongest_like_row():
    hertz, strengths = np.array([50, 50, 61, 50, 50]), np.array([9.0, 3, 8, 6, 2])
    evidence = {"_place": np.array([0, 1, 1, 3, 3.0]), "_places": np.full(5, 4)}
    found = agreement(evidence, strengths, lambda own, others: hertz[own] == hertz[others], 9)
    assert found["agreeing_share"] == pytest.approx([2 / 3, 2 / 3, 0, 2 / 3, 2 / 3])
    assert found["agreeing_strength"] == pytest.approx([3, 5, 0, 4, 4])
    assert found["adjacent_strength"].tolist() == [3, 9, 0, 0, 0]


def test_a_beat_has_rhythm_and_chance_has_little():
    assert rhythm(np.arange(24) * 0.25, 0.002, 0.7) > 0.9
    assert rhythm(np.random.default_rng(0).uniform(0, 6, 24), 0.002, 0.7) < 0.2
