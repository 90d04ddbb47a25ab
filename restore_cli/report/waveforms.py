"""Waveforms reduced to the extremes in each pixel column, which look the same and are far smaller."""

import numpy as np

from restore_cli.dsp.arrays import Floats, Ints


def column_starts(frames: int, columns: int) -> Ints:
    """The first frame of each column. With fewer frames than columns, each frame gets one column."""
    columns = min(frames, columns)
    return np.arange(columns) * frames // columns


def extremes(samples: Floats, starts: Ints) -> Floats:
    """The minimum and maximum of each column, on a new first axis. Columns begin at `starts` along the last axis."""
    return np.array([extreme.reduceat(samples, starts, axis=-1) for extreme in (np.minimum, np.maximum)])
