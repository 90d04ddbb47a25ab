"""All of a window's damaged samples at once, given time-frequency variances.

A Gibbs sampler that redraws them one by one mixes too slowly when the noise is small.
With variances V, the joint mean minimises the sum of |X|^2 / V over the short-time transform X.
Conjugate gradients find it. The AR gap step is the preconditioner: its matrix describes the same spectrum,
averaged over time.
"""

from collections.abc import Callable

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.stft import analyse, synthesise
from restore_cli.engines.ar.problem import Problem

OVERLAP = 4
STEPS = 8  # of conjugate gradients
FLOOR = 1e-9  # of the mean variance


def spectra_of(x: np.ndarray, size: int) -> np.ndarray:
    return analyse(x, size, OVERLAP, 2)


def solve_jointly(problem: Problem, variances_of: Callable[[Floats, int], Floats], size: int) -> None:
    """Move the problem's estimate towards the joint mean. `variances_of` gives V for a signal and a frame size."""
    where = problem.solved_positions
    # Frames that reach past an end would see a jump to zero there, so the ends are continued by the model.
    model = problem.fit()
    first, last = where[0] - size - size // OVERLAP, where[-1] + 1 + size + size // OVERLAP
    x, local = problem.continued(model, first, last), where - first
    variances = variances_of(x, size)
    variances[1:-1] = 0.5 * variances[1:-1] + 0.25 * (variances[:-2] + variances[2:])
    inverse = 1 / (variances + FLOOR * variances.mean() + 1e-30)

    def gradient(signal: Floats) -> Floats:
        return np.asarray(synthesise(spectra_of(signal, size) * inverse, len(signal), OVERLAP, 2)[local])

    estimate, probe = x[local], np.zeros_like(x)
    residual = problem.precision_times(problem.observed - estimate) - gradient(x)
    direction, previous = np.zeros_like(estimate), np.inf
    for _ in range(STEPS):
        guess = problem.inverse_times(model, residual)
        progress = float(residual @ guess)
        if not progress > 1e-20:
            break
        direction, previous = guess + progress / previous * direction, progress
        probe[local] = direction
        response = gradient(probe) + problem.precision_times(direction)
        length = progress / float(direction @ response)
        estimate += length * direction
        residual -= length * response
    # Close to an end, frames hold mostly the model's own continuation, and can add nothing to it.
    support = np.minimum(np.minimum(where, len(problem.x) - 1 - where) / (size / 4), 1) ** 2
    problem.accept(x[local] + support * (estimate - x[local]))
