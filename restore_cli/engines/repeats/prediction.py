"""What a recording's repeats predict about a gap.

In each frequency bin, the audio beside the gap is regressed on the same bin of the matching passages. The weights
are then applied across the gap. Each has a Gaussian prior whose variance is that passage's coherence with the audio
nearby in frequency, so a passage counts only in the bands where it predicts well.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Flags, Floats, Singles
from restore_cli.dsp.stft import analyse, frame_size, power_of, synthesise
from restore_cli.engines.surroundings import Extent, whitening_gains

FRAME_MS = 46
WHITENING_MS, WHITENING = 46, 0.6  # the frame and the strength of `whitening_gains`
FADE_MS = 3  # of the weights beside the gap, where whitening mixes in its first estimate
POOLED_BINS = 3  # neighbouring bins that share their evidence about a weight
PRIOR_BINS = 9  # over which a passage's coherence is averaged for its prior
RIDGE = 3.0  # times what the prior implies, since the passages were picked for fitting this very audio
LEAST_MISFIT = 1e-4


class Prediction(NamedTuple):
    samples: Floats  # of the gap and its surroundings
    misfit: float  # the share of the surroundings that the best passage in each bin leaves unpredicted


def predicted_from_repeats(x: Floats, is_estimated: Flags, repeats: Singles, extent: Extent) -> Prediction:
    """`x` is one channel with a first estimate in its gap, and each row of `repeats` is a passage lined up with it."""
    size, positions, fade = frame_size(FRAME_MS, extent.rate), np.arange(len(x)), frames_in(FADE_MS, extent.rate)
    ends = np.minimum(1, np.minimum(positions, positions[::-1]) / (2 * fade)).astype(np.float32)
    from_gap = np.maximum(extent.lead - positions, positions - extent.gap.stop)
    weights = extent.nearness(positions) * (np.clip(from_gap / fade, 0, 1) ** 2 * ~is_estimated).astype(np.float32)
    signals, length = np.vstack([x.astype(np.float32), repeats]) * ends, fft.next_fast_len(len(x), real=True)
    gains = whitening_gains(signals[:1], extent.rate, WHITENING_MS, WHITENING, length)
    white = fft.irfft(fft.rfft(signals, length) * gains, length)[:, : len(x)] * np.sqrt(weights)
    independent_frames = max(1.0, float(weights.sum() ** 2 / (weights @ weights + 1e-30)) / size)
    coefficients, misfits = _regression(analyse(white, size, 2, 1), independent_frames)
    spectra = np.einsum("ktf,fk->tf", analyse(repeats, size, 2, 1), coefficients.astype(np.complex64))
    power = power_of(analyse(signals[0] * np.sqrt(weights), size, 2, 1)).sum(axis=0) + 1e-30
    return Prediction(synthesise(spectra, len(x), 2, 1).astype(np.float64), float(np.average(misfits, weights=power)))


def _regression(spectra: np.ndarray, independent_frames: float) -> tuple[np.ndarray, Floats]:
    """Ridge regression of the first signal on the others, all frames by bins. Returns bins by passages, and misfits."""
    by_bin = np.ascontiguousarray(spectra.transpose(2, 0, 1))
    products = by_bin.conj() @ by_bin.transpose(0, 2, 1)
    products /= products[:, :1, :1].real + np.float32(1e-30)
    products = _pooled(products, np.hanning(POOLED_BINS + 2)[1:-1]).astype(complex)
    gram, cross = products[:, 1:, 1:], products[:, 1:, 0]
    powers = np.einsum("fkk->fk", gram).real + 1e-12
    coherences = power_of(cross) / powers
    misfits = np.maximum(1 - coherences.max(axis=1), LEAST_MISFIT)
    priors = np.maximum(_pooled(coherences, np.ones(PRIOR_BINS)), 1e-4) / powers
    diagonal = np.arange(len(spectra) - 1)
    gram[:, diagonal, diagonal] += (
        RIDGE * misfits[:, None] / (independent_frames * POOLED_BINS) / priors + 1e-5 * powers
    )
    return np.linalg.solve(gram, cross[..., None])[..., 0], misfits


def _pooled(values: np.ndarray, weights: Floats) -> np.ndarray:
    """A weighted moving average along the first axis."""
    padded = np.concatenate([values[:1]] * (len(weights) // 2) + [values] + [values[-1:]] * (len(weights) // 2))
    return np.asarray(
        sum(weight * padded[k : k + len(values)] for k, weight in enumerate((weights / weights.sum()).tolist()))
    )
