"""What a recording's repeats predict about a gap.

In each frequency bin, the audio beside the gap is regressed on the same bin of the matching passages. The weights
are then applied across the gap. Each has a Gaussian prior whose variance grows with that passage's coherence with the
audio, nearby in frequency. So a passage counts only in the bands where it predicts well.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Flags, Floats, Ints, Singles
from restore_cli.dsp.stft import analyse, frame_size, power_of, synthesise
from restore_cli.engines.surroundings import Extent, whitening_gains

FRAME_MS = 46
WHITENING_MS, WHITENING = 46, 0.45  # the frame and the strength of `whitening_gains`
FADE_MS = 3  # of the weights beside the gap, where whitening mixes in its first estimate
POOLED_BINS = 3  # neighbouring bins that share their evidence about a weight
PRIOR_BINS = 9  # over which a passage's coherence is averaged for its prior
SELECTIVITY = 2  # the passages share the prior variance by this power of their ratio of explained to unexplained power
RIDGE = 0.75  # scales the regularisation that the prior implies
LEAST_MISFIT = 1e-4
# The treble has most of the bins, and only true repeats predict it. So time is saved by giving it few passages.
TREBLE_HZ, TREBLE_PASSAGES = 3500, 4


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
    signals /= max(signals.max(), -signals.min(), 1e-20)  # fourth powers must fit single precision
    gains = whitening_gains(signals[:1], extent.rate, WHITENING_MS, WHITENING, length)
    white = fft.irfft(fft.rfft(signals, length) * gains, length)[:, : len(x)] * np.sqrt(weights)
    independent_frames = max(1.0, float(weights.sum() ** 2 / (weights @ weights + 1e-30)) / size)
    white_spectra, split = analyse(white, size, 2, 1), min(TREBLE_HZ * size // extent.rate, size // 4)
    spectra, parts, misfits = analyse(repeats, size, 2, 1), [], []
    for bins in (slice(split), slice(split, None)):
        band = white_spectra[..., bins]
        chosen = _most_coherent(band) if bins.start else np.arange(len(repeats))
        coefficients, misfit = _regression(band[np.append(0, chosen + 1)], independent_frames)
        parts.append((spectra[chosen, :, bins] * coefficients.T[:, None].astype(np.complex64)).sum(axis=0))
        misfits.append(misfit)
    power = power_of(analyse(signals[0] * np.sqrt(weights), size, 2, 1)).sum(axis=0) + 1e-30
    samples = synthesise(np.hstack(parts), len(x), 2, 1).astype(np.float64)
    return Prediction(samples, float(np.average(np.concatenate(misfits), weights=power)))


def _most_coherent(spectra: np.ndarray) -> Ints:
    """The passages that best predict the first signal, on average over the bins."""
    powers = power_of(spectra).sum(axis=1) + np.float32(1e-18)
    coherences = power_of((spectra[1:] * spectra[0].conj()).sum(axis=1)) / powers[1:] / powers[0]
    return np.argsort(-coherences.mean(axis=1), kind="stable")[:TREBLE_PASSAGES]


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
    nearby = np.clip(_pooled(coherences, np.ones(PRIOR_BINS)), 1e-4, 0.999)
    merits = (nearby / (1 - nearby)) ** SELECTIVITY
    priors = nearby * merits / merits.sum(axis=1, keepdims=True) / powers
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
