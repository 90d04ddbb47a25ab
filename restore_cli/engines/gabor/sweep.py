"""One exact Gibbs sweep over Gabor coefficients, at the cost of a transform and its inverse.

The model is Wolfe, Godsill and Ng's, as in Claveria and Godsill's poster: y = sum of c * atom + noise.
A coefficient is zero or, if its indicator is on, complex normal with a variance v ~ InvGamma(1, beta).
Indicators follow a Markov chain along time.

With a sine window at half overlap, frames of equal parity are disjoint, and within a frame only
neighbouring bins interact, by -1/2. So a quarter of all coefficients can be drawn at once. The bins
at zero and at half the rate are drawn as complex and truncated, which is the one approximation.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from restore_cli.dsp.arrays import Singles
from restore_cli.dsp.jit import kernel
from restore_cli.dsp.stft import window

TABLE_LENGTH = 2**17

# Rows of a state, each split into even bins and odd bins.
REAL, IMAGINARY, ACTIVE, INVERSE_VARIANCE, MEAN_REAL, MEAN_IMAGINARY = range(6)
# Rows of a prior: the scale beta, then the prior odds of "on" with 0, 1 or 2 active neighbours in time.
SCALE, ODDS = 0, 1


class Frames(NamedTuple):
    """The chain's state. Frame n covers residual[:, n * hop : (n + 2) * hop]."""

    state: Singles  # channels, frames, 2 parities, 6 rows, half the bins
    residual: Singles  # channels by samples


def split_bins(values: np.ndarray) -> np.ndarray:
    """[..., bins] as [..., parity, half]; the odd bins are one short, and end in a zero."""
    padded = np.concatenate([values, np.zeros_like(values[..., :1])], axis=-1)
    return padded.reshape(*values.shape[:-1], -1, 2).swapaxes(-1, -2)


def coefficients(state: Singles, real_row: int) -> np.ndarray:
    """The state's row `real_row` and the imaginary row after it, as complex bins in their natural order."""
    pairs = np.ascontiguousarray(np.moveaxis(state[..., real_row : real_row + 2, :], -1, -3))
    return pairs.reshape(*state.shape[:-3], -1).view(np.complex64)[..., :-1]


@cache
def _variates() -> Singles:
    """Tables of gamma, uniform and normal variates, read at random offsets. Fresh draws would take most of the time."""
    generator = np.random.default_rng(0)
    gammas = [generator.gamma(shape, size=TABLE_LENGTH) + 1e-9 for shape in (1, 2)]
    normals = generator.normal(0, 0.5**0.5, (2, TABLE_LENGTH))
    return np.array([*gammas, generator.random(TABLE_LENGTH), *normals], np.float32)


