"""Separating music or speech from noise that swells, crackles, throbs and follows the signal, given its steady floor.

The Gabor model gives a first estimate of the sound, called the pilot. The audio is then filtered at three frame
lengths, and the results are summed. An STFT tile's gain is a logistic function of its own power, its neighbours', the
pilot's, the noise's lines and the pilot's harmonics; the empirical Wiener rule is a special case. A network sets that
function's coefficients, and each frame length's share, for every band and every 12 ms. Gains are real, and are shared
by a pair of channels.
"""

from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Singles
from restore_cli.dsp.banded import Banded, padded_row, spread_row
from restore_cli.dsp.elementary import arcsinh, take_logs, tanh_of
from restore_cli.dsp.jit import kernel
from restore_cli.dsp.networks import run_graph, stacked
from restore_cli.dsp.stft import analyse, power_of, synthesise
from restore_cli.stages.hiss.bands import SILENCE, pool, spread, spreading, unit_frames
from restore_cli.stages.hiss.floor import band_places
from restore_cli.stages.hiss.noise import Noise
from restore_cli.stages.hiss.steady import ROUGHNESS, over_floor

FRAME_UNITS = (4, 16, 64)  # short frames keep attacks and see crackle; long ones resolve notes
VOICE_UNITS = 16  # long enough to resolve a voice's harmonics, and short enough to follow its pitch
OVERLAP = 4
# Added to the audio's and the pilot's power over the floor, and to the harmonics' over their band's, which bounds
# their logarithms.
FAINTEST_OWN, FAINTEST_PILOT, FAINTEST_HARMONIC = 0.03, 0.003, 0.1
OWN, PILOT, NEIGHBOURS, HARMONICS = range(4)


class Tiles(NamedTuple):
    """One frame length's view of the audio."""

    spectra: np.ndarray  # channels by frames by bins
    # Planes of frames by bins: the log power of the tile, of the pilot and of the tile's neighbours in time, each over
    # the floor; and at VOICE_UNITS, that of the harmonics.
    logs: Singles
    log_detail: Singles  # of the steady noise, by bins, whether or not it is trusted

    @property
    def size(self) -> int:
        return 2 * (len(self.log_detail) - 1)


def refined(y: Singles, pilot: Singles, noise: Noise) -> Singles:
    """A better estimate of the sound than `pilot`. The length is a whole number of steps."""
    views, evidence = gain_evidence(y, pilot, noise)
    sound = np.zeros_like(y)
    for terms in run_graph("gains", evidence):
        tiles = views.pop(0)  # so that each is freed once it is used
        sound += filtered(tiles.spectra, switches(tiles, terms, noise.rate), terms[-1], noise.rate)
    return sound


def switches(tiles: Tiles, terms: Singles, rate: int) -> Singles:
    """From -1, for a tile that is removed, to 1, for one that is kept.

    `terms` is by frames by bands: a bias, a slope for the noise's detail, and one for each plane of the logs.
    """
    return _switches(tiles.logs, tiles.log_detail, terms, spreading(tiles.size, rate))


