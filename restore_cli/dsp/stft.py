"""Short-time Fourier transforms in the signal's own precision, on the last axis.

Windows have unit norm, so white noise of variance v has mean power v in every bin. Frame n is
centred on sample n * hop, and the signal is taken as zero beyond its ends.
"""

from functools import cache
from math import log2

import numpy as np

from restore_cli.dsp.jit import kernel

BATCH_SAMPLES = 3 * 2**18  # the most that are cut into frames at once, so that only the result is large
BATCH_MULTIPLE = 8  # frames, since numpy transforms several at once in SIMD lanes


def frame_size(milliseconds: float, rate: int) -> int:
    """The nearest power of two."""
    return int(2 ** max(4, round(log2(milliseconds * rate / 1000))))


@cache
def window(size: int, power: int, dtype: np.dtype) -> np.ndarray:
    """A sine (power 1) or Hann (power 2) window. Higher powers leak less."""
    shape = np.sin(np.pi * np.arange(size) / size) ** power
    return np.asarray(shape / np.linalg.norm(shape), dtype)


def analyse(x: np.ndarray, size: int, overlap: int, power: int, frames: int | None = None) -> np.ndarray:
    """The STFT, as frames by bins. `overlap` frames cover each sample, and `power` is that of `window`.

    Unless their number is given, the frames go on until one is centred on or past the end.
    """
    hop = size // overlap
    return spectra_at(x, np.arange(frames or -(-x.shape[-1] // hop) + 1) * hop - size // 2, size, power)


def spectra_at(x: np.ndarray, starts: np.ndarray, size: int, power: int) -> np.ndarray:
    """The spectra of the frames that begin at `starts`."""
    rows = np.ascontiguousarray(x).reshape(-1, x.shape[-1])
    spectra = np.empty((len(rows), len(starts), size // 2 + 1), np.promote_types(x.dtype, np.complex64))
    # numpy transforms float32 as float64, several times more slowly, unless it has a scale factor to apply. So it is
    # told to divide by the size, and the window undoes that.
    weights = window(size, power, x.dtype) * size
    for batch in _batches(len(starts), len(rows) * size):
        frames = np.empty((len(rows), len(starts[batch]), size), x.dtype)
        _cut(rows, starts[batch], weights, frames)
        np.fft.rfft(frames, norm="forward", out=spectra[:, batch])
    return spectra.reshape(*x.shape[:-1], *spectra.shape[1:])


def synthesise(spectra: np.ndarray, length: int, overlap: int, power: int) -> np.ndarray:
    """The inverse of `analyse`. It is exact except within half a frame of each end."""
    rows, size = spectra.reshape(-1, *spectra.shape[-2:]), 2 * (spectra.shape[-1] - 1)
    hop = size // overlap
    x = np.zeros((len(rows), (rows.shape[1] - 1) * hop + size), rows.real.dtype)
    weights = window(size, power, x.dtype) * hop
    for batch in _batches(rows.shape[1], len(rows) * size):
        _overlap_add(np.fft.irfft(rows[:, batch]), weights, batch.start, hop, x)
    return x[:, size // 2 : size // 2 + length].reshape(*spectra.shape[:-2], length)


def _batches(frames: int, samples_each: int) -> list[slice]:
    count = max(BATCH_SAMPLES // samples_each // BATCH_MULTIPLE, 1) * BATCH_MULTIPLE
    return [slice(first, first + count) for first in range(0, frames, count)]


def power_of(spectra: np.ndarray) -> np.ndarray:
    power: np.ndarray = np.abs(spectra)
    power *= power
    return power


@kernel
def _cut(x: np.ndarray, starts: np.ndarray, weights: np.ndarray, frames: np.ndarray) -> None:
    for row in range(len(x)):
        for index, start in enumerate(starts):
            frame, lead = frames[row, index], min(max(0, -start), len(weights))
            part = x[row, max(0, start) : max(0, start + len(weights))]
            if len(part) < len(weights):
                frame[:] = 0
            out, used = frame[lead:], weights[lead:]
            for t in range(len(part)):
                out[t] = used[t] * part[t]


@kernel
def _overlap_add(frames: np.ndarray, weights: np.ndarray, first: int, hop: int, x: np.ndarray) -> None:
    for row in range(frames.shape[0]):
        for index in range(frames.shape[1]):
            frame, out = frames[row, index], x[row, (first + index) * hop :]
            for t in range(len(weights)):
                out[t] += weights[t] * frame[t]
