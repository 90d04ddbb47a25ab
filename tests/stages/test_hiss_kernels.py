"""The kernels of hiss removal against plain numpy, and the steady noise against a known spectrum."""

import numpy as np
import pytest

from restore_cli.dsp.stft import synthesise
from restore_cli.stages.hiss import gains
from restore_cli.stages.hiss.bands import centres_hz, spreading_matrix, step_frames
from restore_cli.stages.hiss.floor import measure_cells
from restore_cli.stages.hiss.noise import Noise
from restore_cli.stages.hiss.steady import BARE_SHARE, LOG_POWER, steady_noise
from tests.support import RATE, noise

STEP = step_frames(RATE)


def steady(x, rate=RATE):
    return steady_noise(measure_cells(x.astype(np.float32), rate)[1], rate)


@pytest.mark.parametrize(("rate", "channels"), [(1000, 1), (RATE, 1), (48_000, 2)])
def test_the_tiles_and_their_gains(rate, channels):
    generator, bands = np.random.default_rng(0), len(centres_hz(rate))
    y, pilot = generator.standard_normal((2, channels, 4 * step_frames(rate)), np.float32)
    floor = generator.uniform(0.7, 1.3, (4, bands)).astype(np.float32)
    known = Noise(floor, steady(y[0] + 0.2 * np.sin(np.arange(y.shape[1])), rate), rate)
    for tiles in gains.gain_evidence(y, pilot, known)[0]:
        size, frames = tiles.size, tiles.logs.shape[1]
        under = known.in_tiles(size, size // gains.OVERLAP, frames)
        own, guessed = (np.mean(np.abs(gains.spectra_of(x, size)) ** 2, axis=0) / under for x in (y, pilot))
        own, beside = own + gains.FAINTEST_OWN, np.clip(np.add.outer((-2, 2), np.arange(frames)), 0, frames - 1)
        logs = np.log([own, guessed + gains.FAINTEST_PILOT, own[beside].sum(axis=0)])
        np.testing.assert_allclose(tiles.logs[:3], logs, atol=1e-4)

        terms = generator.standard_normal((len(tiles.logs) + 3, frames, bands), np.float32)
        bias, by_detail, *slopes, half_share = terms @ spreading_matrix(size, rate)
        gain = half_share * (1 + np.tanh(bias + by_detail * tiles.log_detail + np.sum(slopes * tiles.logs, axis=0)))
        wanted = synthesise(tiles.spectra * gain, y.shape[1], gains.OVERLAP, 2)
        out = gains.filtered(tiles.spectra, gains.switches(tiles, terms, rate), terms[-1], rate)
        np.testing.assert_allclose(out, wanted, atol=1e-4)


def test_white_noise_has_its_level_and_no_detail():
    found = steady(0.1 * noise(40 * STEP))
    assert np.exp(found.bands[LOG_POWER, 20:48]) == pytest.approx(0.01, rel=0.15)
    assert np.mean(found.detail != 0) < 0.02


def test_a_line_is_learned_from_the_pauses_alone():
    frames = np.arange(100 * STEP)
    line = np.sqrt(6 * 100 / STEP) * np.sin(2 * np.pi * 400 * frames / STEP)  # 100 times the noise in its bin
    is_loud = frames % (10 * STEP) < 7 * STEP
    found = steady(noise(len(frames)) + line + 30 * noise(len(frames), 1) * is_loud)
    assert np.exp(found.detail[400] - np.median(found.detail[405:415])) == pytest.approx(100, rel=0.3)
    assert np.exp(found.bands[LOG_POWER, 40:48]) == pytest.approx(1, rel=0.2)
    assert found.bands[BARE_SHARE, 40:48] == pytest.approx(0.25, abs=0.05)
