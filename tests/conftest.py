import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

import restore_cli  # noqa: F401  (it turns off ONNX Runtime's telemetry before any test can load that)
from tests.support import wait_for

settings.register_profile("quick", max_examples=150, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed, so the report's pages are not opened")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def visit(browser):
    """Opens a page offline in a narrow window. Errors, dialogs and requests for anything else fail the test."""
    context, faults = browser.new_context(offline=True, viewport={"width": 360, "height": 800}), []

    def open_page(path):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog) or dialog.dismiss())
        page.on(
            "request",
            lambda request: (
                request.url.startswith(("data:", "blob:")) or request.is_navigation_request() or faults.append(request)
            ),
        )
        page.goto(Path(path).absolute().as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        return page

    yield open_page
    context.close()
    assert not faults


def pytest_sessionfinish(session):
    """In CI every program is installed, so a skipped test is one that has silently stopped guarding anything."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        reporter.write_line(f"\nCI allows no skipped test: {[each.nodeid for each in reporter.stats['skipped']]}")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture
def cluster():
    """The address of a scheduler on this machine, its process, and those of two workers."""

    def dask(*words):
        local = "--scheduler-file scheduler.json --host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
        command = [sys.executable, "-m", "dask", *words, *local.split()]
        return psutil.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)

    processes = [dask("scheduler", "--port", "0"), *(dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2))]
    try:
        found = wait_for(
            lambda: Path("scheduler.json").exists() and re.search(r'"(tcp://.*?)"', Path("scheduler.json").read_text())
        )
        yield found[1], processes[0], processes[1:]
    finally:
        for each in processes:
            with suppress(psutil.NoSuchProcess):
                each.kill()
            each.wait()
