"""Resampling that can start anywhere in the recording, so that blocks can be rendered in any order.

libsoxr puts its first output frame on an input frame. So each piece starts where an output frame and an input frame
coincide, if such a place is near. Otherwise its input is first delayed by the fraction of a frame between them.
"""

from fractions import Fraction
from math import floor

import numpy as np
import scipy

from restore_cli.basics.speed import speed_of
from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.resample import resample
from restore_cli.pipeline.transformed import Transformed
from restore_cli.settings.options import Settings
from restore_cli.streaming.source import Source, read_faded

# The longest piece, counted at the higher of the two rates. libsoxr keeps its position to 32 bits of a frame, and over
# this length the drift leaves a tone's error 90 dB down.
PIECE_FRAMES = 2**17
REACH_FRAMES = 512  # the filter's length to each side, counted at the lower rate


class Resampled(Transformed):
    def __init__(self, base: Source, speed: Fraction, rate: int) -> None:
        words = [f"speed times {float(speed):.6g}"] * (speed != 1) + [f"resampled to {rate} Hz"] * (rate != base.rate)
        super().__init__(base, ", ".join(words))
        self._step = speed * base.rate / rate  # input frames for each of the output's
        self.rate, self.frames = rate, floor(base.frames / self._step + Fraction(1, 2))
        self._reach = int(REACH_FRAMES / min(float(self._step), 1))
        self._piece_frames = max(int(PIECE_FRAMES / max(float(self._step), 1)), self._reach)

    def base_frame(self, frame: float) -> float:
        return frame * float(self._step)

    def read(self, start: int, stop: int) -> Floats:
        size = self._piece_frames
        pieces = [self._piece(first, min(first + size, stop)) for first in range(start, stop, size)]
        return np.hstack(pieces) if pieces else np.empty((self.channels, 0))

    def _piece(self, start: int, stop: int) -> Floats:
        first, period = start - self._reach, self._step.denominator
        if period <= self._piece_frames // 8:
            first -= first % period
        origin, fraction = divmod(first * self._step, 1)
        samples = read_faded(self.base, origin, floor((stop + self._reach) * self._step))
        if fraction:
            size = scipy.fft.next_fast_len(samples.shape[1], real=True)
            advance = np.exp(2j * np.pi * float(fraction) * scipy.fft.rfftfreq(size))
            samples = scipy.fft.irfft(scipy.fft.rfft(samples, size) * advance, size)
        return resample(samples, float(self._step), 1, is_finest=True)[:, start - first : stop - first]


def transform(source: Source, settings: Settings) -> Source:
    speed, rate = speed_of(settings.speed), settings.rate or source.rate
    return source if speed == 1 and rate == source.rate else Resampled(source, speed, rate)
