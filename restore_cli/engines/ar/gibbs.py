"""The Gibbs sampler (14): draw the taps (29), the excitation level (35) and the gaps (23) in turn.

Equation numbers are those of Medentzidou and Kotropoulos; see `restore_cli.engines.ar`.
"""

import numpy as np

from restore_cli.engines.ar.problem import Conditional, Problem
from restore_cli.engines.interface import Fill, Window

DRAWS_PER_PASS = 24
BURN_IN_PER_PASS = 4  # short, because the chain starts at the maximum-likelihood fill
VARIANCE_EVERY = 6  # sweeps between updates of the conditional variance, which is costly and barely changes


def fill(window: Window) -> Fill:
    """The posterior mean and spread, from the conditional means and variances rather than the draws."""
    burn_in = window.burn_in
    if burn_in is None:
        burn_in = window.iterations // 5 if window.iterations else BURN_IN_PER_PASS * window.passes
    kept = window.iterations - burn_in if window.iterations else DRAWS_PER_PASS * window.passes
    problem, generator = Problem(window, steps=1), window.generator()
    variance = problem.excitation_variance(problem.fit())
    mean, squares, within = np.zeros((3, problem.unknowns))
    for count in range(1 - burn_in, kept + 1):
        with_variance = count > 0 and (count - 1) % VARIANCE_EVERY == 0
        density, variance = step(problem, variance, generator, with_variance)
        if count > 0:
            change = density.mean - mean
            mean += change / count
            squares += change * (density.mean - mean)
        if with_variance:
            within += density.variance
    problem.accept(mean)
    return problem.result(np.sqrt(squares / kept + within / -(-kept // VARIANCE_EVERY)))


def step(
    problem: Problem, variance: float, generator: np.random.Generator, with_variance: bool = False
) -> tuple[Conditional, float]:
    """One sweep. Returns the density that the gaps were drawn from, and the new excitation variance."""
    normals = generator.standard_normal(problem.order)
    model = problem.fit(normals=normals)
    drawn = model._replace(taps=model.taps - np.sqrt(variance) * model.deviation)
    energy = model.energy + variance * float(normals @ normals)  # e'e under the drawn taps, by (30)
    variance = energy / 2 / generator.gamma(max(len(problem.x) - problem.order - 1, 1) / 2)
    density = problem.conditional(
        drawn, variance, normals=generator.standard_normal(problem.unknowns), with_variance=with_variance
    )
    problem.accept(density.mean + density.deviation)
    return density, variance
