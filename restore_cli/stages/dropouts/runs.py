"""Runs of equal samples that sound does not make."""

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Floats, Ints
from restore_cli.dsp.jit import kernel
from restore_cli.dsp.quantisation import DITHER_STEPS, smallest_step

LONGEST_DROPOUT_MS = 500  # longer digital silence is more often a pause
SIDE_MS = 8
# A run is a fault if chance would give it once in e^25, or if it starts or ends with such a jump.
IMPOSSIBLE_LOG_ODDS = 25.0
JUMP_DEVIATIONS = 14.0


def find_dropouts(x: Floats, rate: int) -> tuple[Ints, Ints]:
    """Starts and ends of runs of zeros or of a held sample, which stop and restart sound abruptly."""
    found = _dropouts(x, max(frames_in(SIDE_MS, rate), 64), frames_in(LONGEST_DROPOUT_MS, rate), smallest_step(x))
    return found[:, 0], found[:, 1]


@kernel
def _dropouts(x: Floats, side: int, longest: int, step: float) -> Ints:
    found, count, start = np.empty((len(x) // 4 + 1, 2), np.int64), 0, 0
    while start < len(x):
        end = start + 1
        while end < len(x) and x[end] == x[start]:
            end += 1
        if 3 <= end - start <= longest and start >= side and end + side <= len(x):
            # Each side runs towards the run, and ends with its first two samples.
            before = _approach(x[start - side : start + 2].copy(), step)
            after = _approach(x[end - 2 : end + side][::-1].copy(), step)
            deviation, jump = min(before[0], after[0]), max(before[1], after[1])
            is_unlikely = (end - start - 1) * np.log(
                2 * deviation / step
            ) > IMPOSSIBLE_LOG_ODDS or jump > JUMP_DEVIATIONS
            is_peak = (x[start] - x[start - 1]) * x[start] > 0 and (x[start] - x[end]) * x[start] > 0
            is_clipped = is_peak and max(before[3], after[3]) <= abs(x[start]) + DITHER_STEPS * step
            # Across a longer run, the sound must come back much as it left.
            is_alike = end - start < 4 * side or min(before[2], after[2]) > 0.2 * max(before[2], after[2])
            if deviation > 0 and is_unlikely and is_alike and not is_clipped:
                found[count, 0], found[count, 1], count = start + (x[start] != 0), end, count + 1
        start = end
    return found[:count]


@kernel
def _approach(x: Floats, step: float) -> tuple[float, float, float, float]:
    """The prediction error's size, the jump into the run in units of it, the mean change, and the peak.

    The first is zero where the sound fades into the run, is barely there, or is itself made of steps.
    """
    count, recent = len(x) - 5, len(x) // 24
    first = second = third = last = peak = 0.0
    still = 0
    for t in range(3, len(x) - 2):
        change, bend = x[t] - x[t - 1], x[t] - 2 * x[t - 1] + x[t - 2]
        first, second, third = (
            first + abs(change),
            second + abs(bend),
            third + abs(bend - x[t - 1] + 2 * x[t - 2] - x[t - 3]),
        )
        last += abs(change) if t >= len(x) - 2 - recent else 0.0
        still, peak = still + (change == 0), max(peak, x[t] * np.sign(x[-1]))
    if still > count // 2 or first < 3 * step * count:
        return 0.0, 0.0, 0.0, peak
    deviation = max(1.25 * min(first, second, third) / count, step)
    jump = max(abs(x[-1] - 2 * x[-2] + x[-3]), abs(x[-2] - 2 * x[-3] + x[-4])) / max(1.25 * second / count, step)
    is_fading = last / recent < 0.15 * first / count and jump < JUMP_DEVIATIONS
    return 0.0 if is_fading else deviation, jump, first / count, peak
