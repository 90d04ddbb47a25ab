"""Audio before and after its repairs, on one scale and one time axis."""

from collections.abc import Callable
from typing import NamedTuple

from restore_cli.dsp.arrays import Floats


class Pair(NamedTuple):
    rate: int
    channels: int
    frames: int
    read: Callable[[int, int], tuple[Floats, Floats]]  # each as `read_sound` gives it; their difference was removed

    def only(self, channels: list[int]) -> "Pair":
        """They are counted from 0."""
        if len(channels) == self.channels:
            return self

        def read(start: int, stop: int) -> tuple[Floats, Floats]:
            before, after = self.read(start, stop)
            return before[channels], after[channels]

        return self._replace(channels=len(channels), read=read)
