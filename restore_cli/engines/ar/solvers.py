"""Solvers for the two shapes that the gap matrix D takes: Toeplitz, and a band of varying width.

Both work in place: `side` becomes the solution, `normals` a draw from N(0, inverse of D), and
`variances` the diagonal of that inverse. The last two may be empty, and are then skipped.

A band matrix is stored by rows, lower half only: row i holds columns first[i]..i, and starts at
values[offsets[i]]. `first` never decreases.
"""

import numpy as np

from restore_cli.dsp.arrays import Floats, Ints
from restore_cli.dsp.jit import kernel
from restore_cli.dsp.vectors import add_scaled, dot

PANEL = 4


@kernel
def solve_toeplitz(column: Floats, side: Floats, normals: Floats, variances: Floats) -> None:
    """Levinson's recursion."""
    size = len(side)
    # The predictor is kept in both directions, so that every loop runs forwards.
    forward, backward, solution, draw = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size)
    forward[0] = backward[size - 1] = 1
    error = column[0]
    for n in range(size):
        mirrored = backward[size - 1 - n :]
        if n:
            reflection = -dot(column[1 : n + 1], mirrored[1:]) / error
            for i in range(n + 1):
                forward[i], mirrored[i] = forward[i] + reflection * mirrored[i], mirrored[i] + reflection * forward[i]
            error *= 1 - reflection * reflection
        add_scaled(solution, dot(mirrored, side) / error, mirrored)
        if len(normals):
            add_scaled(draw, normals[n] / np.sqrt(error), mirrored)
    total = 0.0
    for i in range(size):
        side[i] = solution[i]
        if len(normals):
            normals[i] = draw[i]
        if len(variances):  # Gohberg and Semencul
            total += forward[i] ** 2 - (backward[i - 1] ** 2 if i else 0.0)
            variances[i] = total / error


@kernel
def solve_band(values: Floats, offsets: Ints, first: Ints, side: Floats, normals: Floats, variances: Floats) -> None:
    """Cholesky's method. `values` is overwritten by the factor, with its diagonal inverted.

    Columns are taken four at a time, so that each pass over the rows below does four updates.
    Unsigned indices spare the test for negative ones, which dominates loops this short.
    """
    size, last = len(first), 0
    panel = np.empty((PANEL, size + PANEL))
    for j in range(0, size, PANEL):
        while last < size and first[last] < j + PANEL:
            last += 1
        height, width = np.uint64(last - j), min(PANEL, size - j)
        for i in range(j, last):
            at = offsets[i + 1] - 1 - i + j
            for c in range(PANEL):
                panel[c, np.uint64(i - j)] = values[np.uint64(at + c)] if first[i] <= j + c <= i else 0.0
        for c in range(width):
            floor = 1e-15 * abs(panel[c, c])  # against rounding, where D is nearly singular
            for earlier in range(c):
                weight = panel[earlier, c]
                for q in range(np.uint64(c), height):
                    panel[c, q] -= weight * panel[earlier, q]
            scale = 1 / np.sqrt(max(panel[c, c], floor))
            solved = side[j + c] = side[j + c] * scale
            for q in range(np.uint64(c + 1), height):
                panel[c, q] *= scale
                side[np.uint64(j) + q] -= solved * panel[c, q]
            panel[c, c] = scale
        for i in range(j, last):
            at, k = offsets[i + 1] - 1 - i + j, np.uint64(i - j)
            for c in range(max(0, first[i] - j), min(PANEL, i - j + 1)):
                values[np.uint64(at + c)] = panel[c, k]
            a0, a1, a2, a3 = panel[0, k], panel[1, k], panel[2, k], panel[3, k]
            for q in range(np.uint64(PANEL), k + np.uint64(1)):
                values[np.uint64(at) + q] -= a0 * panel[0, q] + a1 * panel[1, q] + a2 * panel[2, q] + a3 * panel[3, q]
    _substitute_back(values, offsets, first, side)
    _substitute_back(values, offsets, first, normals)
    if len(variances):
        _invert_diagonal(values, offsets, first, variances)


@kernel
def _substitute_back(factor: Floats, offsets: Ints, first: Ints, side: Floats) -> None:
    for i in range(len(side) - 1, -1, -1):
        side[i] *= factor[offsets[i + 1] - 1]
        solved, row, left = side[i], np.uint64(offsets[i]), np.uint64(first[i])
        for k in range(np.uint64(i - first[i])):
            side[left + k] -= solved * factor[row + k]


@kernel
def _invert_diagonal(factor: Floats, offsets: Ints, first: Ints, diagonal: Floats) -> None:
    """Takahashi's recursion, which needs the inverse only inside the band."""
    size = len(first)
    inverse = np.zeros(len(factor))
    column, product = np.empty(size), np.empty(size)
    last = size - 1
    for j in range(size - 1, -1, -1):
        while first[last] > j:
            last -= 1
        scale = factor[offsets[j + 1] - 1]
        for k in range(last - j):
            column[k], product[k] = factor[offsets[j + k + 2] - k - 2] * scale, 0.0
        for k in range(last - j):
            row = inverse[offsets[j + k + 2] - k - 1 : offsets[j + k + 2]]
            product[k] = dot(row, column)
            add_scaled(product, column[k], row[:-1])
        for k in range(last - j):
            inverse[offsets[j + k + 2] - k - 2] = -product[k]
        diagonal[j] = inverse[offsets[j + 1] - 1] = scale * scale + dot(column[: last - j], product)
