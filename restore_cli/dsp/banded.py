"""Products with a matrix of bands by bins in which each band covers only a few neighbouring bins, as in a filter bank.

A dense product would spend nearly all its time on zeros.
"""

from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Ints, Singles
from restore_cli.dsp.jit import kernel, part
from restore_cli.dsp.simd import SINGLES, element, filled, inner, load, plus_product, plus_scaled, store


class Banded(NamedTuple):
    """The matrix, cut along the bins into pieces of one SIMD vector each. Pieces of zeros are left out.

    A column is the pieces of all the bands at one place. Each is stored twice, so that either sum reads in order.
    """

    weights: Singles  # two by pieces by lanes: in the order of the bands, and of the columns
    places: Ints  # two by pieces: each one's first bin, in the first order; and its band, in the second
    firsts: Ints  # the first piece of each band, then of each column, and then the number of pieces in both orders
    bands: int
    bins: int

    @classmethod
    def of(cls, matrix: Singles) -> "Banded":
        pieces = np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % SINGLES))).reshape(len(matrix), -1, SINGLES)
        bands, columns = np.nonzero(pieces.any(axis=2))
        order, own = np.argsort(columns, kind="stable"), pieces[bands, columns]
        groups = np.append(bands, len(matrix) + columns[order])
        firsts = groups.searchsorted(np.arange(len(matrix) + pieces.shape[1] + 1))
        return cls(np.array([own, own[order]]), np.array([columns * SINGLES, bands[order]]), firsts, *matrix.shape)

    def to_bins(self, values: np.ndarray) -> Singles:
        """values @ matrix, for bands on the last axis."""
        rows = np.ascontiguousarray(values, np.float32).reshape(-1, values.shape[-1])
        return _to_bins(rows, self).reshape(*values.shape[:-1], -1)

    def to_bands(self, values: np.ndarray) -> Singles:
        """values @ matrix.T, for bins on the last axis."""
        rows = np.ascontiguousarray(values, np.float32).reshape(-1, self.bins)
        return _to_bands(rows, self).reshape(*values.shape[:-1], -1)


@part
def padded_row(matrix: Banded) -> Singles:
    """Zeros for each bin, and up to a whole vector."""
    return np.zeros(matrix.bins + -matrix.bins % SINGLES, np.float32)


@part
def spread_row(bands: Singles, matrix: Banded, row: Singles) -> None:
    """One row of `to_bins`, written to a `padded_row`."""
    weights, places, firsts, offset, _ = matrix
    for column in range(len(row) // SINGLES):
        total = filled(row, 0)
        for piece in range(element(firsts, offset + column), element(firsts, offset + column + 1)):
            total = plus_scaled(total, element(bands, element(places, piece)), load(weights, piece * SINGLES))
        store(row, column * SINGLES, total)


@kernel
def _to_bins(rows: Singles, matrix: Banded) -> Singles:
    out, row = np.empty((len(rows), matrix.bins), np.float32), padded_row(matrix)
    for index in range(len(rows)):
        spread_row(rows[index], matrix, row)
        for k in range(matrix.bins):
            out[index, k] = row[k]
    return out


@kernel
def _to_bands(rows: Singles, matrix: Banded) -> Singles:
    weights, places, firsts, bands, bins = matrix
    out, row, ones = np.empty((len(rows), bands), np.float32), padded_row(matrix), filled(rows, 1)
    for index in range(len(rows)):
        for k in range(bins):
            row[k] = rows[index, k]
        for band in range(bands):
            total = filled(rows, 0)
            for piece in range(element(firsts, band), element(firsts, band + 1)):
                total = plus_product(total, load(weights, piece * SINGLES), load(row, element(places, piece)))
            out[index, band] = inner(total, ones)
    return out
