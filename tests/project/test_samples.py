"""The files in sample_audio/ are those that its script makes."""

from pathlib import Path

import numpy as np
import pytest

from sample_audio.make_sample import main
from tests.support import SAMPLES, read


def test_the_script_makes_the_committed_samples():
    """If this fails after a change to benchmarks/surface.py, run `python -m sample_audio.make_sample`."""
    main(Path())
    assert Path("gaps.yaml").read_text() == (SAMPLES / "gaps.yaml").read_text()
    assert {path.name for path in Path().glob("*.wav")} == {"song.wav", "song.clean.wav", "side.wav"}
    for path in Path().glob("*.wav"):
        # Another machine's arithmetic may round a sample the other way.
        assert np.abs(read(path) - read(SAMPLES / path.name)).max() == pytest.approx(0, abs=2**-15), path
