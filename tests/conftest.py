import os

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=150, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pytest_sessionfinish(session):
    """In CI every program is installed, so a skipped test is one that has silently stopped guarding anything."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        reporter.write_line(f"\nCI allows no skipped test: {[each.nodeid for each in reporter.stats['skipped']]}")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
