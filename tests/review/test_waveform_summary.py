"""The summary from which a long file's waveform is drawn."""

import numpy as np
import pytest

from restore_cli.report.pair import AudioPair
from restore_cli.review.waveform_summary import WaveformSummary, read_extremes
from tests.support import noise, wait_for


def test_the_summary_of_a_long_waveform_misses_no_click():
    after = 0.01 * noise((2, 2**22))
    before = after.copy()
    before[1, 3_000_001] += 0.5
    pair = AudioPair(8000, 2, 2**22, lambda start, stop: (before[:, start:stop], after[:, start:stop]))
    outline, stretch = WaveformSummary(pair), range(2**20, 2**22)
    wait_for(lambda: outline.is_complete)
    assert outline.can_draw(stretch, 512)
    (starts, summary), (read_starts, exact) = outline.summary(stretch, 512), read_extremes(pair, stretch, 512)
    assert np.array_equal(starts, read_starts) and np.allclose(summary, exact)
    assert summary[1, 2, 1, starts.searchsorted(3_000_001) - 1] == pytest.approx(0.5)