def sweep(frames: Frames, first: int, last: int, prior: Singles, noise: float, generator: np.random.Generator) -> None:
    """Redraw frames `first` to `last`, exclusive, and add their conditional means to the state's sums.

    The frames on either side must exist. Channels share their variates, so equal channels stay equal.
    """
    size = 4 * (frames.state.shape[-1] - 1)
    weights, hop = window(size, 1, frames.residual.dtype), size // 2
    offsets = generator.integers(0, TABLE_LENGTH - size // 4, (last - first, 2, 4))
    for start in range(first, min(first + 2, last)):
        count = (last - start + 1) // 2
        covered = frames.residual[:, start * hop : (start + 2 * count) * hop].reshape(-1, count, size)
        spectra = fft.rfft(covered * weights, overwrite_x=True)
        _draw(
            frames.state,
            start,
            spectra.view(np.float32),
            prior,
            noise,
            _variates(),
            offsets[start - first :],
        )
        change = fft.irfft(spectra, norm="forward", overwrite_x=True)
        change *= weights
        covered -= change


@kernel
def _draw(
    state: Singles, start: int, spectra: Singles, prior: Singles, noise: float, variates: Singles, offsets: np.ndarray
) -> None:
    """Replace the residual's spectra by the change in the coefficients."""
    half = state.shape[-1]
    work = np.zeros((2, 2, half), np.float32)
    for channel in range(spectra.shape[0]):
        for index in range(spectra.shape[1]):
            spectrum, frame = spectra[channel, index], start + 2 * index
            for parity in range(2):
                real, imaginary = work[parity, 0, : half - parity], work[parity, 1, : half - parity]
                for k in range(len(real)):
                    real[k], imaginary[k] = spectrum[4 * k + 2 * parity], spectrum[4 * k + 2 * parity + 1]
                for k in range(len(real) * parity):
                    real[k] += np.float32(0.5) * (work[0, 0, k] + work[0, 0, k + 1])
                    imaginary[k] += np.float32(0.5) * (work[0, 1, k] + work[0, 1, k + 1])
                before, after = state[channel, frame - 1, parity, ACTIVE], state[channel, frame + 1, parity, ACTIVE]
                rows = state[channel, frame, parity]
                _draw_bins(
                    rows, before, after, real, imaginary, prior[parity], noise, variates, offsets[2 * index, parity]
                )
                if parity == 0:
                    for k in (0, half - 1):
                        rows[IMAGINARY, k] = imaginary[k] = 0
            for parity in range(2):
                for k in range(half - parity):
                    spectrum[4 * k + 2 * parity], spectrum[4 * k + 2 * parity + 1] = (
                        work[parity, 0, k],
                        work[parity, 1, k],
                    )


@kernel
def _draw_bins(
    rows: Singles,
    before: Singles,
    after: Singles,
    real: Singles,
    imaginary: Singles,
    prior: Singles,
    noise_variance: float,
    variates: Singles,
    offsets: np.ndarray,
) -> None:
    """Draw variance, indicator and coefficient for bins whose atoms are orthogonal, and so independent.

    Each loop touches few arrays, so that the compiler can rule out aliasing and vectorise it.
    """
    count, one, noise = len(real), np.float32(1), np.float32(noise_variance)
    old_real, old_imaginary, active, inverse = rows[REAL], rows[IMAGINARY], rows[ACTIVE], rows[INVERSE_VARIANCE]
    idle_gamma, active_gamma, uniform = variates[0, offsets[0] :], variates[1, offsets[0] :], variates[2, offsets[1] :]
    gain, chance = np.empty(count, np.float32), np.empty(count, np.float32)
    for k in range(count):
        gamma = idle_gamma[k] + active[k] * (active_gamma[k] - idle_gamma[k])
        inverse[k] = gamma / (prior[SCALE, k] + old_real[k] * old_real[k] + old_imaginary[k] * old_imaginary[k])
    for k in range(count):
        z_real, z_imaginary, ratio = old_real[k] + real[k], old_imaginary[k] + imaginary[k], noise * inverse[k]
        gain[k] = g = one / (one + ratio)
        # exp(x) as exp(x / 64) squared six times; np.exp would not vectorise. Past 60, "on" is certain.
        x = min(g * (z_real * z_real + z_imaginary * z_imaginary) / noise, np.float32(60)) * np.float32(1 / 64)
        growth = one + x * (one + x * (np.float32(1 / 2) + x * (np.float32(1 / 6) + x * np.float32(1 / 24))))
        for _ in range(6):
            growth *= growth
        chance[k] = ratio * g * growth
    for k in range(count):
        both, either = before[k] * after[k], before[k] + after[k] - before[k] * after[k]
        odds = chance[k] * (
            (one - either) * prior[ODDS, k] + (either - both) * prior[ODDS + 1, k] + both * prior[ODDS + 2, k]
        )
        chance[k] = odds / (one + odds)
    for k in range(count):
        active[k] = np.float32(uniform[k] < chance[k])
    for part in range(2):
        value, mean, change = rows[REAL + part], rows[MEAN_REAL + part], imaginary if part else real
        normal = variates[3 + part, offsets[2 + part] :]
        for k in range(count):
            shrunk = gain[k] * (value[k] + change[k])
            drawn = active[k] * (shrunk + np.sqrt(gain[k] * noise) * normal[k])
            mean[k] += chance[k] * shrunk
            change[k], value[k] = drawn - value[k], drawn
