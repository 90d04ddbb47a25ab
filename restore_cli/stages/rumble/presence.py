"""Whether there is rumble at all, which the separation takes for granted. Audio is at the separation's rate."""

import numpy as np
from scipy import ndimage

from restore_cli.dsp.arrays import Flags, Floats
from restore_cli.dsp.stft import analyse, power_of
from restore_cli.stages.rumble.separation import HERTZ, LOWEST_HZ, OVERLAP, SIZE, UNDER_MUSIC, extended

IN_THE_BASS = (HERTZ > 60) & (HERTZ < 160)
LINE_BINS = 7  # a peak that is narrower is a note
LEAST_DBFS = -80
# Rumble either stands well above the floor of the bass, or is loud and broad. Levels are against the whole sound.
DEEP_LEVEL_DB, DEEP_TILT_DB = -30, 6
BROAD_LEVEL_DB, BROAD_TILT_DB = -22, -3
MOST_SWING_DB = 10  # drums and breath come and go by more


def steady_power(rumble: Floats) -> Floats:
    """For each channel, the power that it has for three quarters of the time."""
    return np.asarray(np.quantile(_tiles(rumble)[..., HERTZ > LOWEST_HZ].sum(axis=2), 0.25, axis=1))


def is_present(rumble: Floats, sound: Floats, whole_power: Floats) -> Flags:
    """For each channel. `rumble` is the estimate for `sound`."""
    tiles, steady = _tiles(sound), steady_power(rumble)
    floor = _floor(tiles)
    tilt_db = _db(floor[:, UNDER_MUSIC].mean(axis=1)) - _db(np.median(floor[:, IN_THE_BASS], axis=1))
    broad = ndimage.grey_opening(_floor(_tiles(rumble)), (1, LINE_BINS))[:, HERTZ > LOWEST_HZ].sum(axis=1)
    low, high = _db(np.quantile(tiles[..., (HERTZ > LOWEST_HZ) & (HERTZ < 40)].sum(axis=2), (0.15, 0.85), axis=1))
    is_deep = (_db(steady) - _db(whole_power) > DEEP_LEVEL_DB) & (tilt_db > DEEP_TILT_DB)
    is_broad = (_db(broad) - _db(whole_power) > BROAD_LEVEL_DB) & (tilt_db > BROAD_TILT_DB)
    return np.asarray((is_deep | is_broad) & (high - low < MOST_SWING_DB) & (_db(steady) > LEAST_DBFS))


def _tiles(audio: Floats) -> Floats:
    """Channels by frames by bins. A frame's sum is its power."""
    spectra = analyse(extended(audio - audio.mean(axis=1, keepdims=True)), SIZE, OVERLAP, 2)
    return np.asarray(power_of(spectra[:, OVERLAP // 2 : -OVERLAP // 2]) * 2 / SIZE)


def _floor(tiles: Floats) -> Floats:
    """The mean power of steady noise, from a low quantile."""
    return np.asarray(np.quantile(tiles, 0.3, axis=1) / -np.log(1 - 0.3))


def _db(power: Floats) -> Floats:
    return np.asarray(10 * np.log10(power + 1e-30))
