"""Where the signal's statistics change: a likelihood-ratio test between AR fits.

At each border between frames, one model of the audio on both sides is compared with a model for
each side (Appel and Brandt's generalised likelihood ratio). Only intact samples are fitted.
"""

import numpy as np

from restore_cli.arrays import Flags, Floats, Ints
from restore_cli.jit import kernel
from restore_cli.vectors import eliminate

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
    positions, counts, moments = _frame_moments(x, damaged, max(1, round(TAP_SPACING_MS * rate / 1000)))
    return positions[_peaks(counts, moments, SIDE_FRAMES, THRESHOLD)]


@kernel
def _frame_moments(x: Floats, damaged: Flags, spacing: int) -> tuple[Ints, Ints, Floats]:
    """Each frame's position, and the running count and outer product of the intact rows before it.

    Frames with few such rows are left out, so a long gap becomes one border.
    """
    size, length = ORDER + 1, ROWS_PER_FRAME * spacing
    positions, counts = np.zeros(len(x) // length + 1, np.int64), np.zeros(len(x) // length + 1, np.int64)
    moments, rows = np.zeros((len(positions), size, size)), np.empty((size, ROWS_PER_FRAME))
    spaced, weights = np.zeros(ORDER + len(x) // spacing), np.zeros(len(x) // spacing)
    frame = intact = 0
    for row in range(len(weights)):
        intact = 0 if damaged[row * spacing] else intact + 1
        spaced[ORDER + row], weights[row] = x[row * spacing] if intact else 0.0, intact >= size
    for start in range(0, len(x) - length + 1, length):
        count, first = 0, np.uint64(start // spacing)
        for row in range(ROWS_PER_FRAME):
            count += weights[first + np.uint64(row)] > 0
        for k in range(size):
            for row in range(ROWS_PER_FRAME):
                rows[k, row] = spaced[first + np.uint64(ORDER + row - k)] * weights[first + np.uint64(row)]
        if count < ROWS_PER_FRAME // 4:
            continue
        for j in range(size):
            for k in range(j + 1):
                total = moments[frame, j, k]
                for row in range(ROWS_PER_FRAME):
                    total += rows[j, row] * rows[k, row]
                moments[frame + 1, j, k] = total
        positions[frame], counts[frame + 1] = start - ORDER * spacing // 2, counts[frame] + count
        frame += 1
    return positions[: frame + 1], counts[: frame + 1], moments[: frame + 1]


@kernel
def _peaks(counts: Ints, moments: Floats, side: int, threshold: float) -> Flags:
    frames = len(moments) - 1
    ratio, peaks = np.zeros(frames + 1), np.zeros(frames + 1, np.bool_)
    work = np.empty((ORDER + 1, ORDER + 1))
    for border in range(4, frames - 3):
        first, last = max(0, border - side), min(frames, border + side)
        floor = _FLOOR * (moments[last, 0, 0] - moments[first, 0, 0]) / (counts[last] - counts[first]) + 1e-20
        for sign, left, right in ((1, first, last), (-1, first, border), (-1, border, last)):
            rows = counts[right] - counts[left]
            for j in range(ORDER + 1):
                for k in range(j + 1):
                    work[j, k] = moments[right, j, k] - moments[left, j, k]
                work[j, j] += floor * rows
            eliminate(work)
            ratio[border] += sign * rows * np.log(max(work[0, 0], floor) / (rows - ORDER))
        ratio[border] /= counts[last] - counts[first]
    for border in range(frames):
        if ratio[border] > threshold:
            peaks[border] = True
            for other in range(max(0, border - side), min(frames, border + side)):
                peaks[border] &= ratio[other] <= ratio[border]
    return peaks
