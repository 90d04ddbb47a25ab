"""Letting an engine fill a gap of any length in bounded time.

An interpolation is linear in the known samples, so it is the sum of two parts: the gap filled from the audio before it
towards silence, and from the audio after it towards silence. Each part dies away with distance. In a long gap, each
is therefore solved over a limited reach, with a model of its own side.
"""

from dataclasses import replace

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.engines.interface import Engine, Fill, Window
from restore_cli.engines.windows.plan import SAMPLES_PER_TAP

REACH_MS = 250
LONGEST_REACH_FRAMES = 20_000  # the solver's time grows with the square of this


def reach_frames(rate: int) -> int:
    """The longest gap that is interpolated whole, and how far the estimate reaches into a longer one."""
    return min(frames_in(REACH_MS, rate), LONGEST_REACH_FRAMES)


def fill_long_gap(engine: Engine, window: Window) -> Fill:
    """The window's core is the gap, and its channel has no other damage."""
    x, core = window.samples[window.channel], window.core
    length, reach = core.stop - core.start, reach_frames(window.rate)
    if length <= reach and min(core.start, len(x) - core.stop) > window.order:
        return engine(window)
    estimate, variance, count = np.zeros(length), None, min(length, reach)
    for side, direction in ((x[: core.start], 1), (x[core.stop :][::-1], -1)):
        if order := min(window.order, len(side) // SAMPLES_PER_TAP):
            samples, gap = np.pad(side, (0, count + order + 1))[None], slice(len(side), len(side) + count)
            damaged = np.zeros(samples.shape, bool)
            damaged[0, gap] = True
            unknown = np.zeros((*samples.shape, 1))
            part = engine(
                replace(window, samples=samples, damaged=damaged, precision=unknown, channel=0, core=gap, order=order)
            )
            estimate[::direction][:count] += part.estimate
            if part.spread is not None:
                # Uncertainty grows with distance from the side; the silence that ends the part is not real evidence.
                grown = np.pad(np.maximum.accumulate(part.spread**2), (0, length - count), "edge")[::direction]
                variance = grown if variance is None else np.minimum(variance, grown)
    return Fill(estimate, None if variance is None else np.sqrt(variance))
