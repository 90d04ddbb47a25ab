"""A small summary of audio, in which passages can be searched for quickly. It takes about 30 kB a second a channel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from restore_cli.dsp.arrays import Flags, Floats, Singles
from restore_cli.dsp.resample import resample
from restore_cli.dsp.stft import analyse, power_of

LOW_RATE = 4410  # Hz, roughly. Most of music's energy, and so of a fill's error, lies under half of this
HOP = 128  # low-rate samples between spectra, which are twice as long
MARGIN_HOPS = 2  # of audio needed beyond each end of a stretch
BANDS, LOWEST_HZ, HIGHEST_HZ = 64, 40, 12000
LOUDNESS_EXPONENT = 0.2  # of a band's power, near to how loudness grows

INTACT, ESTIMATED, HOLE = range(3)


class Outline(NamedTuple):
    """Low-rate sample i lies at frame i * `decimation`, and spectrum j is centred on low-rate sample j * HOP."""

    waveform: Singles  # channels by low-rate samples
    state: NDArray[np.uint8]  # channels by low-rate samples: INTACT, ESTIMATED or HOLE
    loudness: Singles  # channels by spectra by bands


def decimation(rate: int) -> int:
    return max(1, round(rate / LOW_RATE))


def outline_of(samples: Floats, estimated: Flags, holes: Flags, rate: int) -> Outline:
    """The arrays are channels by frames. They hold whole hops, of which MARGIN_HOPS at each end are dropped."""
    factor, singles = decimation(rate), samples.astype(np.float32)
    size, inner = 2 * HOP * factor, slice(MARGIN_HOPS * HOP, -MARGIN_HOPS * HOP)
    bins = np.geomspace(LOWEST_HZ, min(HIGHEST_HZ, rate / 2), BANDS + 1) * size / rate
    edges = np.unique(bins.astype(int))
    power = power_of(analyse(singles, size, 2, 2)[:, MARGIN_HOPS : -MARGIN_HOPS - 1, : edges[-1]])
    loudness = np.asarray(np.add.reduceat(power, edges[:-1], axis=2) ** LOUDNESS_EXPONENT, np.float32)
    state = estimated[:, ::factor].astype(np.uint8)
    if holes.any():  # not even the shortest may slip between two low-rate samples
        state[holes.reshape(len(holes), -1, factor).any(axis=2)] = HOLE
    return Outline(resample(singles, factor, 1)[:, inner], state[:, inner], loudness)
