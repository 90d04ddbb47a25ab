"""The measurements from which `channels.py` judges a pair of channels.

Spectra are channels by excerpts by frames by bins. Frames do not overlap, and a tile is one bin of one frame.

A transfer's noise can be as loud as its music and have another polarity, so most measurements weigh the foreground:
tiles that stay above their bin's usual level for two frames running. Steady noise, hum and clicks have little of it.
"""

from itertools import pairwise

import numpy as np

from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.dsp.stft import power_of

BAND_EDGES_HZ = (40, 120, 250, 500, 1000, 2000, 5000)
FLOOR_QUANTILE = 0.4
FOREGROUND_RATIOS = (
    3,
    12,
)  # of power to the floor: a tile starts to count at the first, and counts fully at the second
LONGEST_DELAY_MS, DELAY_STEPS = 1.0, 81  # more than a misaligned tape head or a converter puts between channels
SMOOTHING_BINS = 9  # wider than a partial, and narrower than the shape of a noise
STEP_FRAMES = 16  # over which a local correlation is measured
TINY = 1e-20


def foreground(power: Singles) -> Singles:
    """A weight from 0 to 1 for each tile."""
    frames = power.reshape(-1, power.shape[-1])
    heard = frames[frames.any(axis=1)][::2]  # digital silence is no floor
    if not len(heard):
        return np.zeros_like(power)
    rank = int(FLOOR_QUANTILE * len(heard))
    floor = np.partition(heard, rank, axis=0)[rank] + TINY
    lasting = np.minimum(power, np.maximum(np.roll(power, 1, axis=-2), np.roll(power, -1, axis=-2)))
    low, high = FOREGROUND_RATIOS
    return np.asarray(((lasting / floor - low) / (high - low)).clip(0, 1))


