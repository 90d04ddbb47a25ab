"""Long inputs to time: clips end to end, at any rate and in any number of channels, with the faults that are named."""

from collections.abc import Collection

import numpy as np
import soxr
from numpy.random import Generator

from benchmarks import machines, surface, timing
from benchmarks.common import RATE, Clip
from benchmarks.steady import mains
from restore_cli.dsp.arrays import Flags, Floats, Singles

PIECE_SECONDS = 24  # the piece that is repeated to fill the length; wow needs about this long to be found
CLICKS = (60, -10, 12)  # clicks a second, and the range of their peaks against the RMS in dB
CLIPPED_SHARE = 0.005


def _wow(x: Floats, _rate: int, _generator: Generator) -> Floats:
    return timing.played(x, timing.MACHINES["78, warped"])


def _azimuth(x: Floats, _rate: int, _generator: Generator) -> Floats:
    return np.column_stack(
        [x[:, 0], timing.read_at(x[:, 0], np.arange(len(x), dtype=np.float64) - timing.DELAY_FRAMES)]
    )


def _hum(x: Floats, rate: int, _generator: Generator) -> Floats:
    return x + 0.05 * surface.rms(x) * mains(50 * np.arange(len(x)) / rate)


def _rumble(x: Floats, rate: int, generator: Generator) -> Floats:
    return x + 0.3 * surface.rms(x) * machines.rumble(len(x), rate, generator)


def _hiss(x: Floats, _rate: int, generator: Generator) -> Floats:
    return x + 0.05 * surface.rms(x) * generator.standard_normal(x.shape, np.float32)


def _dropouts(x: Floats, rate: int, generator: Generator) -> Floats:
    return np.column_stack([machines.lift(own, rate, generator)[0] for own in x.T])


def _clicks(x: Floats, rate: int, generator: Generator) -> Floats:
    shapes = surface.groove_shapes(generator, rate)
    return x + surface.sum_of(surface.scatter(generator, shapes, x, rate, *CLICKS), x.shape)


def _clipping(x: Floats, _rate: int, _generator: Generator) -> Floats:
    level = np.quantile(np.abs(x[::7]), 1 - CLIPPED_SHARE)
    return x.clip(-level, level)


# In the order in which they befall a recording. The first two are made at the clips' rate.
OF_TIMING = {"wow": _wow, "azimuth": _azimuth}
OF_LEVEL = {
    "hum": _hum,
    "rumble": _rumble,
    "hiss": _hiss,
    "dropouts": _dropouts,
    "clicks": _clicks,
    "clipping": _clipping,
}
FAULTS = (*OF_TIMING, *OF_LEVEL)


def stereo(parts: list[Floats], frames: int) -> Floats:
    """The parts' first channels end to end, and on the right seven seconds later."""
    mono = np.resize(np.concatenate([part[:, 0] for part in parts]), frames)
    return np.column_stack([mono, np.roll(mono, 7 * RATE)])


def scattered_mask(frames: int) -> Flags:
    """One sample in twenty, in runs of ten."""
    return np.convolve(np.random.default_rng(0).random(frames) < 0.005, np.ones(10), "same") > 0


def with_faults(
    clips: list[Clip], names: Collection[str], seconds: int, rate: int = RATE, channels: int = 2
) -> Singles:
    generator = np.random.default_rng(0)
    x = stereo([clip.audio for clip in clips], min(seconds, PIECE_SECONDS) * RATE)
    for name in filter(names.__contains__, OF_TIMING):
        x = OF_TIMING[name](x, RATE, generator)
    x = soxr.resample(x, RATE, rate)
    for name in filter(names.__contains__, OF_LEVEL):
        x = OF_LEVEL[name](x, rate, generator)
    return np.resize(x.astype(np.float32)[:, np.arange(channels) % 2], (seconds * rate, channels))
