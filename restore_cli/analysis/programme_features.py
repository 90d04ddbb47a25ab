"""What the networks that find the programme are shown. None of it depends on the recording's gain.

Music and speech differ from noise in two ways: they have partials that last a while and then move, and their level
changes in many bands at once. Hum and machines have partials that never move.
"""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from restore_cli.analysis.overview import BANDS, FINE_TOP_HZ, SLICES_A_STEP, Block
from restore_cli.dsp.arrays import Flags, Floats, Ints, Singles

DEPTH_DB = 70  # anything further under a block's loudest band or bin counts as nothing
OCTAVE_EDGES_HZ = np.array([25, 130, 260, 520, 1040, 1600, FINE_TOP_HZ])
SURROUNDING_BINS = 25  # a partial's height is measured against the mean of these
CHANCE_HEIGHT_DB = 6  # one bin of noise in ten stands this high
STEP_LAGS = ((1, 1), (2, 3), (4, 7), (8, 15))  # between spectra that are compared
BEAT_LAGS = np.array([2, 3, 5, 7, 10, 14, 19, 26, 35, 46, 64])  # in slices: edges of ranges from 0.1 to 3 s
MAINS_HZ = np.outer([50, 60], np.linspace(0.985, 1.015, 25)).ravel()
MAINS_TEETH = 12
WIDE_BANDS = 8
NEARBY_STEPS = (8, 64)  # how far the programme before and after a step is looked for


class Features(NamedTuple):
    """Of one block."""

    slices: Singles  # slices by features
    steps: Singles  # steps by features
    wide_levels_db: Singles  # steps by WIDE_BANDS, for the context
    is_silent: Flags  # for each step


