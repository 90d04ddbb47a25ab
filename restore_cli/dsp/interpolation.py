"""Reading audio between its samples, for changes of timing that libsoxr's fixed ratios cannot follow."""

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.jit import kernel
from restore_cli.dsp.simd import filled, inner, load, plus_product, plus_scaled
from restore_cli.dsp.vectors import TILE

REACH = 32  # samples on each side: with the window below, errors are 95 dB down to 90% of the Nyquist frequency
KAISER_BETA = 10.0
PHASES = 512  # fractions of a sample for which the filter is tabulated; it is interpolated between them


def _sinc_table() -> Floats:
    offsets = np.arange(1 - REACH, REACH + 1) - np.linspace(0, 1, PHASES + 1)[:, None]
    table = np.sinc(offsets) * np.i0(KAISER_BETA * np.sqrt(1 - (offsets / REACH) ** 2)) / np.i0(KAISER_BETA)
    table[0] = offsets[0] == 0  # so that a whole position gives that sample exactly
    return np.asarray(table)


_TABLE = _sinc_table()


def sample_at(samples: Floats, positions: Floats, first: int = 0) -> Floats:
    """The audio at fractional frames, by windowed sinc interpolation.

    `samples` is channels by frames and starts at frame `first`. It must extend `REACH` frames beyond the positions.
    """
    if positions.min() < first + REACH - 1 or positions.max() >= first + samples.shape[1] - REACH:
        raise ValueError("a position lies too near the end of the samples")
    return _sample_at(np.ascontiguousarray(samples, np.float64), positions, first, _TABLE)


@kernel
def _sample_at(samples: Floats, positions: Floats, first: int, table: Floats) -> Floats:
    result, frames = np.empty((len(samples), len(positions))), samples.shape[1]
    for channel in range(len(samples)):
        for index in range(len(positions)):
            whole = int(np.floor(positions[index]))
            phase = min(positions[index] - whole, 1 - 1e-15) * PHASES
            near, row = channel * frames + whole - first + 1 - REACH, 2 * REACH * int(phase)
            below = above = filled(table, 0)
            for tap in range(0, 2 * REACH, TILE):
                vector = load(samples, near + tap)
                below = plus_product(below, vector, load(table, row + tap))
                above = plus_product(above, vector, load(table, row + 2 * REACH + tap))
            mixed = plus_scaled(below, phase - int(phase), plus_scaled(above, -1.0, below))
            result[channel, index] = inner(mixed, filled(table, 1))
    return result


@kernel
def curve_at(points: Floats, positions: Floats) -> Floats:
    """A smooth curve at fractional indices, by the cubic through its four nearest points. It is level past its ends."""
    result, last = np.empty(len(positions)), len(points) - 1
    for index, position in enumerate(positions):
        inside = min(max(position, 0.0), last)
        k, t = int(inside), inside - int(inside)
        a, b, c, d = points[max(k - 1, 0)], points[k], points[min(k + 1, last)], points[min(k + 2, last)]
        result[index] = b + t * (c - b) + t * (t - 1) / 6 * ((2 - t) * (a - 2 * b + c) + (1 + t) * (b - 2 * c + d))
    return result
