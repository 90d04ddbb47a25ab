"""A recording's level through time in a few wide bands, on which its pauses and its two ends are found."""

from typing import NamedTuple

import numpy as np

from restore_cli.analysis.overview import SLICES_A_STEP, Overview
from restore_cli.analysis.programme import Programme
from restore_cli.dsp.arrays import Singles

SLICES_A_TICK = 4  # about 0.19 s
# Each joins three of the overview's. They end at 5.6 kHz, since above that a worn disc has more crackle than music.
BANDS = 6
DEPTH_DB = 70  # anything further under the loud level counts as silence


class Contour(NamedTuple):
    levels_db: Singles  # ticks by bands, where the programme's loud passages have a total of 0 dB
    probabilities: Singles  # that each tick is programme
    tick_frames: int
    rate: int

    def ticks(self, seconds: float) -> int:
        return max(1, round(seconds * self.rate / self.tick_frames))

    def seconds(self, ticks: float) -> float:
        return ticks * self.tick_frames / self.rate


def contour_of(overview: Overview, programme: Programme) -> Contour:
    """Each tick has the median of its slices, which a click does not move."""
    tick_frames = SLICES_A_TICK * overview.slice_frames
    probabilities = np.repeat(programme.step_probabilities, SLICES_A_STEP // SLICES_A_TICK)
    if not len(probabilities):
        return Contour(np.empty((0, BANDS), np.float32), probabilities, tick_frames, overview.rate)
    parts = (block.levels_db[:, : 3 * BANDS].reshape(-1, SLICES_A_TICK, BANDS, 3) for block in overview.blocks())
    levels = np.concatenate([np.median(total_db(part), axis=1) for part in parts])
    loud_db = np.quantile(total_db(levels)[probabilities >= min(0.5, probabilities.max())], 0.8)
    return Contour(
        np.maximum(levels - loud_db, -DEPTH_DB).astype(np.float32), probabilities, tick_frames, overview.rate
    )


def total_db(levels_db: Singles) -> Singles:
    """Along the last axis."""
    return np.asarray(10 * np.log10((10 ** (levels_db / 10)).sum(axis=-1)))


def rises_db(levels_db: Singles, floor_db: Singles) -> Singles:
    """For each tick, how far it stands above a floor: the mean of its two highest bands, since one may flicker."""
    return np.asarray(np.sort(levels_db - floor_db, axis=1)[:, -2:].mean(axis=1))


def ticks_under(rises: Singles, limit_db: float) -> int:
    """How many come before the level passes the limit for good. A single tick above it is a thump."""
    is_over = np.append(rises > limit_db, [True, True])
    return int(np.argmax(is_over[:-1] & is_over[1:]))
