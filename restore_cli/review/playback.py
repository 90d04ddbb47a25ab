"""Audio for the browser's player, in chunks that join without a seam."""

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.transformed import transformed
from restore_cli.report.pair import AudioPair
from restore_cli.settings.options import Settings

PLAYABLE_RATES = range(8000, 96_001)  # Hz; the rates that every browser's Web Audio must accept
OTHER_RATE = 48_000  # Hz; audio at any other rate is resampled to this
MOST_CHANNELS = 2  # more are mixed to one


class _Stacked:
    """A source that holds the channels before repair and then those after, so that both are resampled together."""

    is_float = False

    def __init__(self, pair: AudioPair) -> None:
        self.rate, self.frames, self._pair = pair.rate, pair.frames, pair
        self.channels = 2 * (pair.channels if pair.channels <= MOST_CHANNELS else 1)

    def read(self, start: int, stop: int) -> Floats:
        sides = self._pair.read(start, stop)
        return np.vstack([each.mean(axis=0) if len(each) > MOST_CHANNELS else each for each in sides])


class PlaybackAudio:
    def __init__(self, pair: AudioPair) -> None:
        self.rate = pair.rate if pair.rate in PLAYABLE_RATES else OTHER_RATE
        self.chunk_frames = self.rate // 2
        self._source = transformed(_Stacked(pair), Settings().with_values({"rate": self.rate}))

    def chunk(self, number: int) -> bytes:
        """Half a second as 32-bit floats shaped (channels, frames), padded with silence past the end."""
        samples = np.zeros((self._source.channels, self.chunk_frames), "<f4")
        start = number * self.chunk_frames
        if (stop := min(start + self.chunk_frames, self._source.frames)) > start:
            samples[:, : stop - start] = self._source.read(start, stop)
        return samples.tobytes()
