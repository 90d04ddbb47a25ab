"""The time-frequency grid of the hiss networks. It is set in hertz and seconds, so it is alike at every sample rate."""

from functools import cache
from itertools import count

import numpy as np

from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.dsp.banded import Banded

UNIT_SECONDS = 128 / 44100  # a "unit": every frame and hop is a whole number of these
STEP_UNITS = 64  # a "step": 186 ms, from one estimate of the noise floor to the next
HALVINGS = 8  # the networks halve both axes three times, so their lengths must be multiples of this
LEAST_BANDS = 64  # these reach 22 kHz; any beyond the audio's are empty
SILENCE = 1e-16  # power; 160 dB down


@cache
def unit_frames(rate: int) -> int:
    """The FFT is quick if its only prime factors are 2, 3 and 5. scipy knows such sizes, but is slow to import."""
    return next(size for size in count(round(rate * UNIT_SECONDS)) if 30**16 % size == 0)


def step_frames(rate: int) -> int:
    return STEP_UNITS * unit_frames(rate)


@cache
def centres_hz(rate: int) -> Floats:
    centres = [0.0]
    while len(centres) < LEAST_BANDS or centres[-1] < 0.45 * rate or len(centres) % HALVINGS:
        widest = 860 if len(centres) < LEAST_BANDS else np.inf
        centres.append(centres[-1] + min(max(43, 0.083 * centres[-1]), widest))
    return np.array(centres)


def spreading_matrix(size: int, rate: int) -> Singles:
    """Bands by bins. It interpolates linearly from the bands' centres to the FFT's bins."""
    bins, centres = np.fft.rfftfreq(size, 1 / rate), centres_hz(rate)
    rows = (np.interp(bins, centres, row) for row in np.eye(len(centres)))
    return np.fromiter(rows, (np.float32, len(bins)), len(centres))


def pooling_matrix(size: int, rate: int) -> Singles:
    """Bands by bins. It takes a weighted mean around each centre. Bands above Nyquist get zeros."""
    bins, centres = np.fft.rfftfreq(size, 1 / rate), centres_hz(rate)
    widths = np.maximum(np.gradient(centres), rate / size)
    triangles = (np.maximum(1 - np.abs(bins - centre) / width, 0) for centre, width in zip(centres, widths))
    return np.fromiter((each / max(each.sum(), 1e-9) for each in triangles), (np.float32, len(bins)), len(centres))


@cache
def spreading(size: int, rate: int) -> Banded:
    return Banded.of(spreading_matrix(size, rate))


@cache
def _pooling(size: int, rate: int) -> Banded:
    return Banded.of(pooling_matrix(size, rate))


def spread(values: np.ndarray, size: int, rate: int) -> Singles:
    """From bands on the last axis to the bins of frames of this size."""
    return spreading(size, rate).to_bins(values)


def pool(values: np.ndarray, size: int, rate: int) -> Singles:
    """From bins on the last axis to their means in the bands."""
    return _pooling(size, rate).to_bands(values)


@cache
def band_shares(rate: int) -> Floats:
    """How much of the spectrum each band stands for."""
    return np.asarray(spreading_matrix(step_frames(rate), rate).mean(axis=1, dtype=np.float64))


def mean_power(powers: Singles, rate: int) -> Floats:
    """The power of a signal, from the powers of its bands on the last axis."""
    return np.asarray(powers @ band_shares(rate))
