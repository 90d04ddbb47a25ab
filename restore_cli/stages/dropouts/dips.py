"""Analogue dropouts: the tape lifts from the head, so the level dips, most in the treble, but the sound goes on.

A network judges each span from a grid of levels in and around it: bands by cells of time, where the cells scale with
the span's length. It also sees each band's noise floor, since a tape's own hiss dips in a dropout and not in a rest.
Everything here is for one channel. Positions are in hops of 2 ms, unless they are called frames.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from restore_cli.dsp.arrays import Floats, Ints, Singles
from restore_cli.dsp.elementary import arcsinh
from restore_cli.dsp.networks import perceptron
from restore_cli.dsp.stft import analyse, power_of

HOP_MS, OVERLAP = 2, 4
BIN_HZ = 1000 / (HOP_MS * OVERLAP)
# In bins. They end at 16 kHz, above which lossy coders make holes of their own.
BAND_EDGES = np.array([0, 3, 5, 7, 10, 14, 19, 25, 32, 40, 50, 62, 76, 92, 110, 128])
BAND_HZ = (BAND_EDGES[:-1] + BAND_EDGES[1:] - 1) / 2 * BIN_HZ
RANGE_DB = 85  # under the mean level; a band that is lower counts as empty
INNER_CELLS = 16  # across the span itself
# Edges of the cells outside the span, in half-lengths from its middle.
_OUTER = np.array([1.25, 1.5, 1.75, 2.0, 2.75, 4.0])
CELL_EDGES = np.concatenate([-_OUTER[::-1], np.linspace(-1, 1, INNER_CELLS + 1), _OUTER])  # the span is -1 to 1
INSIDE = slice(len(_OUTER), -len(_OUTER))
BEFORE, AFTER = slice(2, len(_OUTER)), slice(-len(_OUTER), -2)
FLOOR_QUANTILES = (0.08, 0.25, 0.6)  # of each band's level over time, which describe its noise floor

# In hops; each is about a quarter of the length of the dips that it finds: 16 to 270 ms.
SCALES = (2, 3, 4, 6, 8, 12, 17, 24, 34)
SPAN_SCALES = 3  # a candidate's span reaches this many scales to each side of its middle
FIRST_TREBLE_BAND = 3
LEAST_CONTRAST_DB = 2.5  # by which a candidate's treble must lie under that on its two sides


class Levels(NamedTuple):
    """Powers are relative to the mean."""

    powers: Floats  # hops by bands
    sums: Floats  # running totals of the powers, up to each hop
    floors_db: Floats  # bands by quantiles


def hop_frames(rate: int) -> int:
    return max(1, round(rate * HOP_MS / 1000))


def band_powers(spectra: np.ndarray) -> Floats:
    """Bands that the rate cannot hold are zero."""
    edges = BAND_EDGES[: BAND_EDGES.searchsorted(spectra.shape[1], "right")]
    powers = np.zeros((len(spectra), len(BAND_HZ)))
    powers[:, : len(edges) - 1] = np.add.reduceat(power_of(spectra[:, : edges[-1]]), edges[:-1], axis=1)
    return powers


def spectra_of(x: np.ndarray, rate: int) -> np.ndarray:
    return analyse(x.astype(np.float32), OVERLAP * hop_frames(rate), OVERLAP, 2)


def levels_of(powers: Floats) -> Levels:
    powers = powers / (powers.sum(axis=1).mean() + 1e-30) + 10 ** (-RANGE_DB / 10)
    sums = np.vstack([np.zeros(len(BAND_HZ)), powers.cumsum(axis=0)])
    step = min(8, len(powers))
    floors = np.quantile(np.diff(sums[::step], axis=0) / step, FLOOR_QUANTILES, axis=0)
    return Levels(powers, sums, _db(floors.T))


def candidates(levels: Levels) -> tuple[Ints, Ints]:
    """Starts and ends of the spans whose treble is lower than on both sides. They may overlap."""
    treble = _db(levels.powers[:, FIRST_TREBLE_BAND:]).mean(axis=1)
    contrasts = np.zeros((len(SCALES), len(treble)))
    for row, scale in zip(contrasts, SCALES):
        means, reach = ndimage.uniform_filter1d(treble, 2 * scale + 1), SPAN_SCALES * scale
        if len(means) > 4 * reach:
            before, after = means[reach : -3 * reach], means[3 * reach : -reach]
            sides = 0.75 * np.minimum(before, after) + 0.25 * np.maximum(before, after)
            row[2 * reach : -2 * reach] = sides - means[2 * reach : -2 * reach]
    widened = np.array([ndimage.maximum_filter1d(row, 2 * scale + 1) for row, scale in zip(contrasts, SCALES)])
    is_peak = (contrasts == ndimage.maximum_filter1d(widened, 3, axis=0)) & (contrasts > LEAST_CONTRAST_DB)
    rows, middles = np.nonzero(is_peak)
    reaches = SPAN_SCALES * np.take(SCALES, rows)
    return middles - reaches, middles + reaches


def cells_db(levels: Levels, starts: np.ndarray, ends: np.ndarray) -> Floats:
    """The mean level in each cell of each span, shaped (spans, bands, cells)."""
    edges = (starts + ends)[:, None] / 2 + np.outer((ends - starts) / 2, CELL_EDGES)
    first = np.clip(np.floor(edges[:, :-1] + 0.5).astype(int), 0, len(levels.powers) - 1)
    last = np.clip(np.floor(edges[:, 1:] + 0.5).astype(int) + 1, first + 1, len(levels.powers))
    return _db((levels.sums[last] - levels.sums[first]) / (last - first)[..., None]).transpose(0, 2, 1)


def pictures(levels: Levels, starts: np.ndarray, ends: np.ndarray) -> Singles:
    """The network's input features, shaped (spans, bands, features)."""
    cells = cells_db(levels, starts, ends)
    sides = (cells[..., BEFORE] + cells[..., AFTER]).mean(axis=2, keepdims=True) / 2
    lengths = np.log(np.clip(ends - starts, 8, 256) / 50)[:, None, None]
    parts = (
        arcsinh((cells - sides) / 6),
        arcsinh((levels.floors_db - sides) / 6),
        arcsinh((levels.floors_db[:, 1:2] - cells[..., INSIDE].min(axis=2, keepdims=True)) / 3),
        sides / 25 + 1.5,
        (sides - sides.max(axis=1, keepdims=True)) / 20 + 1,
        np.broadcast_to(lengths, sides.shape),
        np.broadcast_to(np.log(BAND_HZ / 2500)[:, None], sides.shape),
    )
    return np.concatenate(parts, axis=2, dtype=np.float32)


def read_bands(band_network: str, network: str, rows: Singles) -> Singles:
    """For each span's picture: the first network reads each band, and the second reads what it made of them all."""
    bands = np.maximum(perceptron(band_network, rows.reshape(-1, rows.shape[2])), 0)
    return perceptron(network, bands.reshape(len(rows), len(BAND_HZ) * bands.shape[1]))


def log_odds_of(levels: Levels, starts: np.ndarray, ends: np.ndarray) -> Singles:
    """That each span is a dropout."""
    return read_bands("dip_bands", "dips", pictures(levels, starts, ends))[:, 0]


def _db(powers: Floats) -> Floats:
    return np.asarray(10 * np.log10(np.maximum(powers, 10 ** (-RANGE_DB / 10))))
