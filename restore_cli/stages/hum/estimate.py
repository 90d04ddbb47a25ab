"""Mains hum: its frequency, its drift, and its waveform under the music.

All harmonics share one phase, which the harmonics that the music leaves free can track. Against that
phase each harmonic is a nearly constant number. It is averaged over seconds, with frames weighted by
how little else they hold, so a note at the same pitch is passed over rather than notched.
"""

from math import gcd
from typing import NamedTuple

import numpy as np
from scipy import linalg, ndimage

from restore_cli.dsp.arrays import Flags, Floats
from restore_cli.dsp.stft import analyse, frame_size, power_of

MAINS_HZ = (50, 60)
ON_SPEED = 0.007  # this near to the mains, and no musical pitch is
CANDIDATE_RATIO = 1.0002
CANDIDATES_HZ = 45 * CANDIDATE_RATIO ** np.arange(1916)  # to 66 Hz: either mains, 10% off speed
ON_PITCH_SEMITONES = 0.05
SEARCH_FRAME_MS, SEARCH_HARMONICS = 1500, 24
HIGHEST_HZ = 5000
DRIFT_STEPS = 14  # candidates that the frequency may stray from its mean
FRAME_CYCLES, OVERLAP = 8, 2
AVERAGE_SECONDS = 8
WANDER = 0.5  # the phase's typical acceleration, in radians per second squared
STEADY_POWER_RATIO = 12.0  # of a harmonic against its own uncertainty, in each third of a stretch


# How far its level may stray between the thirds. A lone line has no comb to vouch for it.
STEADY_SPREAD, LONE_SPREAD = 0.35, 0.03


class Hum(NamedTuple):
    waveform: Floats  # channels by frames
    hertz: float
    steady: list[int]  # harmonics that are clearly there from start to end, in any channel
    strongest: float  # the largest fundamental that they suggest, if harmonics fall as 1 / k


def comb_scores(samples: Floats, rate: int) -> Floats:
    """Frames by candidates: how far the harmonics of each stand above the spectrum around them."""
    size = min(frame_size(SEARCH_FRAME_MS, rate), 2 ** int(np.log2(max(samples.shape[1], 16))))
    bins = np.outer(CANDIDATES_HZ, np.arange(1, SEARCH_HARMONICS + 1)) * size / rate
    power = power_of(analyse(samples.astype(np.float32), size, 4, 2)[..., : int(bins.max()) + 40]).mean(axis=0)
    level = np.log(power + 1e-24)
    around = ndimage.uniform_filter1d(level, max(5, round(14 * size / rate)), axis=1)
    prominence = np.clip(level - around, -1, 3.5)
    usable = bins < power.shape[1] - 1
    low, share = np.where(usable, bins, 0).astype(int), (bins % 1).astype(np.float32)
    weights = usable / np.sqrt(np.arange(1, SEARCH_HARMONICS + 1, dtype=np.float32) + 1)
    return np.array([((row[low] * (1 - share) + row[low + 1] * share) * weights).sum(axis=1) for row in prominence])


