"""Separating music from hiss of a known spectrum and level."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import fft

from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.dsp.stft import analyse, frame_size, power_of, synthesise
from restore_cli.engines.gabor.chain import posterior_mean
from restore_cli.engines.gabor.shrinkage import shrink


class Effort(NamedTuple):
    """Short frames keep attacks and long ones resolve notes. The estimates from all are averaged."""

    closed_form_frames_ms: tuple[float, ...]
    sampled_frames_ms: tuple[float, ...] = ()
    sweeps: int = 0
    wiener_frames_ms: tuple[float, ...] = ()  # for a last pass, which that average steers


EFFORTS = {
    "fast": Effort((23, 93)),
    "normal": Effort((23, 93, 372), (11.6, 46, 186), 4, (11.6, 46, 186)),
    "best": Effort((93, 372), (5.8, 11.6, 23, 46, 93, 186, 372), 16, (5.8, 23, 93, 372)),
}
THRESHOLD = 2.0  # times the noise power
# Each moment favours the frame length that needs the fewest coefficients there: 0.2 to 0.6 dB over an even mix.
SPARSITY_POWER, SPARSITY_MS = 7, 280
_WEIGHT_STEP = 128

NoisePower: TypeAlias = Callable[[int], Singles]  # from a transform's length to channels by bins


def hiss_in(
    y: Singles, log_spectrum: Floats, hertz: Floats, rate: int, effort: Effort, generator: np.random.Generator
) -> Singles:
    """The part of one or two channels that is steady hiss. `log_spectrum` is channels by `hertz`."""

    def noise_power(size: int) -> Singles:
        bins = np.arange(size // 2 + 1) * (rate / size)
        return np.exp(np.array([np.interp(bins, hertz, row) for row in log_spectrum], np.float32))

    music = _sampled(y, noise_power, rate, effort, generator) if effort.sweeps else np.zeros_like(y)
    for size in (frame_size(ms, rate) for ms in effort.closed_form_frames_ms):
        music += synthesise(shrink(analyse(y, size, 2, 1), THRESHOLD * noise_power(size)), y.shape[1], 2, 1)
    music /= len(effort.sampled_frames_ms + effort.closed_form_frames_ms)
    if not effort.wiener_frames_ms:
        return np.subtract(y, music, out=music)
    sizes = [frame_size(ms, rate) for ms in effort.wiener_frames_ms]
    residues, weights = zip(*(_wiener_residue(y, music, noise_power(size), size, rate) for size in sizes))
    shares = (weights / np.sum(weights, axis=0)).astype(np.float32).repeat(_WEIGHT_STEP, axis=1)[:, : y.shape[1]]
    return np.asarray(sum(residue * share for residue, share in zip(residues, shares)))


def _sampled(y: Singles, noise_power: NoisePower, rate: int, effort: Effort, generator: np.random.Generator) -> Singles:
    """The sum of the posterior means. The hiss is first made white, for which the sampler is exact."""
    length = fft.next_fast_len(y.shape[1], real=True)
    colour = np.sqrt(noise_power(length))
    white = fft.irfft(fft.rfft(y, length) / colour, length)
    total = sum(
        posterior_mean(white, frame_size(ms, rate), effort.sweeps, rate, generator) for ms in effort.sampled_frames_ms
    )
    return np.ascontiguousarray(fft.irfft(fft.rfft(total) * colour, length)[:, : y.shape[1]])


def _wiener_residue(y: Singles, music: Singles, noise: Singles, size: int, rate: int) -> tuple[Singles, Floats]:
    """What an empirical Wiener filter takes out, and its weight through time. Channels share one gain."""
    ratio = power_of(analyse(music, size, 4, 2))
    ratio /= noise[:, None]
    spectra, ratio = analyse(y, size, 4, 2), ratio.mean(axis=0)
    # Long frames spread an attack ahead of itself. A frame cannot hold more music than it has above the noise.
    excess = np.einsum("cfk,ck->f", power_of(spectra), 1 / noise) / noise.size - 1 + 3 / np.sqrt(size)
    ratio *= np.clip(excess / (ratio.mean(axis=1) + 1e-20), 0.05, 1)[:, None]
    taken = np.reciprocal(ratio + 1)
    spectra *= taken
    steps = (np.arange(-(-y.shape[1] // _WEIGHT_STEP)) + 0.5) * _WEIGHT_STEP
    kept = np.interp(steps, np.arange(len(taken)) * size / 4, 1 - taken.mean(axis=1))
    bell = np.hanning(2 * round(SPARSITY_MS * rate / 1000 / _WEIGHT_STEP / 2) + 3)
    kept = np.convolve(np.pad(kept, len(bell) // 2, "edge"), bell / bell.sum(), "valid")
    return synthesise(spectra, y.shape[1], 4, 2), (kept + 1e-4) ** -SPARSITY_POWER
