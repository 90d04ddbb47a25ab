"""Loudness and true peak, against FFmpeg."""

import numpy as np
import pytest
from scipy import signal

from tests.formats import metered
from tests.support import RATE, needs, noise, song, write
from tests.transforms.support import finished


@needs("ffmpeg")
@pytest.mark.parametrize(("rate", "channels"), [(44_100, 1), (96_000, 2), (48_000, 6), (16_000, 2)])
def test_loudness_agrees_with_ffmpeg(rate, channels):
    notes = np.vstack([song(rate), 0.02 * song(rate), np.zeros((rate, 1)), 0.5 * song(rate)])
    audio = (notes + 0.1 * np.abs(notes) * noise(notes.shape)) * np.linspace(1, 0.4, channels)
    result = finished(audio, rate, loudness=-23)
    write("a.wav", result.audio, rate, "FLOAT")
    assert metered("a.wav")[0] == pytest.approx(-23, abs=0.05)
    assert np.allclose(result.audio, audio * 10 ** (result.totals.gain_db / 20), rtol=1e-12, atol=0)


def test_loudness_is_held_back_by_peaks_between_the_samples():
    between = 0.1 * np.sin(np.pi / 2 * np.arange(RATE) + np.pi / 4) * signal.windows.tukey(RATE)
    result = finished(between, loudness=0)
    assert result.totals.gain_db == pytest.approx(19, abs=0.02) and "short of 0" in result.notes[0]
