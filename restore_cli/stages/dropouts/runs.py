"""Runs of equal samples that sound does not make."""

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Floats, Ints
from restore_cli.dsp.jit import kernel
from restore_cli.dsp.quantisation import DITHER_STEPS, smallest_step
from restore_cli.dsp.simd import element

LONGEST_DROPOUT_MS = 500  # longer digital silence is more often a pause
SIDE_MS = 8
# A run is a fault if chance would give it once in e^25, or if it starts or ends with such a jump.
IMPOSSIBLE_LOG_ODDS = 25.0
JUMP_DEVIATIONS = 14.0
JUMP_LOG_ODDS = 7.0  # even with a jump, chance must not explain it easily
# In coarse audio chance makes longer runs than this model knows, and blocks of ADPCM begin with jumps.
COARSE_RUN_FRAMES, COARSE_CHANGE_STEPS = 48, 8


def find_dropouts(x: Floats, rate: int) -> tuple[Ints, Ints]:
    """Starts and ends of runs of zeros or of a held sample, which stop and restart sound abruptly."""
    side, step = max(frames_in(SIDE_MS, rate), 64), smallest_step(x)
    found = _dropouts(x, side, frames_in(LONGEST_DROPOUT_MS, rate), step, has_coarse_steps(x, step))
    return found[:, 0], found[:, 1]


@kernel
def has_coarse_steps(x: Floats, step: float) -> bool:
    """Whether most steps are far larger than the finest, as in companding and ADPCM, however it is stored now.

    Between two large changes, linear PCM changes by nothing about as often as by one step up, or two down.
    """
    ties = near_ties = 0
    for t in range(len(x) - 3):  # with no branch, so that the compiler vectorises it
        first, second, third, fourth = element(x, t), element(x, t + 1), element(x, t + 2), element(x, t + 3)
        is_between = (abs(second - first) > 3.5 * step) & (abs(fourth - third) > 3.5 * step)
        ties += is_between & (second == third)
        near_ties += is_between & (second != third) & (abs(third - second) < 2.5 * step)
    return ties > 0.6 * near_ties + 8


@kernel
def _is_rounding(x: Floats, start: int, end: int, side: int) -> bool:
    """Whether the sound came from the nearest level that it ever takes, and went on to the nearest."""
    nearest = np.inf
    for sample in x[start - side : end + side]:
        nearest = nearest if sample == x[start] else min(nearest, abs(sample - x[start]))
    # Companding doubles its step from one segment to the next.
    return bool(max(abs(x[start - 1] - x[start]), abs(x[end] - x[start])) <= 2 * nearest)


@kernel
def _dropouts(x: Floats, side: int, longest: int, step: float, is_coarse: bool) -> Ints:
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
            log_odds = (end - start - 1) * np.log(2 * deviation / step)
            is_unlikely = log_odds > (JUMP_LOG_ODDS if jump > JUMP_DEVIATIONS else IMPOSSIBLE_LOG_ODDS)
            if is_unlikely and (is_coarse or has_coarse_steps(x[max(0, start - 8 * side) : end + 8 * side], step)):
                is_unlikely = end - start >= COARSE_RUN_FRAMES and min(before[2], after[2]) > COARSE_CHANGE_STEPS * step
            is_peak = (x[start] - x[start - 1]) * x[start] > 0 and (x[start] - x[end]) * x[start] > 0
            is_clipped = is_peak and max(before[3], after[3]) <= abs(x[start]) + DITHER_STEPS * step
            # Across a longer run, the sound must come back much as it left.
            is_alike = end - start < 4 * side or min(before[2], after[2]) > 0.2 * max(before[2], after[2])
            if deviation > 0 and is_unlikely and is_alike and not is_clipped and not _is_rounding(x, start, end, side):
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
