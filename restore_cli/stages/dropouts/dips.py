"""Analogue dropouts: the tape lifts from the head, so the level dips, most in the treble, but the sound goes on.

A network judges each span from a grid of levels in and around it: bands by cells of time, where the cells scale with
the span's length. It also sees each band's noise floor, since a tape's own hiss dips in a dropout and not in a rest.
Everything here is for one channel. Positions are in hops of 2 ms, unless they are called frames.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from restore_cli.dsp.arrays import Floats, Ints, Singles
from restore_cli.dsp.networks import perceptron
from restore_cli.dsp.stft import analyse, power_of, synthesise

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
MOST_GAIN_DB = 40  # the most that a repair raises any band
LEEWAY_DB = 3  # how far a band may be raised above the louder side of the dip, since levels fluctuate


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
        np.arcsinh((cells - sides) / 6),
        np.arcsinh((levels.floors_db - sides) / 6),
        np.arcsinh((levels.floors_db[:, 1:2] - cells[..., INSIDE].min(axis=2, keepdims=True)) / 3),
        sides / 25 + 1.5,
        (sides - sides.max(axis=1, keepdims=True)) / 20 + 1,
        np.broadcast_to(lengths, sides.shape),
        np.broadcast_to(np.log(BAND_HZ / 2500)[:, None], sides.shape),
    )
    return np.concatenate(parts, axis=2, dtype=np.float32)


def loss_shapes(hertz: Floats) -> Floats:
    """Three curves over frequency, of which a dropout's loss in dB is a weighted sum.

    The last is spacing loss, which is proportional to frequency (Wallace's law). Shedding oxide gives the others.
    """
    return np.asarray((np.minimum(hertz, BAND_HZ[-1]) / 4000) ** np.array([[0], [0.5], [1]]))


def judge(levels: Levels, starts: np.ndarray, ends: np.ndarray) -> tuple[Singles, Singles]:
    """For each span, the log odds of a dropout, and its loss if it is one: dB of each shape in each inner cell."""
    rows = pictures(levels, starts, ends)
    bands = np.maximum(perceptron("dip_bands", rows.reshape(-1, rows.shape[2])), 0)
    outputs = perceptron("dips", bands.reshape(len(rows), len(BAND_HZ) * bands.shape[1]))
    return outputs[:, 0], 3 * np.logaddexp(0, outputs[:, 1:]).reshape(len(rows), INNER_CELLS, 3)


def lost_sound(x: Floats, rate: int, levels: Levels, start: int, end: int) -> Floats:
    """What the dip between these frames took away. `levels` are those of `x`."""
    hop = hop_frames(rate)
    span = np.array([start / hop]), np.array([end / hop])
    first, last = max(0, start // hop - 2 * OVERLAP), end // hop + 2 * OVERLAP
    part = x[first * hop : last * hop]
    spectra = spectra_of(part, rate)
    hertz = np.arange(spectra.shape[1]) * rate / (OVERLAP * hop)
    places = (np.arange(first, first + len(spectra)) * hop - start) / (end - start)
    knots = np.concatenate([[0], (np.arange(INNER_CELLS) + 0.5) / INNER_CELLS, [1]])

    def at_hops(cells: np.ndarray) -> Floats:
        return np.array([np.interp(places, knots, row) for row in np.pad(cells, ((0, 0), (1, 1)))]).T

    loss_db = at_hops(judge(levels, *span)[1][0].T) @ loss_shapes(hertz)
    # Noise that was added after the tape did not dip. To avoid boosting it, limit each band to the level around.
    cells = cells_db(levels, *span)[0]
    louder = np.maximum(cells[:, BEFORE].max(axis=1), cells[:, AFTER].max(axis=1))[:, None]
    headroom = np.clip(louder - cells[:, INSIDE] + LEEWAY_DB * (louder > LEEWAY_DB - RANGE_DB), 0, MOST_GAIN_DB)
    headroom_db = np.array([np.interp(hertz, [*BAND_HZ, 24_000], [*row, 0]) for row in at_hops(headroom)])
    gains = 10 ** (np.minimum(loss_db, headroom_db) / 20)
    lost = synthesise(spectra * (gains - 1), len(part), OVERLAP, 2)[start - first * hop : end - first * hop]
    inwards = np.minimum(np.arange(len(lost)), np.arange(len(lost))[::-1])
    return np.asarray(lost * np.minimum(1, inwards / hop))


def _db(powers: Floats) -> Floats:
    return np.asarray(10 * np.log10(np.maximum(powers, 10 ** (-RANGE_DB / 10))))
