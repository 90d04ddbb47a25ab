"""Grids, margins and crossfades."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from restore_cli.streaming.blocks import crossfade, equal_blocks, window_from


@given(st.integers(200, 2000), st.integers(1, 9), st.integers(1, 10))
def test_crossfaded_blocks_sum_to_one(length, count, overlap):
    grid = equal_blocks(length, count)
    assert [frame for block in grid for frame in block] == list(range(length))
    assert np.allclose(sum(crossfade(np.ones(length), range(length), block, overlap, length) for block in grid), 1)


@given(st.integers(-50, 500), st.integers(1, 300), st.integers(1, 400))
def test_a_window_keeps_its_size_inside_the_recording(start, size, length):
    window = window_from(start, size, length)
    assert len(window) == min(size, length) and window.start >= 0 and window.stop <= length
    assert window.start == start or not 0 <= start <= length - size
