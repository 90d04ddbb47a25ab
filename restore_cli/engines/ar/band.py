"""The gap matrix D as a band of varying width, and Cholesky's method for it.

Only the lower half is stored. Rows go eight at a time, as a strip of square tiles from the first that any of them
reaches to the one on the diagonal. Each column of a strip is one SIMD vector.
The last strip is padded with an identity.
"""

from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Floats, Ints
from restore_cli.dsp.jit import kernel, part
from restore_cli.dsp.simd import element, filled, inner, load, plus_scaled, store
from restore_cli.dsp.vectors import TILE, add_scaled, add_to, aligned_zeros, dot, tile_product


class BandMatrix(NamedTuple):
    values: Floats
    first: Ints  # each strip's first column, which never decreases
    origins: Ints  # where each strip's column 0 would be in `values`


@part
def _index_of(origins: Ints, row: int, column: int) -> int:
    return int(element(origins, row // TILE)) + TILE * column + row % TILE


@kernel
def band_matrix(where: Ints, lags: Floats, corner: Floats, precision: Floats, weight: float) -> BandMatrix:
    """D[i, j] = lags[where[i] - where[j]], minus `corner` in the last rows and columns, plus `weight` * `precision`.

    `precision` is a symmetric band matrix whose entry [i, i - k] is precision[i, k].
    """
    size, order, strips = len(where), len(lags) - 1, -(-len(where) // TILE)
    first, origins, column, used = np.empty(strips, np.int64), np.empty(strips, np.int64), 0, 0
    for strip in range(strips):
        while where[TILE * strip] - where[column] > order:
            column += 1
        first[strip] = column - column % TILE
        origins[strip] = used - TILE * first[strip]
        used += TILE * (TILE * (strip + 1) - first[strip])
    values, padded = aligned_zeros(used + TILE), np.zeros(order + 1 + 2 * TILE)
    for k in range(order + 1):
        padded[TILE + k] = lags[k]
    runs = np.empty(TILE, np.int64)
    for strip in range(strips):
        top, bottom, count = TILE * strip, min(TILE * (strip + 1), size), 0
        for row in range(top, bottom):
            if row == top or where[row] != where[row - 1] + 1:
                runs[count], count = row, count + 1
        # Consecutive samples have consecutive lags, so each run of them is copied as one vector. A copy may overshoot
        # its run, and is then overwritten by the next.
        for j in range(first[strip], bottom):
            for run in range(count):
                row = element(runs, run)
                lag = min(max(element(where, row) - element(where, j), -TILE), order + 1)
                store(values, element(origins, strip) + TILE * j + row - top, load(padded, TILE + lag))
    late = size - len(corner)
    for row in range(size):
        left = first[row // TILE]
        for j in range(max(late, left), row + 1):
            values[_index_of(origins, row, j)] -= corner[row - late, j - late]
        for band in range(min(row + 1 - left, precision.shape[1])):
            values[_index_of(origins, row, row - band)] += weight * precision[row, band]
    for row in range(size, TILE * strips):
        for j in range(first[-1], row + 1):
            values[_index_of(origins, row, j)] = row == j
    return BandMatrix(values, first, origins)


@kernel
def solve_band(matrix: BandMatrix, side: Floats, normals: Floats) -> None:
    """In place: `side` becomes the solution, and `normals`, unless empty, a draw from N(0, inverse of D).

    The matrix is overwritten by its Cholesky factor, whose diagonal is stored as reciprocals.
    """
    (values, first, origins), solved = matrix, aligned_zeros(TILE * len(matrix.first))
    for i in range(len(side)):
        solved[i] = side[i]
    floors = np.empty(TILE)
    for strip in range(len(first)):
        top, left, own, known = TILE * strip, first[strip], origins[strip], filled(values, 0)
        for c in range(TILE):  # the least pivots allowed: rounding can make them negative if D is nearly singular
            floors[c] = 1e-15 * abs(element(values, own + TILE * (top + c) + c))
        for j in range(left, top + 1, TILE):
            other, tile = origins[j // TILE], own + TILE * j
            sums = tile_product(values, own + TILE * left, values, other + TILE * left, TILE, 1, j - left)
            for c in range(TILE):
                add_to(values, tile + TILE * c, -1.0, sums[c])
            if j == top:
                break
            for c in range(TILE):
                column = load(values, tile + TILE * c)
                for earlier in range(c):
                    weight = element(values, other + TILE * (j + earlier) + c)
                    column = plus_scaled(column, -weight, load(values, tile + TILE * earlier))
                column = plus_scaled(filled(values, 0), element(values, other + TILE * (j + c) + c), column)
                store(values, tile + TILE * c, column)
                known = plus_scaled(known, element(solved, j + c), column)
        add_to(solved, top, -1.0, known)
        tile = own + TILE * top
        for c in range(TILE):
            at = tile + TILE * c
            scale, rest = 1 / np.sqrt(max(element(values, at + c), floors[c])), element(solved, top + c)
            column = plus_scaled(filled(values, 0), scale, load(values, at))
            for later in range(c + 1, TILE):
                weight = scale * element(values, at + later)
                add_to(values, tile + TILE * later, -weight, column)
                solved[np.uint64(top + later)] -= weight * scale * rest
            store(values, at, column)
            values[np.uint64(at + c)], solved[np.uint64(top + c)] = scale, scale * rest
    _substitute_back(matrix, solved, side)
    if len(normals):
        for i in range(len(solved)):
            solved[i] = normals[i] if i < len(normals) else 0.0
        _substitute_back(matrix, solved, normals)


@part
def _substitute_back(factor: BandMatrix, side: Floats, out: Floats) -> None:
    values, first, origins = factor
    for strip in range(len(first) - 1, -1, -1):
        top, own = TILE * strip, origins[strip]
        for c in range(TILE - 1, -1, -1):
            at, total = own + TILE * (top + c), element(side, top + c)
            for later in range(TILE - 1, c, -1):
                total -= element(values, at + later) * element(side, top + later)
            side[np.uint64(top + c)] = total * element(values, at + c)
        solved = load(side, top)
        for j in range(first[strip], top):
            side[np.uint64(j)] -= inner(load(values, own + TILE * j), solved)
    for i in range(len(out)):
        out[i] = side[i]


@part
def invert_diagonal(factor: BandMatrix, diagonal: Floats) -> None:
    """The diagonal of the inverse of D, by Takahashi's recursion, which needs the inverse only inside the band."""
    (values, first, origins), size = factor, len(diagonal)
    ends = np.zeros(size, np.int64)  # of the inverse's rows, which are stored one after another
    for i in range(size):
        ends[i] = ends[i - 1] + i + 1 - first[i // TILE]
    inverse, column, product, last = np.zeros(ends[-1]), np.empty(size), np.empty(size), size - 1
    for j in range(size - 1, -1, -1):
        while first[last // TILE] > j:
            last -= 1
        scale = values[_index_of(origins, j, j)]
        for k in range(last - j):
            column[k], product[k] = values[_index_of(origins, j + k + 1, j)] * scale, 0.0
        for k in range(last - j):
            row = inverse[ends[j + k + 1] - k - 1 : ends[j + k + 1]]
            product[k] = dot(row, column)
            add_scaled(product, column[k], row[:-1])
        for k in range(last - j):
            inverse[ends[j + k + 1] - k - 2] = -product[k]
        diagonal[j] = inverse[ends[j] - 1] = scale * scale + dot(column[: last - j], product)
