"""The values that the report's spectrograms are drawn from."""

from pathlib import Path

import numpy as np
import pytest

from restore_cli.report.repaired_file import open_repaired_file
from restore_cli.report.spectrograms import COLUMNS, spectrograms
from restore_cli.streaming.workers import Workers
from tests.support import RATE, cut, run, write, write_gaps


def test_a_tone_has_its_level_pitch_and_time_and_a_repair_its_place():
    time, gap = np.arange(4 * RATE) / RATE, (3 * RATE, 3 * RATE + 400)
    write(
        "a.wav",
        cut(np.where(time < 2, 0.5 * np.sin(2 * np.pi * 200 * time), 0.05 * np.sin(2 * np.pi * 500 * time)), [gap]),
    )
    write_gaps([gap])
    run("fix", "a.wav", "--gaps", "gaps.yaml")
    with open_repaired_file(Path("a.restored.wav.json")) as repaired:
        (before, after, removed), edges_hz = spectrograms(repaired.pair, range(4 * RATE), Workers())
    for levels, seconds, hertz, level_db in ((before, 1, 200, -6), (before, 2.5, 500, -26), (after, 3, 500, -26)):
        column = levels[:, round(seconds * COLUMNS / 4)]
        assert edges_hz[column.argmax()] == pytest.approx(hertz, rel=0.06)
        assert level_db - 1.5 < column.max() < level_db + 0.1  # between two bins, a Hann window loses 1.4 dB
        assert column[edges_hz[:-1] > 3 * hertz].max() < level_db - 50
    assert before[edges_hz[:-1] > 1500, 3 * COLUMNS // 4].max() > -76
    seconds = np.flatnonzero(removed.max(axis=0) > -120) * 4 / COLUMNS
    assert 2.95 < seconds[0] < 3 < seconds[-1] < 3.06
