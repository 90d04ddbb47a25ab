"""Fitting the judge."""

import numpy as np
import pytest

from restore_cli.analysis.judge import SHIPPED, Judge


@pytest.fixture
def lightgbm(training):
    return pytest.importorskip("lightgbm", reason="the `training` extra is not installed")


def test_the_exported_trees_give_a_known_probability_and_read_unknowns(lightgbm):
    from training.judge import Table, fitted

    generator = np.random.default_rng(0)
    values = generator.uniform(-2, 2, 20_000)
    is_unknown = generator.random(len(values)) < 0.2
    labels = generator.random(len(values)) < 1 / (1 + np.exp(-np.where(is_unknown, -2, values)))
    table = Table({"sign": np.where(is_unknown, np.nan, values)}, labels * 1.0, np.ones(len(values)), labels * 0)
    trees = fitted(table, table.folds == 0, "sign", "", 100)
    assert trees.log_odds({"sign": [-1, 0, 1, np.nan]}) == pytest.approx([-1, 0, 1, -2], abs=0.25)


def test_a_short_run_writes_a_judge_to_the_work_folder(lightgbm, training, work):
    before = SHIPPED.read_bytes()
    assert "hiss     unnamed" in training("judge", work, "--scale", 0.0125)
    judge = Judge(work / "weights" / "judge.npz")
    assert judge.needed_log_odds("hiss", is_named=True) <= judge.needed_log_odds("hiss", is_named=False)
    assert SHIPPED.read_bytes() == before
