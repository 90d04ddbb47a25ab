"""Where the signal's statistics change: a likelihood-ratio test between AR fits.

At each border between frames, one model of the audio on both sides is compared with a model for
each side (Appel and Brandt's generalised likelihood ratio). Only intact samples are fitted.
"""

import numpy as np

from restore_cli.arrays import Flags, Floats, Ints
from restore_cli.jit import kernel

TAP_SPACING_MS = 0.14  # spaced taps hear pitch; adjacent ones hear only timbre
ORDER = 11
ROWS_PER_FRAME = 24
FRAME_MS = ROWS_PER_FRAME * TAP_SPACING_MS
SIDE_FRAMES = 14
# Twice the log likelihood ratio for each row. Lower values cut windows short on vibrato.
THRESHOLD = 0.45
_FLOOR = 1e-4  # differences 40 dB under the music do not count


def find_changes(x: Floats, damaged: Flags, rate: int) -> Ints:
    """The positions in one channel where a new stationary stretch starts, in order."""
    positions, moments = _frame_moments(x, damaged, max(1, round(TAP_SPACING_MS * rate / 1000)))
    return positions[_peaks(moments, SIDE_FRAMES, THRESHOLD)]


@kernel
def _frame_moments(x: Floats, damaged: Flags, spacing: int) -> tuple[Ints, Floats]:
    """Each frame's position, and the running sum of outer products of rows before it."""
    size, count = ORDER + 1, (len(x) + spacing - 1) // spacing
    positions = np.zeros(count // ROWS_PER_FRAME + 1, np.int64)
    moments = np.zeros((len(positions), size, size))
    rows = np.empty((ROWS_PER_FRAME, size))
    frame = filled = intact = 0
    for t in range(0, len(x), spacing):
        intact = 0 if damaged[t] else intact + 1
        if intact < size:
            continue
        if filled == 0:
            positions[frame] = t - ORDER * spacing // 2
        for k in range(size):
            rows[filled, k] = x[t - k * spacing]
        filled += 1
        if filled == ROWS_PER_FRAME:
            for j in range(size):
                for k in range(j + 1):
                    total = moments[frame, j, k]
                    for row in range(ROWS_PER_FRAME):
                        total += rows[row, j] * rows[row, k]
                    moments[frame + 1, j, k] = total
            frame, filled = frame + 1, 0
    return positions[: frame + 1], moments[: frame + 1]


@kernel
def _peaks(moments: Floats, side: int, threshold: float) -> Flags:
    frames = len(moments) - 1
    ratio, peaks = np.zeros(frames + 1), np.zeros(frames + 1, np.bool_)
    work = np.empty((ORDER + 1, ORDER + 1))
    for border in range(3, frames - 2):
        first, last = max(0, border - side), min(frames, border + side)
        floor = _FLOOR * (moments[last, 0, 0] - moments[first, 0, 0]) / (last - first) + 1e-20
        apart = _cost(moments, first, border, floor, work) + _cost(moments, border, last, floor, work)
        ratio[border] = (_cost(moments, first, last, floor, work) - apart) / (last - first)
    for border in range(frames):
        peaks[border] = ratio[border] > threshold
        for other in range(max(0, border - side), min(frames, border + side)):
            if ratio[other] > ratio[border]:
                peaks[border] = False
    return peaks


@kernel
def _cost(moments: Floats, first: int, last: int, floor: float, work: Floats) -> float:
    """Frames times the log variance of the residual, which is the last pivot of an elimination."""
    frames = last - first
    for j in range(ORDER + 1):
        for k in range(j + 1):
            work[j, k] = moments[last, j, k] - moments[first, j, k]
        work[j, j] += floor * frames
    for pivot in range(ORDER, 0, -1):
        scale = 1 / work[pivot, pivot]
        for j in range(pivot):
            weight = work[pivot, j] * scale
            for k in range(j + 1):
                work[j, k] -= weight * work[pivot, k]
    return float(frames * np.log(max(work[0, 0], floor) / (frames * ROWS_PER_FRAME - ORDER)))
