"""One block's noise: telling it from the music, and choosing what of it stays."""

import numpy as np

from restore_cli.dsp.arrays import Singles
from restore_cli.dsp.stft import analyse, power_of, synthesise
from restore_cli.engines.gabor.shrinkage import shrink
from restore_cli.stages.hiss.bands import pool, spread, step_frames, unit_frames
from restore_cli.stages.hiss.gains import refined
from restore_cli.stages.hiss.noise import Noise

# Frame lengths, in units of 2.9 ms. The estimates from all are averaged.
PILOT_UNITS, QUICK_UNITS, SAMPLED_UNITS = (8, 32, 128), (8, 32), (4, 16, 64)
THRESHOLD = 2.0  # times the noise power
SWEEPS = {"fast": 2, "normal": 6, "best": 16}
EVEN_UNITS = 4
EVEN_RISE = 1.3  # in power; what stays is held this near to the floor


def sound_in(y: Singles, noise: Noise, effort: str, generator: np.random.Generator | None) -> Singles:
    """For one or two channels, whose mean is `noise`. Given a generator, the sampler finds the pilot."""
    if generator:
        pilot = sampled(y, noise, SWEEPS[effort], generator)
    else:
        pilot = closed_form(y, noise, QUICK_UNITS if effort == "fast" else PILOT_UNITS)
    return pilot if effort == "fast" else refined(y, pilot, noise)


def closed_form(y: Singles, noise: Noise, units: tuple[int, ...]) -> Singles:
    """The Gabor model's closed-form estimate."""
    sound = np.zeros_like(y)
    for size in (count * unit_frames(noise.rate) for count in units):
        spectra = analyse(y, size, 2, 1)
        sound += synthesise(
            shrink(spectra, noise.in_tiles(size, size // 2, spectra.shape[1], THRESHOLD)), y.shape[1], 2, 1
        )
    sound /= len(units)
    return sound


def sampled(y: Singles, noise: Noise, sweeps: int, generator: np.random.Generator) -> Singles:
    """The Gabor model's posterior mean. The noise is first made white, for which the sampler is exact."""
    from restore_cli.engines.gabor.chain import posterior_mean

    rate, size, length = noise.rate, step_frames(noise.rate), y.shape[1]
    spectra = analyse(y, size, 4, 2)
    colour = np.sqrt(noise.in_tiles(size, size // 4, spectra.shape[1]))
    white = np.ascontiguousarray(synthesise(spectra / colour, length, 4, 2))
    means = [posterior_mean(white, count * unit_frames(rate), sweeps, rate, generator) for count in SAMPLED_UNITS]
    return synthesise(analyse(np.mean(means, axis=0), size, 4, 2) * colour, length, 4, 2)


def evened(removed: Singles, noise: Noise) -> Singles:
    """The noise with its swish and crackle brought down to the floor, so that a share of it is plain hiss."""
    rate, size = noise.rate, EVEN_UNITS * unit_frames(noise.rate)
    spectra = analyse(removed, size, 2, 1)
    ratio = power_of(spectra).mean(axis=0) / noise.in_tiles(size, size // 2, spectra.shape[1])
    spectra *= spread(np.sqrt(EVEN_RISE / np.maximum(pool(ratio, size, rate), EVEN_RISE)), size, rate)
    return synthesise(spectra, removed.shape[1], 2, 1)
