"""What keeps memory bounded: the shelf, and the weights by which blocks are given threads."""

import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from restore_cli import Settings, fix
from restore_cli.streaming import workers
from restore_cli.streaming.source import ArraySource, read_singles, read_sound
from restore_cli.streaming.spill import SpillStore
from restore_cli.streaming.workers import LIGHT_BYTES, SHARED_BYTES, Workers
from tests.support import RATE, chord, with_clicks


def test_a_shelf_finds_and_sums_what_was_put_in_any_order():
    generator, shelf, whole, extents = np.random.default_rng(0), SpillStore(), np.zeros((2, 1200)), []
    for start, length in generator.integers((0, 1), (1000, 200), (60, 2)).tolist():
        values = generator.integers(9, size=(2, length)).astype(np.float32)
        shelf.put(start, start + length, values)
        whole[:, start : start + length] += values
        extents.append((start, start + length))
        first, last = sorted(generator.choice(1200, 2, replace=False).tolist())
        assert [origin for origin, _ in shelf.get(first, last)] == [a for a, b in extents if a < last and b > first]
        total = np.zeros((2, last - first))
        shelf.add_to(total, first)
        assert np.array_equal(total, whole[:, first:last])


@pytest.mark.parametrize(("held_bytes", "threads"), [(1, 16), (SHARED_BYTES // 5, 5), (3 * SHARED_BYTES, 2)])
def test_heavy_blocks_get_fewer_threads(held_bytes, threads, monkeypatch):
    sizes, together = [], threading.Barrier(threads)
    monkeypatch.setattr(workers, "ThreadPoolExecutor", lambda size, **_: sizes.append(size) or ThreadPoolExecutor(size))

    def work(item):
        together.wait(60)
        return item

    assert list(Workers(16).map("", work, range(80), held_bytes)) == list(range(80)) and sizes == [threads]


def test_hiss_is_lowered_alike_whether_or_not_its_spectra_are_kept():
    worn = chord(4, channels=2, floor=0.01)
    kept, lean = (fix(worn, RATE, settings=Settings(remove="hiss"), jobs=jobs).audio for jobs in (1, 16))
    assert np.array_equal(kept, lean) and not np.array_equal(kept, worn)


def test_singles_are_read_as_sound_is():
    audio = np.random.default_rng(0).standard_normal((300_000, 4))
    audio[200_000, 1] = np.nan
    source = ArraySource(audio, 44_100)
    expected = read_sound(source, -50, 300_070)[1:3].astype(np.float32)
    assert np.array_equal(read_singles(source, -50, 300_070, slice(1, 3)), expected)


def test_no_pass_holds_much_more_than_it_says(monkeypatch):
    rate, shares, unweighed = 96_000, {}, Workers.map
    hum = 0.01 * np.sin(2 * np.pi * 50 / rate * np.arange(7 * rate))[:, None]
    worn = with_clicks(chord(7, rate, channels=2, floor=0.003) + hum, rate, per_second=5)[0]
    settings = Settings(remove="all", mono="best", eq="riaa", loudness=-18)

    def weighed(self, label, work, items, held_bytes=LIGHT_BYTES):
        def measured(item):
            tracemalloc.start()
            result = work(item)
            kept, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
            if kept < LIGHT_BYTES:  # else it loaded a library or built a table, once
                shares[label] = max(shares.get(label, 0), peak / max(held_bytes, LIGHT_BYTES))
            return result

        return unweighed(self, label, measured, items, held_bytes)

    fix(worn[: 3 * rate], rate, settings=settings, jobs=1)  # loads the kernels
    monkeypatch.setattr(Workers, "map", weighed)
    fix(worn, rate, settings=settings, jobs=1)
    assert {"finding clicks", "filling", "finding hum", "lowering hiss", "finding wow", "writing"} <= set(shares)
    assert max(shares.values()) < 1.3, shares
