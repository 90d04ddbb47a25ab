"""Fixtures for folder runs."""

from pathlib import Path

import pytest

from tests.batch.support import FIX, TRUTH, archive, on_a_share
from tests.support import write_gaps

# A job stops before it writes its first file, with its lock held and its input open, for as long as `gate` exists.
GATE = """
import os, sys, time
def wait_at_gate(event, details):
    if event == "open" and str(details[0]).endswith(".part") and os.path.exists({gate!r}):
        open({gate!r} + " reached", "w").close()
        while os.path.exists({gate!r}):
            time.sleep(0.01)
sys.addaudithook(wait_at_gate)
"""


@pytest.fixture
def three_gaps():
    """The command that fills a gap in each of three files."""
    for name in ("a", "b", "c"):
        archive(f"{name}.wav", audio=TRUTH)
        write_gaps([(9000, 9020)], f"archive/{name}.gaps.yaml")
    return *FIX, "--remove", "none", "--method", "gibbs", "--iterations", "20", "--jobs", "2"


@pytest.fixture
def gate(monkeypatch):
    """Until the test deletes this file, no process that is started from now on can finish a job."""
    (path := Path("gate").absolute()).touch()
    monkeypatch.setenv("PYTHONPATH", on_a_share(GATE.format(gate=str(path)))["PYTHONPATH"])
    yield path
    path.unlink(missing_ok=True)
