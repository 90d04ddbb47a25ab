"""The Gabor sampler draws from the right posterior, and its transforms are what they claim."""

import numpy as np
import pytest

from restore_cli.dsp.stft import analyse, synthesise
from restore_cli.engines.gabor.shrinkage import shrink
from restore_cli.engines.gabor.sweep import ACTIVE, IMAGINARY, MEAN_REAL, REAL, Frames, coefficients, split_bins, sweep
from tests.support import noise

SIZE, FRAMES = 8, 5  # the outer frames are held at zero, and so are the bins at 0 and 4
SCALE, ON, OFF, NOISE = 1.5, 0.3, 0.25, 1.0
ODDS = ON * OFF / (1 - ON) ** 2, (1 - OFF) / (1 - ON), (1 - OFF) ** 2 / (ON * OFF)


def atoms():
    """Frames by bins by samples, written out."""
    time, placed = np.arange(SIZE), np.zeros((FRAMES, SIZE // 2 + 1, (FRAMES + 1) * SIZE // 2), complex)
    for frame in range(FRAMES):
        waves = np.exp(2j * np.pi * np.outer(np.arange(SIZE // 2 + 1), time) / SIZE)
        placed[frame, :, frame * SIZE // 2 :][:, :SIZE] = waves * np.sin(np.pi * time / SIZE) / np.sqrt(SIZE / 2)
    return placed


def draw_from_prior(generator, count):
    """Indicators from the chain, given that it starts and ends off; then heavy-tailed coefficients."""
    active = np.zeros((count * 12, FRAMES), bool)
    for frame in range(1, FRAMES):
        active[:, frame] = generator.random(len(active)) < np.where(active[:, frame - 1], 1 - OFF, ON)
    active = np.pad(
        active[~active[:, -1]][: count * 3].reshape(count, 3, FRAMES).swapaxes(1, 2), ((0, 0), (0, 0), (1, 1))
    )
    spread = np.sqrt(SCALE / generator.gamma(1, size=active.shape) / 2)
    return active * spread * (generator.standard_normal(active.shape) + 1j * generator.standard_normal(active.shape))


def statistics(values, y):
    active, residual = values != 0, y - 2 * np.einsum("nfk,fkt->nt", values, atoms()).real
    pull = np.einsum("nt,fkt->nfk", residual, atoms().conj())
    inner = np.s_[:, 1:-1, 1:-1]
    found = [
        active,
        active & np.roll(active, 1, 1),
        active & np.roll(active, 1, 2),
        np.abs(values) > 2,
        np.tanh((values * pull.conj()).real),
    ]
    return np.array([*(each[inner].mean(axis=(1, 2)) for each in found), (residual**2).mean(axis=1)])


def test_sweeps_leave_the_joint_distribution_as_it_was():
    """Geweke's test: the truth is a draw from the posterior, so a correct sweep gives another."""
    generator, count = np.random.default_rng(1), 6000
    truth = draw_from_prior(generator, count)
    residuals = np.sqrt(NOISE) * generator.standard_normal((count, (FRAMES + 1) * SIZE // 2))
    y = 2 * np.einsum("nfk,fkt->nt", truth, atoms()).real + residuals
    in_model = np.array([0, 1, 1, 1, 0])
    prior = np.ascontiguousarray(
        split_bins(np.array([np.full(5, SCALE), *np.outer(ODDS, in_model)], np.float32)).swapaxes(0, 1)
    )
    state = np.zeros((count, FRAMES, 2, 6, 3), np.float32)
    halves = split_bins(truth)
    state[..., REAL, :], state[..., IMAGINARY, :], state[..., ACTIVE, :] = halves.real, halves.imag, halves != 0
    residuals = residuals.astype(np.float32)
    for index in range(count):
        for _ in range(4):
            sweep(
                Frames(state[index : index + 1], residuals[index : index + 1]), 1, FRAMES - 1, prior, NOISE, generator
            )

    drawn, means = coefficients(state, REAL), coefficients(state, MEAN_REAL) / 4
    assert np.abs(y - 2 * np.einsum("nfk,fkt->nt", drawn, atoms()).real - residuals).max() < 1e-2
    assert np.mean((drawn != 0) != (truth != 0)) > 0.05  # it did move
    change = statistics(drawn, y) - statistics(truth, y)
    assert np.abs(change.mean(axis=1) / change.std(axis=1) * np.sqrt(count)).max() < 3.5
    assert np.median(np.abs(means - truth).sum(axis=(1, 2))) < np.median(np.abs(drawn - truth).sum(axis=(1, 2)))


@pytest.mark.parametrize(("overlap", "power"), [(2, 1), (4, 2)])
def test_the_transform_is_a_windowed_dft_and_inverts(overlap, power):
    x, window = noise((2, 1000)), np.sin(np.pi * np.arange(64) / 64) ** power
    spectra = analyse(x, 64, overlap, power)
    assert spectra[1, 8] == pytest.approx(
        np.fft.rfft(x[1, 8 * 64 // overlap - 32 :][:64] * window) / np.linalg.norm(window)
    )
    assert synthesise(spectra, 1000, overlap, power)[:, 32:-32] == pytest.approx(x[:, 32:-32])


def test_shrinkage_is_the_persistent_wiener_rule():
    spectra, threshold = (noise((2, 9, 17)) + 1j * noise((2, 9, 17), 1)).astype(np.complex64), np.exp(noise((9, 17), 2))
    ratio = np.pad((np.abs(spectra) ** 2 / threshold).mean(axis=0), ((1, 1), (0, 0)), "edge")
    gain = np.maximum(0, 1 - 4 / (ratio[:-2] + 2 * ratio[1:-1] + ratio[2:]))
    assert shrink(spectra.copy(), threshold) == pytest.approx(spectra * gain, abs=1e-5)
