"""Run as a program, this compiles the engine's kernel. A first run starts it, and meanwhile compiles the search."""

import numpy as np

from restore_cli.dsp.jit import compile_elsewhere
from restore_cli.engines.ar.problem import alternate_steps


def start_compiling() -> None:
    compile_elsewhere(alternate_steps, __name__)


if __name__ == "__main__":
    alternate_steps(np.empty(0), np.empty(0, np.int64), np.empty(0), np.empty((0, 1)), np.empty(0, np.int64), 0.0)
