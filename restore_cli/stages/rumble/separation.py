"""Telling rumble from bass, in a few seconds of audio at `RATE`.

Rumble is steady and broad, and often vertical. Bass comes and goes, stands in lines, and is cut laterally.
A small network weighs these signs, and gives the share of each tile that is rumble.
"""

from itertools import pairwise

import numpy as np
from scipy import ndimage, special

from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.dsp.networks import perceptron
from restore_cli.dsp.stft import analyse, power_of, synthesise

RATE = 500
SIZE, OVERLAP = 256, 4  # half a second, which parts the lowest notes
SHORT_SIZE = 64  # for drums
FADE_HZ = (100, 140)  # where rumble ends and hiss begins
HERTZ = np.arange(SIZE // 2 + 1) * RATE / SIZE
BINS = int(HERTZ.searchsorted(FADE_HZ[1]))
TAPER = np.interp(HERTZ[:BINS], FADE_HZ, (1, 0))
LOWEST_HZ = 5  # an offset, or its drift, is no rumble
UNDER_MUSIC = (HERTZ > LOWEST_HZ) & (HERTZ < 27)  # the piano's lowest note
RISE = 1  # the measure that holds a tile's surroundings against its floor
LANDMARKS_HZ = (5, 14, 26, 45, 80, 140, 220)
QUANTILES = (0.3, 0.08, 0.6, 0.9)  # the first is the floor
_MID_AND_SIDE = np.array([[1, 1], [1, -1]]) / np.sqrt(2)


def turned(audio: Floats) -> Floats:
    """A pair of channels as mid and side, or back again."""
    return _MID_AND_SIDE @ audio if len(audio) == 2 else audio


def extended(audio: Floats) -> Floats:
    """Mirrored at both ends, so that they make no step."""
    return np.pad(audio, ((0, 0), (SIZE // 2, SIZE // 2)), "reflect")


def evidence(audio: Floats) -> tuple[np.ndarray, Singles]:
    """For one or two rows that are `extended`: the spectra, and rows by frames by bins by measures."""
    spectra = analyse(audio, SIZE, OVERLAP, 2)
    least = 1e-7 * power_of(spectra).mean() + 1e-30
    power = power_of(spectra) + least
    tiles, broad = np.log(power), ndimage.uniform_filter1d(power, 3, axis=2)
    near = np.log(ndimage.uniform_filter1d(broad, 3, axis=1))
    # Digital silence says nothing of the floor.
    is_heard = power.mean(axis=(0, 2)) > 2 * least
    is_heard[:1] = is_heard[-2:] = False
    heard = is_heard if is_heard.any() else ~is_heard
    floor, *quantiles = np.quantile(np.log(broad[:, heard]), QUANTILES, axis=1, keepdims=True)
    own_floor = np.quantile(tiles[:, heard], QUANTILES[0], axis=1, keepdims=True)
    levels = [tiles, near, own_floor, *quantiles, near[::-1] if len(audio) == 2 else np.log(least)]
    levels += [floor[::-1] if len(audio) == 2 else np.log(least), *_brief_levels(audio, power.shape[1], least)]
    levels += [_moved(tiles, step, 1) for step in (-2, 2)] + [_moved(tiles, step, 2) for step in (-1, 1)]
    levels += [_moved(near, step, axis) for step in (-4, 4) for axis in (1, 2)]
    levels += [ndimage.minimum_filter1d(floor, width, axis=2) for width in (7, 21)]
    levels += [_moved(floor, step, 2) for step in (-3, 3)]
    edges = HERTZ.searchsorted(LANDMARKS_HZ)
    regions = [slice(low, high) for low, high in pairwise(edges)]
    levels += [floor[..., region].mean(axis=2, keepdims=True) for region in regions]
    rise, spread = near - floor, quantiles[2] - quantiles[0]
    measures = [level - floor for level in levels] + [ndimage.uniform_filter1d(rise, 15, axis=2)]
    measures += [rise[..., low:high].mean(axis=2, keepdims=True) for low, high in (edges[[0, 2]], edges[[4, 6]])]
    measures += [spread[..., low:high].mean(axis=2, keepdims=True) - 2 for low, high in (edges[[0, 2]], edges[[2, 4]])]
    rows = np.empty((*power.shape[:2], BINS, len(measures) + 2), np.float32)
    for index, measure in enumerate(measures):
        rows[..., index] = np.arcsinh(np.atleast_3d(measure)[..., :BINS] / 2)
    rows[..., -2], rows[..., -1] = np.log(HERTZ[:BINS] / 30 + 0.2), HERTZ[:BINS] / 50 - 1
    return spectra, rows


def rumble_in(audio: Floats) -> Floats:
    """Channels are taken in pairs."""
    if len(audio) > 2:
        return np.vstack([rumble_in(audio[first : first + 2]) for first in range(0, len(audio), 2)])
    longer = extended(turned(audio))
    spectra, rows = evidence(longer)
    log_odds = perceptron("rumble", rows.reshape(-1, rows.shape[-1])).reshape(rows.shape[:-1])
    # Under all music the floor is rumble, however unlike the network's examples it may be.
    floor_share = np.minimum(1, 2 * np.exp(-2 * np.sinh(rows[..., RISE]))) * UNDER_MUSIC[:BINS]
    spectra[..., :BINS] *= TAPER * np.maximum(special.expit(log_odds), floor_share)
    spectra[..., BINS:] = 0
    return turned(synthesise(spectra, longer.shape[1], OVERLAP, 2)[:, SIZE // 2 : -SIZE // 2])


def _moved(values: Floats, step: int, axis: int) -> Floats:
    return values.take(np.arange(values.shape[axis]) + step, axis, mode="clip")


def _brief_levels(audio: Floats, frames: int, least: float) -> list[Floats]:
    """The least and the greatest level of the short frames within each long one."""
    ratio = SIZE // SHORT_SIZE
    levels = np.log(ndimage.uniform_filter1d(power_of(analyse(audio, SHORT_SIZE, OVERLAP, 2)), 3, axis=1).clip(least))
    times, bins = np.minimum(np.arange(frames) * ratio, levels.shape[1] - 1), np.rint(np.arange(len(HERTZ)) / ratio)
    extremes = (ndimage.minimum_filter1d, ndimage.maximum_filter1d)
    return [extreme(levels, 2 * ratio + 1, axis=1)[:, times][..., bins.astype(int)] for extreme in extremes]
