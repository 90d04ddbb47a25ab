"""Separating music from hiss of a known spectrum and level."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from restore_cli.arrays import Floats, Singles
from restore_cli.engines.gabor.chain import closed_form, posterior_mean
from restore_cli.stft import analyse, frame_size, power_of, synthesise


class Effort(NamedTuple):
    """Short frames keep attacks and long ones resolve notes. The estimates from all are averaged."""

    sampled_frames_ms: tuple[float, ...]
    closed_form_frames_ms: tuple[float, ...]
    sweeps: int
    gain_frames_ms: tuple[float, ...]
    gain_overlap: int


EFFORTS = {
    "fast": Effort((), (11.6, 46, 186), 0, (23, 93), 2),
    "normal": Effort((11.6, 46, 186), (23, 93, 372), 5, (11.6, 46, 186), 4),
    "best": Effort((5.8, 11.6, 23, 46, 93, 186, 372), (93, 372), 16, (5.8, 23, 93, 372), 4),
}
# Each moment favours the frame length that needs the fewest coefficients there: 0.2 to 0.6 dB over an even mix.
SPARSITY_POWER, SPARSITY_MS = 7, 280
_WEIGHT_STEP = 128


def hiss_in(
    y: Floats,
    spectrum: Floats,
    hertz: Floats,
    level: Singles,
    rate: int,
    effort: Effort,
    generator: np.random.Generator,
) -> Singles:
    """The part of one or two channels that is hiss.

    The hiss has the power `spectrum` (channels by `hertz`) times `level` squared (channels by samples).
    Dividing by both makes it white, for which the sampler is exact.
    """
    length = fft.next_fast_len(-(-y.shape[1] // _WEIGHT_STEP), real=True) * _WEIGHT_STEP
    bins = np.arange(length // 2 + 1, dtype=np.float32) * (rate / length)
    colour = np.exp(np.array([np.interp(bins, hertz, np.log(row) / 2) for row in spectrum], np.float32))
    white = np.asarray(fft.irfft(fft.rfft(y.astype(np.float32) / level, length) / colour, length), np.float32)
    music = np.zeros_like(white)
    for ms in effort.sampled_frames_ms:
        music += posterior_mean(white, frame_size(ms, rate), effort.sweeps, rate, generator)
    for ms in effort.closed_form_frames_ms:
        music += closed_form(white, frame_size(ms, rate))
    music /= len(effort.sampled_frames_ms + effort.closed_form_frames_ms)
    residues, weights = zip(
        *(
            _wiener_residue(white, music, frame_size(ms, rate), effort.gain_overlap, rate)
            for ms in effort.gain_frames_ms
        )
    )
    noise = np.zeros((len(y), length // _WEIGHT_STEP, _WEIGHT_STEP), np.float32)
    for residue, share in zip(residues, (weights / np.sum(weights, axis=0)).astype(np.float32)):
        noise += residue.reshape(noise.shape) * share[:, None]
    return np.asarray(
        fft.irfft(fft.rfft(noise.reshape(white.shape)) * colour, length)[:, : y.shape[1]] * level, np.float32
    )


def _wiener_residue(white: Singles, music: Singles, size: int, overlap: int, rate: int) -> tuple[Singles, Floats]:
    """What an empirical Wiener filter takes out, and its weight through time.

    Channels share one gain, so nothing moves between them.
    """
    power = 1 if overlap == 2 else 2
    taken = power_of(analyse(music, size, overlap, power)).mean(axis=0)
    np.reciprocal(taken + 1, out=taken)
    spectra = analyse(white, size, overlap, power)
    spectra *= taken
    steps = (np.arange(white.shape[1] // _WEIGHT_STEP) + 0.5) * _WEIGHT_STEP
    kept = np.interp(steps, np.arange(len(taken)) * size / overlap, 1 - taken.mean(axis=1))
    bell = np.hanning(2 * round(SPARSITY_MS * rate / 1000 / _WEIGHT_STEP / 2) + 3)
    kept = np.convolve(np.pad(kept, len(bell) // 2, "edge"), bell / bell.sum(), "valid")
    return synthesise(spectra, white.shape[1], overlap, power), (kept + 1e-4) ** -SPARSITY_POWER
