"""Fitting the models of bursts, slow thumps and jumps."""

import pytest

from restore_cli.analysis.events import WEIGHTS
from restore_cli.analysis.judge import Judge


def test_a_short_run_writes_the_models_to_the_work_folder(training, work):
    pytest.importorskip("lightgbm", reason="the `training` extra is not installed")
    before = WEIGHTS.read_bytes()
    assert "jump  named" in training("events", work, "--scale", 0.04)
    judge = Judge(work / "weights" / WEIGHTS.name)
    assert judge.needed_log_odds("burst", is_named=True) <= judge.needed_log_odds("burst", is_named=False)
    assert WEIGHTS.read_bytes() == before
