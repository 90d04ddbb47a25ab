"""One block's noise: telling it from the music, and choosing what of it stays."""

import numpy as np

from restore_cli.dsp.arrays import Singles
from restore_cli.dsp.stft import analyse, power_of, synthesise
from restore_cli.engines.gabor.shrinkage import shrink
from restore_cli.stages.hiss.bands import floor_in_tiles, pooling, spreading, step_frames, unit_frames
from restore_cli.stages.hiss.gains import refined

# Frame lengths, in units of 2.9 ms. The estimates from all are averaged.
PILOT_UNITS, QUICK_UNITS, SAMPLED_UNITS = (8, 32, 128), (8, 32), (4, 16, 64)
THRESHOLD = 2.0  # times the noise power
SWEEPS = {"fast": 2, "normal": 6, "best": 16}
EVEN_UNITS = 4
EVEN_RISE = 1.3  # in power; what stays is held this near to the floor


def music_in(y: Singles, floor: Singles, rate: int, effort: str, generator: np.random.Generator | None) -> Singles:
    """For one or two channels, whose mean noise power is `floor`. Given a generator, the sampler finds the pilot."""
    if generator:
        pilot = sampled(y, floor, rate, SWEEPS[effort], generator)
    else:
        pilot = closed_form(y, floor, rate, QUICK_UNITS if effort == "fast" else PILOT_UNITS)
    return pilot if effort == "fast" else refined(y, pilot, floor, rate)


def closed_form(y: Singles, floor: Singles, rate: int, units: tuple[int, ...]) -> Singles:
    """The Gabor model's closed-form estimate."""
    music = np.zeros_like(y)
    for size in (count * unit_frames(rate) for count in units):
        spectra = analyse(y, size, 2, 1)
        threshold = floor_in_tiles(THRESHOLD * floor, size, size // 2, spectra.shape[1], rate)
        music += synthesise(shrink(spectra, threshold), y.shape[1], 2, 1)
    music /= len(units)
    return music


def sampled(y: Singles, floor: Singles, rate: int, sweeps: int, generator: np.random.Generator) -> Singles:
    """The Gabor model's posterior mean. The noise is first made white, for which the sampler is exact."""
    from restore_cli.engines.gabor.chain import posterior_mean

    size, length = step_frames(rate), y.shape[1]
    spectra = analyse(y, size, 4, 2)
    colour = np.sqrt(floor_in_tiles(floor, size, size // 4, spectra.shape[1], rate))
    white = np.ascontiguousarray(synthesise(spectra / colour, length, 4, 2))
    means = [posterior_mean(white, count * unit_frames(rate), sweeps, rate, generator) for count in SAMPLED_UNITS]
    return synthesise(analyse(np.mean(means, axis=0), size, 4, 2) * colour, length, 4, 2)


def evened(noise: Singles, floor: Singles, rate: int) -> Singles:
    """The noise with its swish and crackle brought down to the floor, so that a share of it is plain hiss."""
    size = EVEN_UNITS * unit_frames(rate)
    spectra = analyse(noise, size, 2, 1)
    ratio = power_of(spectra).mean(axis=0) / floor_in_tiles(floor, size, size // 2, spectra.shape[1], rate)
    spectra *= np.maximum(ratio @ pooling(size, rate) / np.float32(EVEN_RISE), 1) ** -0.5 @ spreading(size, rate)
    return synthesise(spectra, noise.shape[1], 2, 1)
