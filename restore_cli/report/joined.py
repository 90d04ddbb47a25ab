"""The tracks of a split output, read as the one recording that they were cut from."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from restore_cli.audio.recording import Recording
from restore_cli.dsp.arrays import Floats


class JoinedTracks:
    def __init__(self, tracks: Sequence[Recording]) -> None:
        self.format, self.lossy = tracks[0].format, tracks[0].lossy
        self.rate, self.channels, self.is_float = self.format.rate, self.format.channels, self.format.is_float
        *self._starts, self.frames = accumulate((track.frames for track in tracks), initial=0)
        self._tracks = tracks

    def read(self, start: int, stop: int) -> Floats:
        parts = [
            track.read(max(0, start - first), min(track.frames, stop - first))
            for first, track in zip(self._starts, self._tracks)
            if first < stop and start < first + track.frames
        ]
        return np.hstack([np.empty((self.channels, 0)), *parts])
