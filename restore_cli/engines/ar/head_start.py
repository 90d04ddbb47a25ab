"""Lets a first run compile the engine's largest kernel in a second process, while it compiles the click search."""

import numpy as np

from restore_cli.dsp.kernel_cache import compile_elsewhere
from restore_cli.engines.ar.problem import alternate_steps


def start_compiling() -> None:
    compile_elsewhere(alternate_steps, __name__)


if __name__ == "__main__":  # the second process: a call with empty arrays compiles the kernel and caches it
    alternate_steps(np.empty(0), np.empty(0, np.int64), np.empty(0), np.empty((0, 1)), np.empty(0, np.int64), 0.0)