def rankings(samples: Floats, rate: int) -> Floats:
    """Three scores for each candidate: its whole comb, its two lowest lines if it is on speed, and those lines.

    Hum is there in every frame and keeps its phase, while notes come and go.
    """
    combs = comb_scores(samples, rate)
    comb = np.quantile(ndimage.maximum_filter1d(combs, 5, axis=1), 0.25, axis=0) + 0.2 * combs.mean(axis=0)
    factor = rate // 500
    low = samples[:, : samples.shape[1] // factor * factor].reshape(len(samples), -1, factor).mean(axis=2)
    size = 8 * 2 ** low.shape[1].bit_length()
    level = np.log(power_of(np.fft.rfft(low * np.hanning(low.shape[1]), size)).mean(axis=0) + 1e-24)
    prominence = level - ndimage.uniform_filter1d(level, round(3 * size * factor / rate))
    lines = prominence[np.rint(np.outer((1, 2), CANDIDATES_HZ) * size * factor / rate).astype(int)].clip(1).sum(axis=0)
    return np.array([comb, np.where(_is_on_speed(CANDIDATES_HZ), lines, 0), lines])


def _is_on_speed(hertz: Floats | float) -> Flags:
    return np.asarray(np.abs(np.divide.outer(hertz, MAINS_HZ) - 1).min(axis=-1) < ON_SPEED)


def is_mains(hum: Hum, samples: Floats) -> bool:
    """A steady note has harmonics too, so away from the mains it takes several, of no higher fundamental."""
    if not hum.steady:
        return False
    if _is_on_speed(hum.hertz):
        return hum.steady[0] <= 2 or (len(hum.steady) >= 3 and gcd(*hum.steady) <= 2)
    semitones = 12 * np.log2(hum.hertz / 440)
    is_a_drone = abs(semitones - round(semitones)) < ON_PITCH_SEMITONES and hum.waveform.var() > 0.1 * samples.var()
    return len(hum.steady) >= 4 and gcd(*hum.steady) == 1 and not is_a_drone


def estimate_hum(samples: Floats, rate: int, candidate: int, strongest: float = 0.0) -> Hum:
    """The hum near CANDIDATES_HZ[candidate]. `strongest` comes from another stretch, if known."""
    track = _frequency_track(comb_scores(samples, rate), candidate)
    time = np.arange(samples.shape[1])
    hop = min(frame_size(SEARCH_FRAME_MS, rate), 2 ** int(np.log2(max(samples.shape[1], 16)))) // 4
    cycles = np.cumsum(np.interp(time, np.arange(len(track)) * hop, track)) / rate
    hertz, hop_cycles = float(track.mean()), FRAME_CYCLES // OVERLAP
    points = 2 ** int(np.ceil(np.log2(rate / hertz)))  # in one cycle
    harmonics = np.arange(1, int(min(HIGHEST_HZ, 0.4 * rate) / hertz) + 1)

    # Resampled to a whole number of points a cycle, every harmonic falls on a bin.
    moments = np.interp(np.arange(int(cycles[-1] * points)) / points, cycles, time)
    even = np.array([np.interp(moments, time, x) for x in samples], np.float32)
    size = FRAME_CYCLES * points
    phasors = analyse(even, size, OVERLAP, 2)[:, 1:-2, FRAME_CYCLES * harmonics] / np.sqrt(size / 6)
    if phasors.shape[1] < 6:
        return Hum(np.zeros_like(samples), hertz, [], 0.0)
    amplitudes, offsets, steady = _fit(phasors.astype(complex), harmonics, hop_cycles / hertz)
    sizes = np.abs(amplitudes)
    strongest = max(strongest, float((np.median(sizes, axis=1) * np.minimum(harmonics, 10))[steady].max(initial=0)))
    # What is not steady itself, and is louder than the harmonics that are, is a held note.
    plausible = strongest * np.minimum(1, 2 / harmonics)
    amplitudes *= np.where(steady[:, None], 1, np.clip(2 - sizes / (plausible + 1e-30), 0, 1))

    frame = np.clip(cycles / hop_cycles - 1, 0, len(offsets) - 1.000001)
    index, share = frame.astype(int), frame % 1
    place = (cycles + np.interp(frame, np.arange(len(offsets)), offsets) / (2 * np.pi)) % 1 * 2 * points
    point, fraction = np.minimum(place.astype(int), 2 * points - 1), place % 1
    waveform = np.empty_like(samples)
    for channel, rows in enumerate(amplitudes):
        table = np.fft.irfft(np.pad(rows, ((0, 0), (1, 0))), 2 * points) * points
        table = np.hstack([table, table[:, :1]])
        now, later = (
            table[row, point] * (1 - fraction) + table[row, point + 1] * fraction for row in (index, index + 1)
        )
        waveform[channel] = now + share * (later - now)
    return Hum(waveform, float(cycles[-1] * rate / len(time)), harmonics[steady.any(axis=0)].tolist(), strongest)


def _frequency_track(scores: Floats, candidate: int) -> Floats:
    """The best smooth path through the scores near the candidate (Viterbi)."""
    near = np.arange(max(0, candidate - DRIFT_STEPS), min(len(CANDIDATES_HZ), candidate + DRIFT_STEPS + 1))
    penalty = 0.5 * np.subtract.outer(near, near) ** 2.0
    total, choices = np.zeros(len(near)), []
    for row in scores[:, near] - 0.02 * (near - candidate) ** 2:
        options = total - penalty
        choices.append(options.argmax(axis=1))
        total = options.max(axis=1) + row
    path = [int(total.argmax())]
    for choice in choices[:0:-1]:
        path.append(choice[path[-1]])
    return np.asarray(ndimage.gaussian_filter1d(CANDIDATES_HZ[near[path[::-1]]], 2, mode="nearest"))


def _fit(phasors: np.ndarray, harmonics: np.ndarray, hop_seconds: float) -> tuple[np.ndarray, Floats, Flags]:
    """Amplitudes (channels by frames by harmonics), the phase left over at each frame, and the steady harmonics."""
    frames = phasors.shape[1]
    offsets, amplitudes = np.zeros(frames), np.zeros_like(phasors)
    stiffness = np.zeros((3, frames))  # of the second differences, as upper bands
    stiffness[2] = np.convolve(np.ones(frames - 2), [1, 4, 1])
    stiffness[1, 1:], stiffness[0, 2:] = np.convolve(np.ones(frames - 2), [-2, -2]), 1
    stiffness /= (WANDER * hop_seconds**2) ** 2

    def total(values: np.ndarray, seconds: float) -> np.ndarray:
        length = round(seconds / hop_seconds / 2) * 2 + 1
        return np.asarray(ndimage.uniform_filter1d(values, length, axis=1, mode="constant") * length)

    def smooth_total(values: np.ndarray) -> np.ndarray:
        return total(total(values, AVERAGE_SECONDS) * hop_seconds, 1)

    for highest in (4, 6, 9, 13, 20, 30, 50, 100, 100):
        aligned = phasors * np.exp(-1j * np.outer(offsets, harmonics))
        errors = power_of(aligned - amplitudes)
        errors = ndimage.uniform_filter1d(errors, 3, axis=1).clip(0) + np.quantile(errors, 0.15, axis=1, keepdims=True)
        weights = 1 / (errors + 1e-24)
        amplitudes = smooth_total(weights * aligned) / smooth_total(weights)
        # Music near a harmonic changes slowly, so the uncertainty is taken from sums over longer stretches.
        scatter = smooth_total(power_of(total(weights * (aligned - amplitudes), 1))) * hop_seconds
        variance = (np.maximum(scatter, smooth_total(weights)) / smooth_total(weights) ** 2).clip(1e-30)
        trust = np.clip(1 - 3 * variance / (power_of(amplitudes) + 1e-30), 0, 1)
        lever = harmonics * (harmonics <= highest) * weights * trust
        information = 2 * (lever * harmonics * power_of(amplitudes)).sum(axis=(0, 2)) + 1
        pull = 2 * (lever * (aligned * amplitudes.conj()).imag).sum(axis=(0, 2))
        pull = np.clip(pull, -information / highest, information / highest)  # the step is linear only this far
        if highest < 100:
            offsets = linalg.solveh_banded(stiffness + np.outer([0, 0, 1], information), information * offsets + pull)

    thirds = [np.array_split(values, 3, axis=1) for values in (weights * aligned, weights)]
    sums, masses = (np.array([part.sum(axis=1) for part in parts]) for parts in thirds)
    means = sums / masses
    is_clear = (power_of(means) * masses > STEADY_POWER_RATIO).all(axis=0)
    stray = np.abs(means / (means.mean(axis=0) + 1e-30) - 1)
    steady = is_clear & (stray < STEADY_SPREAD).all(axis=0)
    if np.count_nonzero(steady.any(axis=0)) == 1:
        steady &= (stray < LONE_SPREAD + 2 / np.sqrt(power_of(means) * masses + 1e-30)).all(axis=0)
    return amplitudes * trust, offsets, steady
