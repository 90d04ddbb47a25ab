"""Fixtures for folder runs."""

import pytest

from tests.batch.support import FIX, TRUTH, archive
from tests.support import write_gaps


@pytest.fixture
def slow_archive():
    """Files that each take a second or more."""
    for name in ("a", "b", "c"):
        archive(f"{name}.wav", audio=TRUTH)
        write_gaps([(9000, 9020)], f"archive/{name}.gaps.yaml")
    return *FIX, "--remove", "none", "--method", "gibbs", "--iterations", "900", "--jobs", "2"
