"""The solver for a lone gap, whose matrix D is Toeplitz."""

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.jit import part
from restore_cli.dsp.vectors import add_scaled, dot


@part
def solve_toeplitz(column: Floats, side: Floats, normals: Floats, variances: Floats) -> None:
    """Levinson's recursion, in place.

    `side` becomes the solution, `normals` a draw from N(0, inverse of D), and `variances` the diagonal of that
    inverse. The last two may be empty, and are then skipped.
    """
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
        if len(variances):  # the diagonal of a Toeplitz inverse, by the Gohberg-Semencul formula
            total += forward[i] ** 2 - (backward[i - 1] ** 2 if i else 0.0)
            variances[i] = total / error
