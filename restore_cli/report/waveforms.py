"""Waveforms as their extremes in each column, which look the same and weigh far less."""

import numpy as np

from restore_cli.dsp.arrays import Floats, Ints


def column_starts(frames: int, columns: int) -> Ints:
    """There is a column for each frame, if there are too few to go round."""
    columns = min(frames, columns)
    return np.arange(columns) * frames // columns


def extremes(samples: Floats, starts: Ints) -> Floats:
    """The lowest and then the highest of each column, along the last axis."""
    return np.array([extreme.reduceat(samples, starts, axis=-1) for extreme in (np.minimum, np.maximum)])