def filtered(spectra: np.ndarray, switched: Singles, half_share: Singles, rate: int) -> Singles:
    """This frame length's share of the sound. It overwrites `spectra`."""
    size = 2 * (spectra.shape[-1] - 1)
    _apply(spectra.view(np.float32), switched, half_share, spreading(size, rate))
    return synthesise(spectra, spectra.shape[1] * size // OVERLAP, OVERLAP, 2)


def spectra_of(x: Singles, size: int) -> np.ndarray:
    return analyse(x, size, OVERLAP, 2, frames=x.shape[-1] * OVERLAP // size)


def gain_evidence(y: Singles, pilot: Singles, noise: Noise) -> tuple[list[Tiles], Singles]:
    """The tiles at each frame length, and the network's planes: frames of the middle length by bands."""
    views, (short, middle, long) = zip(*(_view(y, pilot, noise, units) for units in FRAME_UNITS))
    short = np.roll(short, 2, axis=1).reshape(2, -1, 4, short.shape[2]).transpose(2, 0, 1, 3)
    log_floor = np.log(noise.floor)
    shape = log_floor - np.median(log_floor[:, 8:48], axis=1, keepdims=True)
    steps = np.minimum(np.arange(middle.shape[1]) // 16, len(shape) - 1)
    levels = [
        *short.mean(axis=0),
        short[:, 0].max(axis=0),
        short[:, 0].min(axis=0),
        *middle[:4],
        *np.roll(long[[0, 2, 3]].repeat(4, axis=1), -2, axis=1),
        shape[steps],
    ]
    own = np.array(levels)
    # Crackle is a rise of a decibel or two in the short frames, which the wide range of the levels would hide.
    contrasts = arcsinh(2 * (own[[2, 0]] - own[[3, 4]])) / 2
    steady = arcsinh(over_floor(noise.steady, log_floor))[steps], *noise.steady.bands[ROUGHNESS:], noise.trust
    planes = [*arcsinh(own / 2), *contrasts, band_places(noise.rate), np.float32(len(y) - 1), *steady, *middle[4:]]
    return list(views), stacked(planes)


def _view(y: Singles, pilot: Singles, noise: Noise, units: int) -> tuple[Tiles, Singles]:
    """With means over the bands: the logs of the mean powers, then the means of the logs, then the voicing.

    They are of the audio and of the pilot; in the shortest frames, of the audio alone.
    """
    rate, size, is_voice = noise.rate, units * unit_frames(noise.rate), units == VOICE_UNITS
    spectra = spectra_of(y, size)
    logs = np.empty((3 + is_voice, *spectra.shape[1:]), np.float32)
    floor, (trusted, detail) = len(y) * noise.in_bands(size // OVERLAP, logs.shape[1]), noise.details(size)
    _ratios(
        spectra.view(np.float32), spectra_of(pilot, size).view(np.float32), floor, trusted, spreading(size, rate), logs
    )
    if is_voice:
        logs[HARMONICS] = _harmonics(pilot, size, rate)
    pooled = slice(1 if units == FRAME_UNITS[0] else 2)
    means = pool(logs[pooled], size, rate)
    take_logs(logs)
    measures = np.concatenate([np.log(means + FAINTEST_PILOT), pool(logs[pooled], size, rate)])
    # Bands beyond half the rate look as if a filter had emptied them.
    measures[..., means[0, 0] == 0] = np.tile(np.log([FAINTEST_OWN, FAINTEST_PILOT][pooled]), 2)[:, None, None]
    if is_voice:
        mean, product = pool(logs[HARMONICS], size, rate), pool(logs[HARMONICS] * logs[OWN], size, rate)
        measures = np.concatenate([measures, [mean, arcsinh(product - mean * measures[2])]])
    return Tiles(spectra, logs, np.log(detail)), measures


def _harmonics(pilot: Singles, size: int, rate: int) -> Singles:
    """Where a voice's harmonics lie, as each tile's power over its band's (Plapous, Marro and Scalart, 2006).

    Rectifying a periodic sound makes every multiple of its pitch, however that moves, and so shows those that the noise
    hides. This is only evidence for the gains: none of it reaches the output.
    """
    power = power_of(spectra_of(np.abs(pilot).sum(axis=0), size))
    power /= spread(pool(power, size, rate) + np.float32(SILENCE), size, rate)
    power += FAINTEST_HARMONIC
    return power


@kernel
def _ratios(
    spectra: Singles, pilot: Singles, floor: Singles, detail: Singles, spreader: Banded, ratios: Singles
) -> None:
    """Write the first three planes of a `Tiles`' logs, before the logarithm. The spectra are complex viewed as real."""
    (frames, bins), noise = ratios.shape[1:], padded_row(spreader)
    for frame in range(frames):
        spread_row(floor[frame], spreader, noise)
        for k in range(bins):
            noise[k] = np.float32(1) / (noise[k] * detail[k])
        for plane, source, faintest in ((OWN, spectra, FAINTEST_OWN), (PILOT, pilot, FAINTEST_PILOT)):
            out = ratios[plane, frame]
            for k in range(bins):
                out[k] = faintest
            for channel in range(len(source)):
                row = source[channel, frame]
                for k in range(bins):
                    out[k] += noise[k] * (row[2 * k] * row[2 * k] + row[2 * k + 1] * row[2 * k + 1])
    for frame in range(frames):
        before, after = ratios[OWN, max(frame - 2, 0)], ratios[OWN, min(frame + 2, frames - 1)]
        out = ratios[NEIGHBOURS, frame]
        for k in range(bins):
            out[k] = before[k] + after[k]


@kernel
def _switches(logs: Singles, log_detail: Singles, terms: Singles, spreader: Banded) -> Singles:
    switched, slope = np.empty(logs.shape[1:], np.float32), padded_row(spreader)
    for frame in range(len(switched)):
        out = switched[frame]
        spread_row(terms[0, frame], spreader, slope)
        for k in range(len(out)):
            out[k] = slope[k]
        for plane in range(-1, len(logs)):
            spread_row(terms[2 + plane, frame], spreader, slope)
            row = log_detail if plane < 0 else logs[plane, frame]
            for k in range(len(out)):
                out[k] += slope[k] * row[k]
        for k in range(len(out)):
            out[k] = tanh_of(out[k])
    return switched


@kernel
def _apply(spectra: Singles, switched: Singles, half_share: Singles, spreader: Banded) -> None:
    share = padded_row(spreader)
    for frame in range(len(switched)):
        spread_row(half_share[frame], spreader, share)
        for channel in range(len(spectra)):
            row, own = spectra[channel, frame], switched[frame]
            for k in range(len(own)):
                gain = share[k] * (own[k] + np.float32(1))
                row[2 * k] *= gain
                row[2 * k + 1] *= gain
