"""Separating music from noise that swells, crackles and follows the signal, given its steady floor.

The Gabor model gives a first estimate of the music, called the pilot. The audio is then filtered at three frame
lengths, and the results are summed. An STFT tile's gain is a logistic function of its own power, its neighbours' and
the pilot's; the empirical Wiener rule is a special case. A network sets that function's coefficients, and each frame
length's share, for every band and every 12 ms. Gains are real, and are shared by a pair of channels.
"""

from collections.abc import Iterable
from functools import reduce
from operator import iadd
from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Singles
from restore_cli.dsp.networks import run_graph
from restore_cli.dsp.stft import analyse, power_of, synthesise
from restore_cli.stages.hiss.bands import floor_in_tiles, pooling, spreading, unit_frames
from restore_cli.stages.hiss.floor import band_places

FRAME_UNITS = (4, 16, 64)  # short frames keep attacks and see crackle; long ones resolve notes
OVERLAP = 4
# Added to the audio's and the pilot's power over the floor, which bounds their logarithms.
FAINTEST_OWN, FAINTEST_PILOT = 0.03, 0.003


class Tiles(NamedTuple):
    """One frame length's view of the audio."""

    spectra: np.ndarray  # channels by frames by bins
    # Shaped (3, frames, bins): the log power of the tile, the pilot and the tile's neighbours in time, each over the
    # floor.
    logs: Singles
    size: int


def refined(y: Singles, pilot: Singles, floor: Singles, rate: int) -> Singles:
    """A better estimate of the music than `pilot`. The length is a whole number of steps."""
    views, evidence = gain_evidence(y, pilot, floor, rate)
    music = np.zeros_like(y)
    for (spectra, logs, size), terms in zip(views, run_graph("gains", evidence)):
        spread = spreading(size, rate)
        exponent = terms[0] @ spread
        for slope, log in zip(terms[1:-1], logs):
            log *= slope @ spread
            exponent += log
        gain = np.tanh(exponent, out=exponent)
        gain += 1
        gain *= terms[-1] @ spread
        spectra *= gain
        music += synthesise(spectra, y.shape[1], OVERLAP, 2)
        del gain, exponent
    return music


def _spectra(x: Singles, size: int) -> np.ndarray:
    return analyse(x, size, OVERLAP, 2)[..., :-1, :]


def _power(spectra: Iterable[np.ndarray]) -> Singles:
    """Of the channels together, taken one at a time."""
    return np.asarray(reduce(iadd, map(power_of, spectra)))


def gain_evidence(y: Singles, pilot: Singles, floor: Singles, rate: int) -> tuple[list[Tiles], Singles]:
    """The tiles at each frame length, and the network's planes: frames of the middle length by bands."""
    views, pooled = [], []
    for size in (count * unit_frames(rate) for count in FRAME_UNITS):
        logs, pool = np.empty((3, y.shape[1] * OVERLAP // size, size // 2 + 1), np.float32), pooling(size, rate)
        logs[1] = _power(_spectra(x, size) for x in pilot)
        spectra = _spectra(y, size)
        logs[0] = _power(spectra)
        logs[:2] *= np.reciprocal(floor_in_tiles(len(y) * floor, size, size // OVERLAP, logs.shape[1], rate))
        logs[0] += FAINTEST_OWN
        logs[1] += FAINTEST_PILOT
        np.add(logs[0, :-4], logs[0, 4:], out=logs[2, 2:-2])
        logs[2, :2], logs[2, -2:] = logs[0, :2], logs[0, -2:]
        means = np.log(logs[:2] @ pool + FAINTEST_PILOT)
        np.log(logs, out=logs)
        pooled.append(np.concatenate([means, logs[:2] @ pool]))
        # Bands beyond half the rate look as if a filter had emptied them.
        pooled[-1][..., ~pool.any(axis=0)] = np.log([FAINTEST_OWN, FAINTEST_PILOT] * 2)[:, None, None]
        views.append(Tiles(spectra, logs, size))
    short, middle, long = pooled
    short = np.roll(short[[0, 2]], 2, axis=1).reshape(2, -1, 4, short.shape[2])
    shape = np.log(floor[np.minimum(np.arange(middle.shape[1]) // 16, len(floor) - 1)])
    levels = [
        *short.mean(axis=2),
        short[0].max(axis=1),
        short[0].min(axis=1),
        *middle,
        *np.roll(long[[0, 2, 3]].repeat(4, axis=1), -2, axis=1),
        shape - np.median(shape[:, 8:48], axis=1, keepdims=True),
    ]
    own = np.array(levels)
    # Crackle is a rise of a decibel or two in the short frames, which the wide range of the levels would hide.
    contrasts = np.arcsinh(2 * (own[[2, 0]] - own[[3, 4]])) / 2
    planes = [*np.arcsinh(own / 2), *contrasts, band_places(rate), np.float32(len(y) - 1)]
    return views, np.array(np.broadcast_arrays(*planes), np.float32)
