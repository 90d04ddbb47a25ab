"""Finding candidates for hum: fundamentals whose harmonics stand out of the spectrum for some seconds."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy
from scipy import ndimage

from restore_cli.dsp.arrays import Flags, Floats, Singles
from restore_cli.dsp.jit import kernel
from restore_cli.dsp.stft import analyse, frame_size, power_of, synthesise

MAINS_HZ = (50, 60)
ON_SPEED = 0.012  # relative distance from the mains that counts as on speed; at concert pitch, notes are 2% away
FUNDAMENTALS_HZ = 45 * 1.0002 ** np.arange(1916)  # to 66 Hz: either mains, 10% off speed
HARMONICS = 24  # in a comb
LEVELLING_MS = 128  # frame length of `_levelled`
FRAME_SECONDS, HOP_SECONDS = 2.0, 0.5
AROUND_HZ = 12  # width of the band that a line is compared with
MOST_PROMINENCE = 4.0  # soft limit on a line's log power ratio, so that one loud partial cannot outweigh a comb
SPANS_SECONDS = (1.5, 5.0)  # over which scores are averaged, in addition to one frame's length
# The comb score that a candidate needs, near the mains and elsewhere. Nine in ten pieces of music score less, which
# saves the cost of tracking.
LEAST_SCORE, LEAST_OFF_SPEED_SCORE = 3.0, 5.0
# Without a comb, one of this many lowest harmonics must have this many times the mean power around it.
LONE_HARMONICS, LEAST_LONE_RATIO = 3, 14.0


class Candidate(NamedTuple):
    hertz: float
    start_seconds: float  # the stretch in which it is clearest
    stop_seconds: float
    is_lone: bool = False


def is_on_speed(hertz: Floats | float) -> Flags:
    return np.asarray(np.abs(np.divide.outer(hertz, MAINS_HZ) - 1).min(axis=-1) < ON_SPEED)


def candidates(x: Singles, rate: float, only_mains_comb: bool = False) -> Iterator[Candidate]:
    """The best comb near the mains, the best one elsewhere, and the best of the lowest lines alone."""
    levelled = _levelled(x, rate)
    prominence, bin_hertz = _prominence(levelled, rate)
    numbers = np.arange(1, HARMONICS + 1)
    bins = np.rint(np.outer(FUNDAMENTALS_HZ, numbers) / bin_hertz).astype(np.int64)
    weights, on_speed = (numbers + 3.0) ** -0.5, is_on_speed(FUNDAMENTALS_HZ)
    scores = _comb(prominence, bins, weights / np.linalg.norm(weights))
    yield from _best(scores, on_speed, SPANS_SECONDS, LEAST_SCORE)
    if not only_mains_comb:
        yield from _best(scores, ~on_speed, (SPANS_SECONDS[1], np.inf), LEAST_OFF_SPEED_SCORE)
        yield from _lone(levelled, rate, FUNDAMENTALS_HZ[on_speed])


def _lone(x: Singles, rate: float, fundamentals_hz: Floats) -> Iterator[Candidate]:
    """A candidate from the lowest lines alone. With no comb as evidence, a line must keep its phase throughout."""
    size = scipy.fft.next_fast_len(2 * len(x), real=True)
    power = power_of(scipy.fft.rfft(x, size)[: int((LONE_HARMONICS + 1) * fundamentals_hz[-1] * size / rate)])
    ratios = power / (ndimage.uniform_filter1d(power, round(AROUND_HZ * size / rate), output=float) + 1e-20)
    lines = ratios[np.rint(np.outer(fundamentals_hz, np.arange(1, LONE_HARMONICS + 1)) * size / rate).astype(int)]
    best = int(lines.sum(axis=1).argmax())
    if lines[best].max() > LEAST_LONE_RATIO:
        yield Candidate(float(fundamentals_hz[best]), 0, len(x) / rate, is_lone=True)


def _levelled(x: Singles, rate: float) -> Singles:
    """The signal with each STFT tile divided by its local power, so that each band's pauses count for most."""
    spectra = analyse(x[None], frame_size(LEVELLING_MS, round(rate)), 4, 2)
    power = ndimage.uniform_filter(power_of(spectra[0]), 3, output=np.float64).clip(0)
    usual = np.median(power[::4], axis=0) + 1e-9 * power.mean() + 1e-30
    spectra *= (np.sqrt(usual) / (power + 0.1 * usual)).astype(np.float32)
    return np.asarray(synthesise(spectra, len(x), 4, 2)[0])


def _prominence(x: Singles, rate: float) -> tuple[Singles, float]:
    """Bins by frames: the log of the power against that around it, and the width of a bin."""
    length = min(len(x), round(FRAME_SECONDS * rate))
    size = scipy.fft.next_fast_len(2 * length, real=True)
    frames = np.lib.stride_tricks.sliding_window_view(x, length)[:: round(HOP_SECONDS * rate)]
    spectra = scipy.fft.rfft(frames * np.hanning(length).astype(np.float32), size)
    power = power_of(spectra[:, : int((HARMONICS + 0.2) * FUNDAMENTALS_HZ[-1] * size / rate)]) + np.float32(1e-20)
    around = np.exp(ndimage.uniform_filter1d(np.log(power), round(AROUND_HZ * size / rate), axis=1))
    prominence = np.tanh(np.log(1 + power / around / 2) / MOST_PROMINENCE) * MOST_PROMINENCE
    return np.ascontiguousarray((prominence - prominence.mean(axis=1, keepdims=True)).T), rate / size


def _best(scores: Singles, allowed: Flags, spans_seconds: tuple[float, ...], least: float) -> Iterator[Candidate]:
    """The best candidate in `scores` (fundamentals by frames). Longer spans get a bonus, being less open to chance."""
    sums, found = np.pad(np.cumsum(scores[allowed], axis=1), ((0, 0), (1, 0))), []
    for seconds in spans_seconds:
        frames = int(min(seconds / HOP_SECONDS + 1, scores.shape[1]))
        means = (sums[:, frames:] - sums[:, :-frames]) / frames
        index, first = np.unravel_index(means.argmax(), means.shape)
        start, length = float(first) * HOP_SECONDS, (frames - 1) * HOP_SECONDS + FRAME_SECONDS
        score = float(means[index, first]) * (length / FRAME_SECONDS) ** 0.35
        found.append((score, Candidate(float(FUNDAMENTALS_HZ[allowed][index]), start, start + length)))
    if max(found)[0] > least:
        yield max(found)[1]


@kernel
def _comb(prominence: Singles, bins: np.ndarray, weights: Floats) -> Singles:
    scores = np.zeros((len(bins), prominence.shape[1]), np.float32)
    for index, total in enumerate(scores):
        for k, weight in enumerate(weights):
            row = prominence[bins[index, k]]
            for frame in range(len(total)):
                total[frame] += np.float32(weight) * row[frame]
    return scores
