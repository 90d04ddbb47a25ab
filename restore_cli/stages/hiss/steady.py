"""The steady noise in each bin of 5 Hz, which keeps the lines and resonances of a machine that the bands smooth away.

It is the mean of the tiles that show the noise bare: the pauses of speech, and the time between a bin's notes. A bin
that is never bare gives the music's level instead, so the result counts only where it agrees with the floor.
"""

from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Singles
from restore_cli.dsp.elementary import take_logs
from restore_cli.dsp.jit import kernel
from restore_cli.stages.hiss.bands import SILENCE, pool, spread, step_frames

BINS = 2048  # up to 11 kHz. Machines have few lines above that, and the stage `hum` takes whistles
REACH_BINS, BARE_RATIO = 3, 1.8  # a tile is bare if the bins this near are on average under this ratio to the noise
ROUNDS = 3
# What Gaussian noise of unit power gives: its mean with an exponent of -0.4, the mean of its bare tiles, and the
# deviation of the log of that mean, times the root of their number.
WEAK_MEAN, BARE_MEAN, DEVIATION = 0.37, 0.88, 1.25
SIGNIFICANT_DEVIATIONS, DEEPEST_LOG = 2.5, -4.0

# The measures on the first axis of `SteadyNoise.bands`: the log of the mean power, the RMS of the detail, the share of
# tiles that are bare, and a figure from 0 to about 1 for their number. Above BINS the last three are 0.
LOG_POWER, ROUGHNESS, BARE_SHARE, CERTAINTY = range(4)


class SteadyNoise(NamedTuple):
    """Of one channel, or with channels on a first axis."""

    detail: Singles  # by bins: the log of the power over that of the bands. It is 0 where chance explains it
    bands: Singles  # measures by bands


def steady_noise(powers: Singles, rate: int) -> SteadyNoise:
    """From the powers of one channel's long frames, as frames by at most BINS bins."""
    size, is_sounding = step_frames(rate), powers.max(axis=1) > 2 * SILENCE
    powers = powers[is_sounding] if is_sounding.any() else powers
    levels = np.mean(np.exp(np.float32(-0.4) * take_logs(powers.copy())), axis=0) ** -2.5 / np.float32(WEAK_MEAN)
    for _ in range(ROUNDS):
        counts = _average_bare(powers, levels)
    above = (0, size // 2 + 1 - len(levels))
    power = pool(np.pad(levels, above, "symmetric"), size, rate) + np.float32(SILENCE)
    detail = np.maximum(np.log(levels / spread(power, size, rate)[: len(levels)]), DEEPEST_LOG)
    chance = (SIGNIFICANT_DEVIATIONS * DEVIATION) ** 2 / np.maximum(counts, 1)
    detail *= 1 - chance / np.maximum(detail**2, chance)
    squares, bare = pool(np.pad([detail**2, counts], ((0, 0), above)), size, rate)
    return SteadyNoise(detail, np.array([np.log(power), np.sqrt(squares), bare / len(powers), np.log1p(bare) / 5]))


def over_floor(steady: SteadyNoise, log_floor: Singles) -> Singles:
    """The log of the steady power over a floor's, or 0 where it was not measured."""
    return np.asarray((steady.bands[LOG_POWER] - log_floor) * (steady.bands[BARE_SHARE] > 0))


@kernel
def _average_bare(powers: Singles, levels: Singles) -> Singles:
    """Improve `levels` in place. Returns how many tiles were bare in each bin."""
    bins, width = len(levels), 2 * REACH_BINS + 1
    sums, counts = np.zeros(bins, np.float32), np.zeros(bins, np.float32)
    ratios, weights = np.ones(bins + width, np.float32), np.float32(1) / levels
    for row in powers:
        for k in range(bins):
            ratios[REACH_BINS + k] = row[k] * weights[k]
        for k in range(bins):
            near = np.float32(0)
            for offset in range(2 * REACH_BINS + 1):
                near += ratios[np.uint64(k + offset)]
            is_bare = np.float32(near < np.float32(BARE_RATIO * width))
            sums[k] += is_bare * row[k]
            counts[k] += is_bare
    for k in range(bins):
        levels[k] = (sums[k] / BARE_MEAN + levels[k]) / (counts[k] + 1)
    return counts
