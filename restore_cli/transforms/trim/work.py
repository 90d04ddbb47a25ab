"""Cutting the two ends. The driver finds the programme for --trim, and hands it on as the setting `trim_to`."""

import numpy as np

from restore_cli.basics.errors import UsageError
from restore_cli.basics.times import clock, frames_in
from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.transformed import Transformed, input_of, nearest_output_frame
from restore_cli.settings.options import Settings
from restore_cli.streaming.source import Source, read_sound
from restore_cli.tracks.layout import stated_stretch

FADE_MS = 50  # long enough not to thump where the cut falls in rumble


class Trimmed(Transformed):
    def __init__(self, base: Source, kept: range, words: str) -> None:
        """`kept` is in frames of `base`. An end that is not cut is not faded."""
        super().__init__(base, words)
        self._first, self.frames = kept.start, len(kept)
        fade = min(frames_in(FADE_MS, self.rate), self.frames // 2)
        self._fade_in, self._fade_out = fade * (kept.start > 0), fade * (kept.stop < base.frames)

    def read(self, start: int, stop: int) -> Floats:
        samples = read_sound(self.base, self._first + start, self._first + stop)
        for fade, from_edge, side in ((self._fade_in, start, 1), (self._fade_out, self.frames - stop, -1)):
            places = np.arange(from_edge, min(fade, from_edge + stop - start))
            samples[:, ::side][:, : len(places)] *= np.sin(np.pi / 2 * places / max(1, fade)) ** 2
        return samples

    def base_frame(self, frame: float) -> float:
        return self._first + frame


def transform(source: Source, settings: Settings) -> Source:
    original = input_of(source)
    kept = stated_stretch(original, settings)
    if len(kept) == original.frames:
        return source
    stop = source.frames if kept.stop == original.frames else nearest_output_frame(source, kept.stop)
    frames = range(kept.start and nearest_output_frame(source, kept.start), stop)
    if not frames:
        raise UsageError(f"trim-to: {settings.trim_to} is too short to leave any audio")
    words = f"trimmed to the input's {clock(kept.start, original.rate)} to {clock(kept.stop, original.rate)}"
    return Trimmed(source, frames, words)
