"""Turning down a needle drop or a stop clunk, so that its peak does not hold the programme's level back."""

from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Flags, Floats, runs

# In the meter's steps of 100 ms. The gain falls through the step before a thud, and rises through the step after it.
LONGEST_THUD_STEPS = 15  # anything that is loud for longer may be wanted sound that was not recognised
LEAST_STEPS_APART = 3  # nearer peaks are bounces of one thud


class Thud(NamedTuple):
    start_frame: int
    stop_frame: int
    ramp_frames: int  # before the start and after the stop
    cut_db: float


def isolated(is_loud: Flags, is_free: Flags) -> list[slice]:
    """The brief runs of loud steps that lie, with their ramps, in steps that are free to be changed."""
    is_joined = is_loud.copy()
    for start, stop in zip(*runs(~is_loud)):
        is_joined[start:stop] = start > 0 and stop < len(is_loud) and stop - start < LEAST_STEPS_APART
    return [
        slice(start, stop)
        for start, stop in np.column_stack(runs(is_joined)).tolist()
        if stop - start <= LONGEST_THUD_STEPS and is_free[max(0, start - 1) : stop + 1].all()
    ]


def turn_down(samples: Floats, start_frame: int, thuds: list[Thud]) -> None:
    """In place, in channels by frames that begin at `start_frame`."""
    for start, stop, ramp, cut_db in thuds:
        first, last = max(start_frame, start - ramp), min(start_frame + samples.shape[1], stop + ramp)
        if first < last:
            depths = np.interp(np.arange(first, last), (start - ramp, start, stop, stop + ramp), (0, 1, 1, 0))
            samples[:, first - start_frame : last - start_frame] *= 10 ** (
                -cut_db / 20 * np.sin(np.pi / 2 * depths) ** 2
            )
