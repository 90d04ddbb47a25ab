"""A hum with its place in the recording, and the plain arrays that it is stored as."""

from typing import NamedTuple

import numpy as np

from restore_cli.stages.hum.waveform import Hum, Part


class PlacedHum(NamedTuple):
    window: range  # the frames that it was measured for
    channel: int
    origin: int  # the frame that the hum's times count from
    hum: Hum

    def as_arrays(self) -> list[np.ndarray]:
        """Its place and frequency; its harmonics; each part's start and stop; and then each part's knots."""
        place = [self.window.start, self.window.stop, self.channel, self.origin, self.hum.hertz]
        ends = [(part.start_seconds, part.stop_seconds) for part in self.hum.parts]
        knots = [np.array([part.knots_seconds, part.cycles, part.gains]) for part in self.hum.parts]
        return [np.array(place), self.hum.amplitudes, np.array(ends), *knots]

    @classmethod
    def from_arrays(
        cls, place: np.ndarray, amplitudes: np.ndarray, ends: np.ndarray, *knots: np.ndarray
    ) -> "PlacedHum":
        start, stop, channel, origin = map(int, place[:4])
        parts = [Part(*pair, *own) for pair, own in zip(ends.tolist(), knots)]
        return cls(range(start, stop), channel, origin, Hum(float(place[4]), amplitudes, parts))
