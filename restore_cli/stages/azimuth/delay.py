"""Measuring the delay between two channels, and whether they hold one mono signal.

A delay is the time in seconds by which the right channel is late.
"""

from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, linalg, ndimage

from restore_cli.dsp.arrays import Floats

HOP_SECONDS = 0.0116
CELL_HOPS = 20  # hops in a "cell", the stretch for which one delay is measured
BAND_EDGES_HZ = (150, 300, 600, 1200, 2400, 4800, 9600, 16_000)  # below them lies rumble, which is never mono
LAGS = np.linspace(-500e-6, 500e-6, 101)  # seconds; a longer delay is an effect, or the spacing of microphones
AUDIBLE_RANGE = 1e-6  # share of the highest power, under which a value may be leakage from the window
LOUD_SHARE = 0.05  # of a band's tiles: the loudest, in which the channels are compared
MOST_SIDE = 0.02  # a mono band's difference power over its sum power, beyond what noise explains
LEAST_BANDS = 3  # that must hold sound, since one or two tones would fit many delays
WANDER_SECONDS = 2e-6  # standard deviation of the change in delay from one cell to the next
STRAY_SECONDS = 20e-6  # a cell this far from its neighbours' median is ignored
# If more than this share of the cells lie this far from the median, the delay is no azimuth error.
LEAP_SECONDS, MOST_LEAPS = 100e-6, 0.1


class Alignment(Enum):
    UNKNOWN = auto()  # silence, noise or a lone tone
    STEREO = auto()
    ALIGNED = auto()
    DELAYED = auto()


class Delays(NamedTuple):
    verdict: Alignment
    seconds: Floats  # for each cell
    precisions: Floats  # inverse variances


def hop_frames(rate: int) -> int:
    return int(2 ** round(np.log2(HOP_SECONDS * rate)))


def measure_delays(samples: Floats, rate: int) -> Delays:
    """`samples` is two channels of a whole number of cells, and one hop more."""
    hop, scaled = hop_frames(rate), (samples / (np.abs(samples).max() + 1e-30)).astype(np.float32)
    hertz = fft.rfftfreq(2 * hop, 1 / rate)
    used = slice(*np.searchsorted(hertz, [BAND_EDGES_HZ[0], min(BAND_EDGES_HZ[-1], 0.45 * rate)]))
    frames = sliding_window_view(scaled, 2 * hop, axis=1)[:, ::hop] * np.hanning(2 * hop).astype(np.float32)
    (left, right), omegas = fft.rfft(frames)[..., used], 2 * np.pi * hertz[used]
    cross = _weighted_cross(left, right)
    fits = (cross @ np.exp(1j * np.outer(omegas, LAGS))).real
    polarity = 1 if fits.max(axis=1).sum() >= -fits.min(axis=1).sum() else -1  # a vertical cut is in opposite phase
    seconds = LAGS[ndimage.uniform_filter1d(polarity * fits, 3, axis=0).argmax(axis=1)]
    for _ in range(3):  # Newton's method
        turned = polarity * cross * np.exp(1j * np.outer(seconds, omegas))
        curvatures = np.maximum(turned.real @ omegas**2, 1)
        seconds = seconds - np.clip(turned.imag @ omegas / curvatures, -1e-5, 1e-5)
    turns = np.exp(1j * np.outer(seconds, omegas)).astype(np.complex64).repeat(CELL_HOPS, axis=0)
    return Delays(_verdict(left, polarity * right, turns, hertz[used]), seconds, curvatures * CELL_HOPS / 4)


def tracked(seconds: Floats, precisions: Floats) -> Floats | None:
    """Smooth the cells' delays as a random walk, which bridges the cells that have no reliable measurement.

    None if they leap about, as when players take turns before spaced microphones.
    """
    sure = np.flatnonzero(precisions > min(STRAY_SECONDS**-2, precisions.max() / 2))
    if np.mean(np.abs(seconds[sure] - np.median(seconds[sure])) > LEAP_SECONDS) > MOST_LEAPS:
        return None
    sure = sure[np.abs(seconds[sure] - ndimage.median_filter(seconds[sure], 5, mode="nearest")) < STRAY_SECONDS]
    weights = np.zeros(len(seconds))
    weights[sure] = precisions[sure] * WANDER_SECONDS**2
    bands = np.array([np.full(len(seconds), -1.0), weights + 2])
    bands[1, [0, -1]] -= 1
    return np.asarray(linalg.solveh_banded(bands, weights * seconds))


def _power(spectra: np.ndarray) -> np.ndarray:
    return np.asarray(spectra.real**2 + spectra.imag**2)


def _weighted_cross(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Each cell's cross-spectrum, with Knapp and Carter's maximum-likelihood weighting by coherence."""
    cross, own, other = (
        each.reshape(-1, CELL_HOPS, left.shape[1]).sum(axis=1).astype(np.promote_types(each.dtype, np.float64))
        for each in (right * left.conj(), _power(left), _power(right))
    )
    both = np.sqrt(own * other)
    coherence = cross / (both + AUDIBLE_RANGE * both.max() + 1e-30)
    return np.asarray(coherence * np.abs(coherence) / (1.01 - np.abs(coherence) ** 2))


def _verdict(left: np.ndarray, right: np.ndarray, turns: np.ndarray, hertz: Floats) -> Alignment:
    """Once a mono recording is aligned, its difference is noise: no louder where the music is than elsewhere."""
    aligned = right * turns
    side = _power(left - aligned)
    side_level = np.mean(side / (side.mean(axis=0) + 1e-20), axis=1)
    is_calm = side_level <= 2 * np.median(side_level)  # skips clicks, which differ between a groove's two walls
    edges = np.unique(np.searchsorted(hertz, BAND_EDGES_HZ))
    middle, after, before, noise = np.transpose(
        [_band_powers(*(each[is_calm, a:b].ravel() for each in (left, right, aligned))) for a, b in pairwise(edges)]
    )
    is_heard = (middle > 20 * noise) & (middle > AUDIBLE_RANGE * middle.max())
    is_wide = after - 4 * noise > MOST_SIDE * middle
    if 5 * np.count_nonzero(is_heard & is_wide) > is_heard.sum():
        return Alignment.STEREO
    if is_heard.sum() < LEAST_BANDS:
        return Alignment.UNKNOWN
    return Alignment.DELAYED if np.count_nonzero(is_heard & ~is_wide & (before > 2 * after)) >= 2 else Alignment.ALIGNED


def _band_powers(left: np.ndarray, right: np.ndarray, aligned: np.ndarray) -> list[float]:
    """Four mean powers of one band.

    Three are in its loud tiles: of the channels' sum, and of their difference after and before aligning. The last is
    the noise in the difference, from its median over all tiles.
    """
    count = max(1, int(LOUD_SHARE * len(left)))
    loud = np.argpartition(-_power(left + aligned), count - 1)[:count]
    gain = np.sqrt((_power(left[loud]).sum() + 1e-12) / (_power(right[loud]).sum() + 1e-12))
    middle, after, before = (
        _power(left[loud] + gain * x).mean() for x in (aligned[loud], -aligned[loud], -right[loud])
    )
    return [middle, after, before, np.median(_power(left - gain * aligned)) / np.log(2)]
