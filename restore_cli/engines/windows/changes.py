"""Where the signal's statistics change: a likelihood-ratio test between AR fits.

At each frame, one model of the audio on both sides is compared with a model for each side (Appel and
Brandt's generalised likelihood ratio). The frame itself is left out, since an onset fits neither.
Only intact samples are fitted.
"""

import numpy as np

from restore_cli.dsp.arrays import Flags, Floats, Ints
from restore_cli.dsp.jit import kernel, part
from restore_cli.dsp.simd import element, filled, load, plus_scaled, store
from restore_cli.dsp.vectors import TILE, eliminate, square_for_elimination

TAP_SPACING_MS = 0.14  # taps this far apart span a pitch period; adjacent ones would model only the timbre
ORDER = 11  # a row must fill more than one SIMD vector, and at most two
ROWS_PER_FRAME = 24
FRAME_MS = ROWS_PER_FRAME * TAP_SPACING_MS
SIDE_FRAMES = 14
# Twice the log likelihood ratio, for each row of the regression, at which a change is accepted.
# Lower values take vibrato for a change, and so cut windows short.
THRESHOLD = 0.45
ONSET_GAIN = 0.25  # a frame is an onset if leaving it out lowers the residual's log variance by this much
_FLOOR = 1e-4  # differences 40 dB under the music do not count


def find_changes(x: Floats, damaged: Flags, rate: int) -> Ints:
    """The positions in one channel where a new stationary stretch starts, in order."""
    positions, counts, moments = _frame_moments(x, damaged, max(1, round(TAP_SPACING_MS * rate / 1000)))
    return positions[_changing_frames(counts, moments)]


@kernel
def _frame_moments(x: Floats, damaged: Flags, spacing: int) -> tuple[Ints, Ints, Floats]:
    """Each frame's position, and the running count and outer product of the intact rows before it.

    Frames with few such rows are left out, so the two sides of a long gap meet.
    """
    size, length, rows = ORDER + 1, ROWS_PER_FRAME * spacing, len(x) // spacing
    positions, counts = np.zeros(len(x) // length + 1, np.int64), np.zeros(len(x) // length + 1, np.int64)
    moments = np.empty((len(positions), size, 2 * TILE))
    # Newest first, so that a row of the regression is two SIMD vectors.
    spaced, is_whole = np.zeros(rows + 2 * TILE), np.zeros(rows, np.bool_)
    frame = intact = 0
    for row in range(rows):
        intact = 0 if damaged[row * spacing] else intact + 1
        spaced[rows - 1 - row], is_whole[row] = x[row * spacing] if intact else 0.0, intact >= size
    moments[0], places = 0, np.empty(ROWS_PER_FRAME, np.int64)
    for start in range(0, len(x) - length + 1, length):
        count = 0
        for row in range(start // spacing, start // spacing + ROWS_PER_FRAME):
            places[count] = rows - 1 - row
            count += element(is_whole, row)
        if count < ROWS_PER_FRAME // 4:
            continue
        for j in range(size):
            at = (frame * size + j) * 2 * TILE
            low, high = load(moments, at), load(moments, at + TILE)
            for index in range(count):
                place = element(places, index)
                low = plus_scaled(low, element(spaced, place + j), load(spaced, place))
                high = plus_scaled(high, element(spaced, place + j), load(spaced, place + TILE))
            store(moments, at + size * 2 * TILE, low)
            store(moments, at + size * 2 * TILE + TILE, high)
        positions[frame], counts[frame + 1] = start + (length - ORDER * spacing) // 2, counts[frame] + count
        frame += 1
    return positions[: frame + 1], counts[: frame + 1], moments[: frame + 1]


@kernel
def _changing_frames(counts: Ints, moments: Floats) -> Flags:
    frames, work = len(moments) - 1, square_for_elimination(ORDER + 1)
    ratio, changes = np.zeros(frames + 1), np.zeros(frames + 1, np.bool_)
    for middle in range(4, frames - 4):
        first, last = max(0, middle - SIDE_FRAMES), min(frames, middle + 1 + SIDE_FRAMES)
        ratio[middle] = _log_variance(counts, moments, first, middle, last, True, True, work)
        share = (counts[middle] - counts[first]) / (counts[last] - counts[middle + 1] + counts[middle] - counts[first])
        ratio[middle] -= share * _log_variance(counts, moments, first, middle, last, True, False, work)
        ratio[middle] -= (1 - share) * _log_variance(counts, moments, first, middle, last, False, True, work)
    for middle in range(frames):
        first, last = max(0, middle - SIDE_FRAMES), min(frames, middle + 1 + SIDE_FRAMES)
        is_peak = ratio[middle] > THRESHOLD
        for other in range(first, last if is_peak else first):
            is_peak &= ratio[other] <= ratio[middle]
        if is_peak:
            # An onset spoils any side that holds it, so the ratio is high all around. It is the frame that fits worst.
            onset, best = middle, _log_variance(counts, moments, first, middle, last, True, True, work) - ONSET_GAIN
            for other in range(first, last):
                without = _log_variance(counts, moments, first, other, last, True, True, work)
                if without < best:
                    onset, best = other, without
            changes[onset] = True
    return changes


@part
def _log_variance(
    counts: Ints, moments: Floats, first: int, middle: int, last: int, early: bool, late: bool, work: Floats
) -> float:
    """The log variance of the AR residual, over the frames before `middle` if `early`, and after it if `late`."""
    rows = early * (counts[middle] - counts[first]) + late * (counts[last] - counts[middle + 1])
    floor = _FLOOR * (moments[last, 0, 0] - moments[first, 0, 0]) / (counts[last] - counts[first]) + 1e-20
    for j in range(ORDER + 1):
        for at in range(j * 2 * TILE, j * 2 * TILE + j + 1, TILE):
            total = filled(work, 0)
            for frame, weight in (
                (middle, 1.0 * early),
                (first, -1.0 * early),
                (last, 1.0 * late),
                (middle + 1, -1.0 * late),
            ):
                total = plus_scaled(total, weight, load(moments, frame * work.size + at))
            store(work, at, total)
        work[j, j] += floor * rows
    eliminate(work)
    return float(np.log(max(work[0, 0], floor) / (rows - ORDER)))
