"""The band that a recording occupies, and the noise floor under its edge."""

import numpy as np
import pytest

from restore_cli.dsp.band import occupied_band
from tests.copies import through
from tests.support import RATE, noise, song


@pytest.mark.parametrize(("rates", "edge_hz"), [((8000, 44100), 4000), ((192000,), 22050), ((32000, 48000), 16000)])
def test_the_edge_of_the_band_and_the_floor_under_it(rates, edge_hz):
    audio, rate = through(*rates)(0.01 * noise((2 * RATE, 1)))
    band = occupied_band(audio[:, 0].copy(), rate)
    assert band.edge_hz == pytest.approx(edge_hz, rel=0.06) and 2 * edge_hz * band.stride(rate) <= rate
    assert -16 < 10 * np.log10(band.floor / (0.01**2 * rate / RATE)) < -6


@pytest.mark.parametrize("audio", [noise(RATE), song()[:, 0] + 1e-4 * noise(4 * RATE), np.zeros(RATE), noise(100)])
def test_a_full_band_has_no_edge(audio):
    assert occupied_band(audio, RATE) == (RATE / 2, 0)
