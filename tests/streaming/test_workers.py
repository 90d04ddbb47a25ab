"""Blocks are given threads according to the memory that they need."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from restore_cli.streaming import workers
from restore_cli.streaming.workers import MB, Workers


@pytest.mark.parametrize(("held_bytes", "threads"), [(1, 16), (50 * MB, 16), (170 * MB, 5), (900 * MB, 2)])
def test_heavy_blocks_get_fewer_threads(held_bytes, threads, monkeypatch):
    sizes, together = [], threading.Barrier(threads)
    monkeypatch.setattr(workers, "ThreadPoolExecutor", lambda size, **_: sizes.append(size) or ThreadPoolExecutor(size))

    def work(item):
        together.wait(60)
        return item

    assert list(Workers(16).map("", work, range(80), held_bytes)) == list(range(80)) and sizes == [threads]
