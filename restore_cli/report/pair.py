"""Audio before and after its repairs, on one scale and one time axis."""

from collections.abc import Callable
from typing import NamedTuple

from restore_cli.dsp.arrays import Floats


class AudioPair(NamedTuple):
    rate: int
    channels: int
    frames: int
    # Takes a start and a stop frame, and returns the audio before and after, each shaped (channels, frames).
    read: Callable[[int, int], tuple[Floats, Floats]]

    def only(self, channels: list[int]) -> "AudioPair":
        """The pair with only these channels, counted from 0."""
        if len(channels) == self.channels:
            return self

        def read(start: int, stop: int) -> tuple[Floats, Floats]:
            before, after = self.read(start, stop)
            return before[channels], after[channels]

        return self._replace(channels=len(channels), read=read)