def moving_partials(power: Singles) -> Singles:
    """The fine detail of the log spectrum, less what is steady through an excerpt.

    In music and speech it lasts from one frame to the next. In noise of any colour or loudness it does not.
    """
    detail = np.log(power + (1e-7 * power.mean(axis=-1, keepdims=True) + TINY))
    bins = np.arange(power.shape[-1])
    near = (np.abs(bins[:, None] - bins) <= SMOOTHING_BINS // 2).astype(np.float32)
    detail -= detail @ (near / near.sum(axis=0))
    is_heard = power.any(axis=-1, keepdims=True)
    steady = detail.sum(axis=-2, keepdims=True) / np.maximum(is_heard.sum(axis=-2, keepdims=True, dtype=np.float32), 1)
    return np.asarray((detail - steady) * is_heard)


def persistence(detail: Singles) -> Singles:
    """For each frame of `moving_partials` but the last, how much of it the next frame repeats. Noise gives about 0."""
    log_noise_variance = np.pi**2 / 6
    return np.asarray((detail[1:] * detail[:-1]).mean(axis=1) / log_noise_variance)


def pair_features(spectra: np.ndarray, bin_hz: float) -> Singles:
    """The network's inputs, each of about unit size. None depends on the recording's level."""
    edges = np.rint(np.array(BAND_EDGES_HZ) / bin_hz).astype(int).clip(max=spectra.shape[-1])
    bands = [slice(low, high) for low, high in pairwise(edges)]
    spectra = spectra[..., : edges[-1]]
    powers = power_of(spectra)
    weights = foreground(powers.sum(axis=0))
    levels = (powers * (weights + 0.01))[..., edges[1] :].sum(axis=(1, 2, 3)) + TINY
    scales = (weights.size / levels).astype(np.float32)[:, None, None, None]
    (left, right), powers = spectra * np.sqrt(scales), powers * scales  # so that neither channel is the louder
    total, cross = powers.sum(axis=0) + TINY, right * left.conj()
    agreement = 2 * cross / total  # 1 where a tile is the same in both channels, and -1 where it is opposite

    by_bin, weight_by_bin = (weights * agreement).sum(axis=(0, 1)), weights.sum(axis=(0, 1))
    features = []
    for band in bands:
        features += [
            by_bin[band].real.sum() / (weight_by_bin[band].sum() + 1),
            abs(by_bin[band].sum()) / (weight_by_bin[band].sum() + 1),
            np.sqrt(weight_by_bin[band].sum() / (weights[..., band].size + 1)),
            2 * cross[..., band].real.sum() / (total[..., band].sum() + TINY),
        ]

    hertz, delays_ms = np.arange(edges[-1]) * bin_hz, np.linspace(-LONGEST_DELAY_MS, LONGEST_DELAY_MS, DELAY_STEPS)
    turns = np.exp(2j * np.pi * np.outer(delays_ms / 1000, hertz)).astype(np.complex64)
    by_delay = (turns @ by_bin).real / (weight_by_bin.sum() + 1)
    best = np.abs(by_delay).argmax()
    features += [by_delay.max(), by_delay.min(), abs(delays_ms[best])]
    features += _over_time((weights * (agreement * turns[best]).real)[..., edges[1] :], weights[..., edges[1] :])

    # With the gain and phase that fit best in each bin, what does one channel leave unexplained of the other?
    emphasis = (weights + 0.01) / total
    shared, own = (emphasis * cross).sum(axis=(0, 1)), (emphasis * powers).sum(axis=(1, 2)) + TINY
    coherence = power_of(shared) / (own[0] * own[1] + TINY)
    matched = right * np.sqrt(own[0] / own[1]) * np.exp(-1j * np.angle(shared))
    rest, aligned = power_of(left - matched), right * turns[best]
    features += [
        np.average(coherence, weights=weight_by_bin + TINY),
        np.average(coherence, weights=total.sum(axis=(0, 1))),
        _log_ratio((weights * rest).sum(), (weights * total).sum()),
        _log_ratio(rest.sum(), total.sum()),
    ]

    signals = np.array([*powers, power_of(left + aligned), power_of(left - aligned), rest])
    details = moving_partials(signals[..., edges[1] :])
    lasting = [_correlation(each[:, 1:], each[:, :-1]) for each in details]
    features += [*(_expanded(each) for each in (*sorted(lasting[:2]), *lasting[2:]))]
    features += [_correlation(details[0], details[1]), _expanded(_correlation(details[0, :, 1:], details[1, :, :-1]))]
    features += [_log_ratio((weights * signals[3]).sum(), (weights * signals[2]).sum())]

    envelopes = np.log(np.stack([powers[..., band].sum(axis=-1) for band in bands], axis=-1) + 1e-6)
    swells, onsets = envelopes - envelopes.mean(axis=2, keepdims=True), np.diff(envelopes, axis=2)
    features += [_correlation(*swells), _correlation(*onsets)]
    features += [abs(_log_ratio(*levels)), np.log10(left[..., 0].size) - 2]
    return np.array(features, np.float32)


def _over_time(weighted: Singles, weights: Singles) -> list[float]:
    """The spread of the correlation over time. A wiring fault holds throughout, and a stereo effect does not."""
    steps = np.arange(0, weights[..., 0].size, STEP_FRAMES)
    sums, counts = (np.add.reduceat(each.sum(axis=-1).ravel(), steps) for each in (weighted, weights))
    counts = counts + 1e-3
    values = sums / counts
    quantiles: Floats = np.quantile(values, (0.05, 0.25, 0.75, 0.95), weights=counts, method="inverted_cdf")
    return [*quantiles, np.average(values > 0, weights=counts)]


def _correlation(one: Singles, other: Singles) -> float:
    return float(np.vdot(one, other) / (np.linalg.norm(one) * np.linalg.norm(other) + TINY))


def _expanded(correlation: float) -> float:
    """Spreads out the small values, where faint music differs from none."""
    return float(np.arcsinh(50 * correlation) / 2)


def _log_ratio(one: float, other: float) -> float:
    """In units of 20 dB, to 40 dB either way."""
    return float(np.clip(np.log10((one + TINY) / (other + TINY)) / 2, -2, 2))
