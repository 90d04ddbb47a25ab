"""The store that keeps a stage's results on disk."""

import numpy as np

from restore_cli.streaming.spill import SpillStore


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
