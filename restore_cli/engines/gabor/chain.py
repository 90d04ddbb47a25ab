"""Sequential inference with a fixed lag, for signals whose noise is white and of about unit variance.

One chain runs in a window that slides along the frames. New frames enter at the closed-form estimate,
and earlier ones are refreshed until they leave. The poster keeps a cloud of particles instead, but
its weights collapse to a single one.
"""

from collections.abc import Iterator

import numpy as np

from restore_cli.dsp.arrays import Ints, Singles
from restore_cli.dsp.jit import kernel
from restore_cli.dsp.stft import analyse, power_of, synthesise
from restore_cli.engines.gabor.shrinkage import shrink
from restore_cli.engines.gabor.sweep import (
    ACTIVE,
    IMAGINARY,
    INVERSE_VARIANCE,
    MEAN_REAL,
    REAL,
    Frames,
    coefficients,
    split_bins,
    sweep,
)

STEP_MS = 93  # or four frames, if that is longer
MEMORY_SECONDS = 0.5  # time constant with which past frames' counts fade from the hyperparameters' posteriors
SWEEPS_PER_PRIOR = 4
BAND_RATIO, NARROWEST_BAND = 1.25, 4  # the bins of a band share their hyperparameters
START_THRESHOLD = 3.5  # times the noise power; high, since a coefficient is quicker to switch on than off
LEAST_SCALE = 2.0  # of active coefficients' variance, times the noise power; less, and they would model the noise
NOISE_RANGE = (1.0, 1.25)  # limits on the sampled noise variance


