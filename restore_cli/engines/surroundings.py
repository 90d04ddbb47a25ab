"""A gap with the audio on both sides of it, and how much each part of that audio says about the gap."""

from typing import NamedTuple

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Flags, Floats, Singles
from restore_cli.dsp.stft import analyse, frame_size, power_of

# Audio counts for less with its distance from the gap. The time constant is a share of the gap's length, within limits.
DECAY_PER_LENGTH, DECAY_LIMITS_MS = 0.5, (60, 330)
DECAYS_PER_SIDE = 3.1  # beyond this many time constants, audio is not looked at
WHITENING_FLOOR = 1e-7  # of the strongest bin's power


class Extent(NamedTuple):
    """Frames: the usable audio before a gap, the gap, and the usable audio after it. Either side may be empty."""

    lead: int
    length: int
    trail: int
    rate: int

    @property
    def frames(self) -> int:
        return self.lead + self.length + self.trail

    @property
    def gap(self) -> slice:
        return slice(self.lead, self.lead + self.length)

    def depths(self) -> Floats:
        """For each frame of the gap, its distance in frames from the nearest side that has audio."""
        steps = np.arange(self.length) + 1.0
        return np.asarray(np.minimum(steps if self.lead else np.inf, steps[::-1] if self.trail else np.inf))

    def nearness(self, positions: np.ndarray) -> Singles:
        """A weight for each position, counted from the start of the lead: 1 beside the gap, 0 in it and outside."""
        distance = np.maximum(self.lead - positions, positions + 1 - self.gap.stop).astype(np.float32)
        is_side = (distance > 0) & (positions >= 0) & (positions < self.frames)
        return np.asarray(np.exp(-np.abs(distance) / _decay_frames(self.length, self.rate)) * is_side, np.float32)


class Surroundings(NamedTuple):
    """Every channel's audio over an extent."""

    samples: Floats  # channels by frames
    absent: Flags  # where the music was lost, so that `samples` holds an estimate or zeros
    extent: Extent


def side_frames(length: int, rate: int) -> int:
    """How much audio is worth having on each side of a gap."""
    return round(DECAYS_PER_SIDE * _decay_frames(length, rate))


def _decay_frames(length: int, rate: int) -> float:
    shortest, longest = (frames_in(ms, rate) for ms in DECAY_LIMITS_MS)
    return min(max(DECAY_PER_LENGTH * length, shortest), longest)


def whitening_gains(x: Singles, rate: float, frame_ms: float, strength: float, fft_size: int) -> Singles:
    """For the bins of a real FFT: gains that flatten the spectrum of `x` (channels by frames), wholly at strength 1.

    Steady partials match any passage that has the same notes, and an AR model predicts them anyway. Whitening turns
    them down, so that a match has to share the attacks and fluctuations that the model cannot predict.
    """
    power = power_of(analyse(x, frame_size(frame_ms, round(rate)), 4, 2)).mean(axis=(0, 1))
    gains = (power / (power.max() + 1e-30) + WHITENING_FLOOR) ** (-strength / 2)
    bins = np.linspace(0, len(power) - 1, fft_size // 2 + 1)
    return np.asarray(np.interp(bins, np.arange(len(power)), gains), np.float32)
