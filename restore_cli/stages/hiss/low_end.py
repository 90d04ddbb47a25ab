"""The noise under 60 Hz. Where it rivals the whole sound, as on a raw 78, it is lowered with the rest.

To the floor's network a drone in the bass looks the same, so the judge of rumble must agree.
"""

import numpy as np

from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.pipeline.context import Context
from restore_cli.stages.hiss.bands import SILENCE, mean_power, step_frames
from restore_cli.stages.hiss.floor import without_rumble
from restore_cli.streaming.source import Source

LOUD_DB = (-16, -10)  # against the whole sound; from the first to the second, more and more of it is taken
ASKED_QUANTILES = (0.25, 0.75)  # of the loud steps


def with_low_end(floor: Singles, whole_powers: Floats, source: Source, stretch: range, context: Context) -> Singles:
    """`floor` is channels by steps by bands. Its low end is cut off where it is not to be taken."""
    capped = without_rumble(floor, source.rate)
    excess = mean_power(floor - capped, source.rate) / (whole_powers + SILENCE)
    shares = np.interp(10 * np.log10(excess + SILENCE), LOUD_DB, (0, 1))
    loud = np.flatnonzero(shares.any(axis=0))
    if not len(loud):
        return capped
    from restore_cli.analysis.low_noise.evidence import has_rumble_near  # slow to import, and seldom needed

    asked = np.unique(np.quantile(loud, ASKED_QUANTILES, method="nearest"))
    shared = context.measured.channel_groups, context.judge
    verdicts = np.array(
        [has_rumble_near(source, stretch.start + step * step_frames(source.rate), *shared) for step in asked]
    )
    shares *= np.array([np.interp(np.arange(floor.shape[1]), asked, own) for own in verdicts.T])
    return np.asarray(capped * (floor / capped) ** shares[..., None], np.float32)