def features_of(block: Block, fine_hz: float) -> Features:
    levels = np.maximum(block.levels_db, block.levels_db.max() - DEPTH_DB)
    total = _sum_db(levels)
    floors = np.sort(levels, axis=0)[len(levels) // 5]
    rises = np.arcsinh(np.column_stack([levels - floors, total - _sum_db(floors)]) / 5)
    crests = np.clip(block.swings_db - total, 0, 40) / 10 - 1
    by_step = levels.reshape(-1, SLICES_A_STEP, BANDS).mean(axis=1)
    fine = np.maximum(block.fine_db, block.fine_db.max() - DEPTH_DB)
    heights = fine - _running_mean(fine, SURROUNDING_BINS)
    whole = np.concatenate([_beats(levels), _steady_lines(fine, heights, fine_hz), [len(fine) ** -0.5]])
    shape = (by_step - _sum_db(by_step)[:, None]) / 25 + 1
    steps = np.column_stack([shape, _partials(fine, heights, fine_hz), np.tile(whole, (len(fine), 1))])
    return Features(
        np.column_stack([rises, crests]).astype(np.float32),
        steps.astype(np.float32),
        _sum_db(block.levels_db.reshape(len(fine), SLICES_A_STEP, WIDE_BANDS, -1)).mean(axis=1),
        block.is_silent.reshape(len(fine), -1).mean(axis=1) >= 0.5,
    )


def _sum_db(levels_db: Singles) -> Singles:
    """Along the last axis."""
    return np.asarray(10 * np.log10(np.exp(levels_db * np.float32(np.log(10) / 10)).sum(axis=-1)))


def _running_mean(rows: Singles, width: int) -> Singles:
    reach = width // 2
    sums = np.cumsum(np.hstack([rows[:, reach + 1 : 0 : -1], rows, rows[:, : -reach - 1 : -1]]), axis=1, dtype=float)
    return np.asarray((sums[:, width:] - sums[:, :-width]) / width, np.float32)


def _partials(fine: Singles, heights: Singles, fine_hz: float) -> Singles:
    """For each step and octave: how high its partials stand, and how like they are to those of other steps."""
    steps, apart = len(fine), np.abs(np.arange(len(fine))[:, None] - np.arange(len(fine)))
    is_compared = np.array([(apart >= least) & (apart <= most) for least, most in STEP_LAGS])
    shares = (is_compared / np.maximum(is_compared.sum(axis=2, keepdims=True), 1)).astype(np.float32)
    peaks, passing = (
        np.maximum(heights, 0),
        np.maximum(heights - np.maximum(np.sort(heights, axis=0)[steps // 4], 0), 0),
    )
    found = np.zeros((len(OCTAVE_EDGES_HZ) - 1, 5 + 2 * len(STEP_LAGS), steps), np.float32)
    for rows, (low, high) in zip(found, pairwise((OCTAVE_EDGES_HZ / fine_hz).astype(int))):
        if low >= fine.shape[1]:
            break
        rows[0] = (fine[:, low:high].max(axis=1) - fine.max()) / 30 + 1
        for index, each in enumerate((peaks[:, low:high], passing[:, low:high])):
            rows[1 + 2 * index] = each.max(axis=1) / 10 - 1
            rows[2 + 2 * index] = np.sqrt(np.maximum(each - CHANCE_HEIGHT_DB, 0).mean(axis=1))
            centred = each - each.mean(axis=1, keepdims=True)
            centred /= np.sqrt((centred**2 + 0.1).sum(axis=1, keepdims=True))
            rows[5 + index :: 2] = np.arcsinh(4 * (shares * (centred @ centred.T)).sum(axis=2))
    return found.reshape(-1, steps).T


def _beats(levels: Singles) -> Floats:
    """How closely the onsets in the lower and upper bands repeat, at best, in each range of periods."""
    onsets = np.maximum(np.diff(levels, axis=0), 0).reshape(-1, 2, BANDS // 2).mean(axis=2).T
    spectra = np.fft.rfft(onsets - onsets.mean(axis=1, keepdims=True), 256)
    likeness = np.fft.irfft(np.abs(spectra) ** 2)[:, : BEAT_LAGS[-1]]
    return np.ravel(3 * np.maximum.reduceat(likeness, BEAT_LAGS[:-1], axis=1) / (likeness[:, :1] + 1))


def _steady_lines(fine: Singles, heights: Singles, fine_hz: float) -> Floats:
    """Whether the lines that last through the block are those of the mains, and what stands beside them."""
    levels, heights = fine.mean(axis=0), heights.mean(axis=0)
    teeth = _mains_bins(fine_hz, len(levels))
    first = heights[teeth[:, :MAINS_TEETH]]
    best = first.clip(0, 30).sum(axis=1).argmax()
    is_beside = np.ones(len(levels) + 3, bool)
    is_beside[teeth[best, :, None] + np.arange(-2, 3)] = False
    found = [first[best, 0::2].mean() / 10, first[best, 1::2].mean() / 10, np.median(first[best]) / 10]
    for is_allowed in (True, is_beside[: len(levels)]):
        line = np.where(is_allowed, levels + heights.clip(0, 15), -np.inf)[4:-1].argmax() + 4
        before, top, after = levels[line - 1 : line + 2]
        hertz = fine_hz * (line + np.clip((after - before) / max(4 * top - 2 * (before + after), 1e-3), -0.5, 0.5))
        mistuning = np.abs(hertz / np.array([50, 60, 100, 120, 150, 180]) - 1).min()
        share_db = top - _sum_db(levels)
        found += [np.log2(hertz / 300) / 2, heights[line] / 15, share_db / 15 + 1, np.exp(-((mistuning / 0.02) ** 2))]
    return np.array(found)


@cache
def _mains_bins(fine_hz: float, bins: int) -> Ints:
    """Frequencies of the mains by harmonics. Those beyond the last bin lie in it."""
    harmonics = np.arange(1, FINE_TOP_HZ // 50 + 1)
    return np.asarray(np.minimum(np.rint(np.outer(MAINS_HZ, harmonics) / fine_hz), bins - 1), np.int64)


def context_of(wide_levels_db: Singles, is_silent: Flags, heard: Singles) -> Singles:
    """Steps by features that set each step against the whole file. `heard` is its own probability of programme.

    Blank tape is the floor that lies under the rest, continued. Applause is far above that floor, and near the
    programme both in level and in time.
    """
    total = _sum_db(wide_levels_db)
    is_sound = ~is_silent if not is_silent.all() else is_silent
    is_heard = is_sound & (heard >= min(0.5, heard[is_sound].max()))
    loud_db = np.quantile(total[is_heard], 0.8)
    levels = np.maximum(wide_levels_db, loud_db - DEPTH_DB - 10)
    rises = [levels - np.quantile(levels[among], 0.03, axis=0) for among in (is_sound, is_heard)]
    nearby = []
    for reach in NEARBY_STEPS:
        sums = np.convolve(heard, np.exp(-3 * np.arange(reach) / reach) * 3 / reach)
        later = np.convolve(heard[::-1], np.exp(-3 * np.arange(reach) / reach) * 3 / reach)
        nearby += [np.sqrt(sums[: len(heard)]), np.sqrt(later[: len(heard)][::-1])]
    under_loud = np.maximum(total - loud_db, -DEPTH_DB) / 20
    return np.column_stack([np.arcsinh(np.hstack(rises) / 4) / 2, under_loud, is_silent, *nearby]).astype(np.float32)
