"""Reading audio between its samples, for changes of timing that libsoxr's fixed ratios cannot follow."""

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.jit import kernel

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
    return _sample_at(np.ascontiguousarray(samples), positions, first, _TABLE)


@kernel
def _sample_at(samples: Floats, positions: Floats, first: int, table: Floats) -> Floats:
    result, taps = np.empty((len(samples), len(positions))), table.shape[1]
    for index, position in enumerate(positions):
        whole = int(np.floor(position))
        phase = min(position - whole, 1 - 1e-15) * (len(table) - 1)
        below, above, share = table[int(phase)], table[int(phase) + 1], phase - int(phase)
        for channel in range(len(samples)):
            near, total = samples[channel, whole - first + 1 - taps // 2 :], 0.0
            for tap in range(taps):
                total += near[tap] * (below[tap] + share * (above[tap] - below[tap]))
            result[channel, index] = total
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
