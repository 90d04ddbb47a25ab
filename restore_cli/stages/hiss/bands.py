"""The time-frequency grid of the hiss networks. It is set in hertz and seconds, so it is alike at every sample rate."""

from functools import cache

import numpy as np
import scipy

from restore_cli.dsp.arrays import Floats, Singles

UNIT_SECONDS = 128 / 44100  # a "unit": every frame and hop is a whole number of these
STEP_UNITS = 64  # a "step": 186 ms, from one estimate of the noise floor to the next
HALVINGS = 8  # the networks halve both axes three times, so their lengths must be multiples of this
LEAST_BANDS = 64  # these reach 22 kHz; any beyond the audio's are empty
SILENCE = 1e-16  # power; 160 dB down


def unit_frames(rate: int) -> int:
    return int(scipy.fft.next_fast_len(round(rate * UNIT_SECONDS), real=True))


def step_frames(rate: int) -> int:
    return STEP_UNITS * unit_frames(rate)


@cache
def centres_hz(rate: int) -> Floats:
    centres = [0.0]
    while len(centres) < LEAST_BANDS or centres[-1] < 0.45 * rate or len(centres) % HALVINGS:
        widest = 860 if len(centres) < LEAST_BANDS else np.inf
        centres.append(centres[-1] + min(max(43, 0.083 * centres[-1]), widest))
    return np.array(centres)


@cache
def spreading(size: int, rate: int) -> Singles:
    """A matrix of bands by bins, which interpolates linearly from the bands' centres to the FFT's bins."""
    bins, centres = np.fft.rfftfreq(size, 1 / rate), centres_hz(rate)
    rows = (np.interp(bins, centres, row) for row in np.eye(len(centres)))
    return np.fromiter(rows, (np.float32, len(bins)), len(centres))


@cache
def pooling(size: int, rate: int) -> Singles:
    """A matrix of bins by bands, which takes a weighted mean around each centre. Bands above Nyquist get zeros."""
    bins, centres = np.fft.rfftfreq(size, 1 / rate), centres_hz(rate)
    pool = np.empty((len(bins), len(centres)), np.float32)  # filled a band at a time, to save memory in each thread
    for column, centre, width in zip(pool.T, centres, np.maximum(np.gradient(centres), rate / size)):
        weights = np.maximum(1 - np.abs(bins - centre) / width, 0)
        column[:] = weights / max(weights.sum(), 1e-9)
    return pool


def mean_power(powers: Singles, rate: int) -> Floats:
    """The power of a signal, from the powers of its bands on the last axis."""
    return np.asarray(powers @ spreading(step_frames(rate), rate).mean(axis=1, dtype=np.float64))


def floor_in_tiles(floor: Singles, size: int, hop: int, frames: int, rate: int) -> Singles:
    """Interpolate the noise floor from (steps, bands) to an STFT's (frames, bins).

    Step n starts at sample n * step, and frame n is centred on sample n * hop.
    """
    place = np.clip(np.arange(frames if len(floor) > 1 else 1) * hop / step_frames(rate) - 0.5, 0, len(floor) - 1)
    before, share = place.astype(int), (place % 1).astype(np.float32)[:, None]
    bands = floor[before] * (1 - share) + floor[np.minimum(before + 1, len(floor) - 1)] * share
    return np.asarray(bands @ spreading(size, rate))
