"""Maximum likelihood: minimise the excitation energy over the model (11) and the gaps (12) in turn.

Equation numbers are those of Medentzidou and Kotropoulos; see `restore_cli.engines.ar`.
"""

from restore_cli.engines.ar.problem import Problem
from restore_cli.engines.interface import Fill, Window


def fill(window: Window) -> Fill:
    return Problem(window, steps=window.iterations or window.passes).result()
