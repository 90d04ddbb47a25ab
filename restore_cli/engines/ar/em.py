"""Expectation maximisation (58): the most probable missing samples, with the AR coefficients integrated out.

Equation numbers are those of Medentzidou and Kotropoulos; see `restore_cli.engines.ar`.
"""

from restore_cli.engines.ar.problem import Problem
from restore_cli.engines.interface import Fill, Window


def fill(window: Window) -> Fill:
    problem = Problem(window, steps=1)
    for _ in range(window.iterations or window.passes):
        step(problem)
    return problem.result()


def step(problem: Problem, variance: float | None = None) -> None:
    """One iteration. The paper holds the excitation variance fixed; here it is re-estimated unless given."""
    model = problem.fit()
    problem.accept(problem.conditional(model, variance, generators=model.generators).mean)