def posterior_mean(y: Singles, size: int, sweeps: int, rate: int, generator: np.random.Generator) -> Singles:
    """The signal under the noise in `y`, channels by samples. Each frame gets twice `sweeps`."""
    hop = size // 2
    step = max(4, round(STEP_MS * rate / 1000 / hop))
    lead = (step + 2) * hop
    frames = start_frames(np.pad(y, ((0, 0), (lead, 2 * lead))), size)
    priors = Priors(frames.state.shape[-1], np.exp(-step * hop / rate / MEMORY_SECONDS))
    total, weights = np.zeros_like(frames.residual), np.full(frames.residual.shape[1], 1e-9, np.float32)
    taper = np.sin(np.pi * (np.arange((2 * step - 1) * hop, dtype=np.float32) + 0.5) / ((2 * step - 1) * hop))
    for first in range(2, (lead + y.shape[1]) // hop + 1, step):
        last = first + 2 * step
        frames.state[:, first:last, :, MEAN_REAL:] = 0
        for _ in run(frames, first, last, sweeps, priors, generator):
            pass
        # The dictionary is redundant, so two positions of the window may give one signal different coefficients.
        # They are therefore averaged as signals.
        covered = slice((first + 1) * hop, last * hop)
        total[:, covered] += (
            taper * signal_of(coefficients(frames.state[:, first:last], MEAN_REAL), len(taper)) / sweeps
        )
        weights[covered] += taper
    total /= weights
    return total[:, hop + lead : hop + lead + y.shape[1]]


def signal_of(values: np.ndarray, length: int) -> Singles:
    """The sum of coefficients times atoms, from the centre of the first frame."""
    return np.asarray(2 * synthesise(values, length, 2, 1))


def start_frames(y: Singles, size: int) -> Frames:
    """The state at the closed-form estimate. The residual starts half a frame before `y`."""
    values = shrink(analyse(y, size, 2, 1), START_THRESHOLD) / 2
    state = np.zeros((*values.shape[:2], 2, 6, size // 4 + 1), np.float32)
    halves = split_bins(values)
    state[..., REAL, :], state[..., IMAGINARY, :], state[..., ACTIVE, :] = halves.real, halves.imag, halves != 0
    state[..., INVERSE_VARIANCE, :] = 2 / (LEAST_SCALE + power_of(halves))
    residual = np.zeros((len(y), (values.shape[1] + 1) * size // 2), np.float32)
    residual[:, size // 2 :][:, : y.shape[1]] = y - signal_of(values, y.shape[1])
    return Frames(state, residual)


class Priors:
    """The hyperparameters: the noise level and, in each band, active coefficients' scale and Markov transitions."""

    def __init__(self, half: int, retention: float) -> None:
        edges = [0]
        while edges[-1] < half - NARROWEST_BAND // 2:
            edges.append(max(edges[-1] + NARROWEST_BAND // 2, round(edges[-1] * BAND_RATIO)))
        self._edges = np.array([*edges[:-1], half])
        self._band_of_bin = np.repeat(np.arange(len(edges) - 1), np.diff(self._edges))
        self._retention, self._past = retention, np.zeros((5, len(edges) - 1))
        self._present, self.noise = self._past, 1.0

    def move_on(self) -> None:
        self._past = self._retention * self._present

    def draw(self, frames: Frames, first: int, last: int, generator: np.random.Generator) -> Singles:
        # Each frame is in the window at two positions, and so counts half at each.
        self._present = self._past + _counts(frames.state, first, last, self._edges) / 2
        stays_off, starts, stops, stays_on, inverse_variances = self._present
        scale = generator.gamma(1 + starts + stays_on) / (1 / (2 * self.noise) + inverse_variances)
        on = generator.beta(1 + starts, 5 + stays_off).clip(1e-7, 0.5)
        off = generator.beta(1 + stops, 1 + stays_on).clip(1e-4, 0.9)
        odds = on * off / (1 - on) ** 2, (1 - off) / (1 - on), (1 - off) ** 2 / (on * off)
        rows = np.array([np.maximum(scale, LEAST_SCALE * self.noise), *np.minimum(odds, 1e8)], np.float32)
        return np.array([rows.take(self._band_of_bin, 1)] * 2)

    def draw_noise(self, residual: Singles, generator: np.random.Generator) -> None:
        energy = float(np.einsum("ct,ct", residual, residual))
        self.noise = min(max(energy / 2 / generator.gamma(residual.size / 2), NOISE_RANGE[0]), NOISE_RANGE[1])


def run(
    frames: Frames, first: int, last: int, sweeps: int, priors: Priors, generator: np.random.Generator
) -> Iterator[None]:
    """Sweep one position of the window, pausing after each sweep."""
    hop = 2 * (frames.state.shape[-1] - 1)
    for count in range(sweeps):
        if count % SWEEPS_PER_PRIOR == 0:
            prior = priors.draw(frames, first, last, generator)
        sweep(frames, first, last, prior, priors.noise, generator)
        yield
    priors.draw_noise(frames.residual[:, (first + 1) * hop : last * hop], generator)
    priors.move_on()


@kernel
def _counts(state: Singles, first: int, last: int, edges: Ints) -> np.ndarray:
    """For each band: counts of off-off, off-on, on-off and on-on transitions, and the sum of 1 / v where on."""
    sums = np.zeros((4, state.shape[-1]), np.float32)
    for channel in range(len(state)):
        for frame in range(first, last):
            for parity in range(2):
                before, now = state[channel, frame - 1, parity, ACTIVE], state[channel, frame, parity, ACTIVE]
                inverse = state[channel, frame, parity, INVERSE_VARIANCE]
                for k in range(len(now)):
                    sums[0, k] += before[k]
                    sums[1, k] += now[k]
                for k in range(len(now)):
                    sums[2, k] += before[k] * now[k]
                    sums[3, k] += inverse[k] * now[k]
    counts = np.zeros((5, len(edges) - 1))
    for band in range(len(edges) - 1):
        for k in range(edges[band], edges[band + 1]):
            counts[0, band] += 2 * len(state) * (last - first) - sums[0, k] - sums[1, k] + sums[2, k]
            counts[1, band] += sums[1, k] - sums[2, k]
            counts[2, band] += sums[0, k] - sums[2, k]
            counts[3, band] += sums[2, k]
            counts[4, band] += sums[3, k]
    return counts
