"""Lowering the floor where the judge takes it for wanted sound, such as applause or a wall of guitars."""

from collections.abc import Iterator

import numpy as np

from restore_cli.analysis.judge import Suspects
from restore_cli.damage.spans import starts_in
from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.streaming.spill import SpillStore


def believed_floors(
    floors: SpillStore, suspects: Suspects, step_frames: int
) -> Iterator[tuple[range, Singles, Floats]]:
    """Each stored stretch with its floor and its other array. The medium's own noise goes on under what was taken
    for noise, so there the floor is held down to that of the nearest likely part of the same channel.
    """
    spans, is_likely = suspects.spans, suspects.log_odds > 0

    def steps_of(index: int, origin: int) -> slice:
        return slice((spans["start"][index] - origin) // step_frames, -((origin - spans["end"][index]) // step_frames))

    for stretch, (floor, other) in floors.entries():
        for index in np.flatnonzero(starts_in(spans, stretch) & ~suspects.are_plausible).tolist():
            channel = spans["channel"][index]
            if len(likely := np.flatnonzero(is_likely & (spans["channel"] == channel))):
                nearest = likely[np.abs(spans["start"][likely] - spans["start"][index]).argmin()]
                ((origin, (source, _)),) = floors.get(spans["start"][nearest], spans["end"][nearest])
                part = floor[channel, steps_of(index, stretch.start)]
                np.minimum(part, np.median(source[channel, steps_of(nearest, origin)], axis=0), out=part)
        yield stretch, floor, other
