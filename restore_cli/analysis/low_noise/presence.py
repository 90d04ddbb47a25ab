"""Which channels have rumble, which the separation takes for granted. Audio is at the separation's rate."""

import numpy as np
from scipy import ndimage

from restore_cli.analysis.low_noise.separation import BINS, HERTZ, OVERLAP, RATE, SIZE, low_frames, rumble_in
from restore_cli.dsp.arrays import Flags, Floats
from restore_cli.dsp.resample import resample
from restore_cli.dsp.stft import analyse, power_of
from restore_cli.streaming.blocks import window_from
from restore_cli.streaming.source import Source, read_singles

WINDOW_SECONDS, SHORTEST_SECONDS = 8, 2  # over which a floor is measured
FILTER_SHARE = 4  # the resampler's filter has died away within this share of a second
LOWEST_HZ = 5  # an offset, or its drift, is no rumble
LINE_BINS = 7  # a peak that is narrower may be a note
FLOOR_QUANTILE = 0.3
LEAST_CHANCE = 0.5
LEAST_DBFS = -80
# Against the channel's whole sound. Drums or a drone with no broad floor under them are music.
LEAST_LEVEL_DB, LEAST_FLOOR_DB = -30, -45
MOST_IMBALANCE_DB = 15  # a pair's estimate leaks into a clean channel by less


def lowered(source: Source, block: range) -> tuple[Floats, Floats]:
    """The block at the low rate, and each channel's power at the full one."""
    samples = read_singles(source, block.start - source.rate, block.stop + source.rate // FILTER_SHARE)
    power = np.array([x[source.rate :][: len(block)].var() for x in samples], np.float64)
    low = resample(samples, source.rate, RATE)[:, RATE:][:, : len(low_frames(block, source.rate))]
    return low.astype(np.float64), power


def has_rumble_near(source: Source, frame: int) -> Flags:
    """For each channel, judged by the few seconds around the frame alone."""
    if source.frames < SHORTEST_SECONDS * source.rate:
        return np.zeros(source.channels, bool)
    length = WINDOW_SECONDS * source.rate
    samples, powers = lowered(source, window_from(frame - length // 2, length, source.frames))
    return is_present(*rumble_in(samples, powers), samples, powers)


def steady_power(rumble: Floats) -> Floats:
    """For each channel, the power that it has for three quarters of the time."""
    return np.asarray(np.quantile(_tiles(rumble).sum(axis=2), 0.25, axis=1))


def is_present(rumble: Floats, chances: Floats, sound: Floats, whole_power: Floats) -> Flags:
    """For each channel. `rumble` and `chances` are the separation's, for `sound`."""
    tiles = _tiles(rumble)
    floors = np.quantile(np.minimum(tiles, _tiles(sound)), FLOOR_QUANTILE, axis=1)
    floor_db = _db(ndimage.grey_opening(floors, (1, LINE_BINS)).sum(axis=1) / -np.log(1 - FLOOR_QUANTILE))
    partners = np.minimum(np.arange(len(sound)) ^ 1, len(sound) - 1)
    level_db, whole_db = _db(tiles.sum(axis=2).mean(axis=1)), _db(whole_power)
    is_loud = level_db > np.maximum(LEAST_DBFS, whole_db + LEAST_LEVEL_DB)
    is_broad = floor_db > np.maximum(whole_db + LEAST_FLOOR_DB, floor_db[partners] - MOST_IMBALANCE_DB)
    return np.asarray((chances > LEAST_CHANCE) & is_loud & is_broad)


def _tiles(audio: Floats) -> Floats:
    """Channels by frames by the bins that rumble may fill. A frame's sum is its power."""
    spectra = analyse(audio - audio.mean(axis=1, keepdims=True), SIZE, OVERLAP, 2)
    return np.asarray(power_of(spectra[..., HERTZ.searchsorted(LOWEST_HZ) : BINS]) * 2 / SIZE)


def _db(power: Floats) -> Floats:
    return np.asarray(10 * np.log10(power + 1e-30))
