"""Measuring a signal at the harmonics of a fundamental: a complex amplitude and a noise power in each frame."""

from typing import NamedTuple

import numpy as np
import scipy

from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.dsp.jit import kernel

FRAME_CYCLES = 8  # of the fundamental
HOP_CYCLES = 4
PADDING = 1.6  # zero-padding factor of the FFT; cubic interpolation between its bins is then good to 0.5%
SIDE_BINS = 2.3  # unpadded bins from a harmonic to where noise is read: just outside the window's main lobe
FRAMES_AT_ONCE = 64
TINY_POWER = 1e-22


class Lines(NamedTuple):
    """Frames by harmonics."""

    phasors: np.ndarray  # peak amplitude, and phase at the middle of the frame
    noise: Floats  # power between the harmonics, on the same scale


class Spectra:
    """Short-time spectra whose frames are centred on given times, so that they agree at any sample rate."""

    def __init__(self, x: Singles, rate: float, hertz: float, times: Floats, harmonics: int) -> None:
        half = FRAME_CYCLES * rate / hertz / 2
        reach, size = int(half), scipy.fft.next_fast_len(int(2 * PADDING * half), real=True)
        taper = (np.cos(np.pi / 2 * np.arange(-reach, reach + 1) / half) ** 2 * 2 / half).astype(np.float32)
        middles = np.rint(times * rate).astype(np.int64)
        self.harmonics = min(harmonics, int(rate / 2 / hertz - 0.7))
        self._bin_hertz, self._side_hertz = rate / size, SIDE_BINS * hertz / FRAME_CYCLES
        self._lateness = times - middles / rate
        bins = min(size // 2 + 1, int(1.02 * (self.harmonics + 1) * hertz / self._bin_hertz))
        self._spectra = np.empty((len(times), bins), np.complex64)
        for first in range(0, len(times), FRAMES_AT_ONCE):
            frames = _centred(x, middles[first : first + FRAMES_AT_ONCE], taper, size)
            self._spectra[first : first + FRAMES_AT_ONCE] = scipy.fft.rfft(frames)[:, :bins]

    def lines(self, hertz: Floats, harmonics: int) -> Lines:
        """`hertz` is the fundamental in each frame."""
        harmonics = min(harmonics, self.harmonics)
        phasors, noise = _read(self._spectra, hertz / self._bin_hertz, self._side_hertz / self._bin_hertz, harmonics)
        return Lines(turned(phasors, 2 * np.pi * hertz * self._lateness), noise)


def frame_times(seconds: float, hertz: float) -> Floats:
    """The middles of the frames that lie wholly inside the signal."""
    return np.arange(FRAME_CYCLES / 2, seconds * hertz - FRAME_CYCLES / 2, HOP_CYCLES) / hertz


@kernel
def turned(phasors: np.ndarray, angles: Floats) -> np.ndarray:
    """Rotate each frame's phasors: the fundamental by that frame's angle, and harmonic k by k times as much."""
    out = np.empty_like(phasors)
    for frame, angle in enumerate(angles):
        step, turn = np.exp(1j * angle), 1 + 0j
        for k in range(phasors.shape[1]):
            turn *= step
            out[frame, k] = phasors[frame, k] * turn
    return out


@kernel
def _centred(x: Singles, middles: np.ndarray, taper: Singles, size: int) -> Singles:
    """Each frame is rolled to start at its middle, which makes its spectrum smooth enough to interpolate."""
    frames, reach = np.zeros((len(middles), size), np.float32), len(taper) // 2
    for index, middle in enumerate(middles):
        after, before = x[middle : middle + reach + 1], x[max(0, middle - reach) : middle]
        head, falling = frames[index], taper[reach:]
        tail, rising = frames[index, size - len(before) :], taper[reach - len(before) :]
        for t in range(len(after)):
            head[t] = falling[t] * after[t]
        for t in range(len(before)):
            tail[t] = rising[t] * before[t]
    return frames


@kernel
def _read(spectra: np.ndarray, spacings: Floats, side: float, harmonics: int) -> tuple[np.ndarray, Floats]:
    """Each harmonic's phasor, by cubic interpolation, and the mean power `side` bins below and above it."""
    phasors = np.zeros((len(spectra), harmonics), np.complex128)
    noise = np.ones((len(spectra), harmonics))
    for frame, row in enumerate(spectra):
        for k in range(harmonics):
            place = (k + 1) * spacings[frame]
            at, u = int(place), place % 1
            if side + 1 < place < len(row) - side - 1:
                inner = (u + 1) * (u - 2) / 2 * ((u - 1) * row[at] - u * row[at + 1])
                phasors[frame, k] = inner + u * (u - 1) / 6 * ((u + 1) * row[at + 2] - (u - 2) * row[at - 1])
                below, above = row[int(place - side + 0.5)], row[int(place + side + 0.5)]
                noise[frame, k] = (below.real**2 + below.imag**2 + above.real**2 + above.imag**2) / 2 + TINY_POWER
    return phasors, noise
