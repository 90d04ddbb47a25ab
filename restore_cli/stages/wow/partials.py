"""Tracking the pitch of each partial, and cutting the tracks into short pieces.

Pitch is the natural logarithm of frequency, so 0.01 is 1%. A step is one hop of the analysis. "Swell" is the change in
a partial's log amplitude over one step, in nepers (1 neper is 8.7 dB).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from restore_cli.dsp.arrays import Flags, Floats, Ints, Singles, expand
from restore_cli.dsp.elementary import take_logs
from restore_cli.dsp.jit import kernel

RATE = 12_800  # Hz, of the audio that is analysed
FRAME = 1280  # samples: 100 ms
HOP = 128  # samples: 10 ms
STEPS_PER_SECOND = RATE // HOP
STEPS_AT_ONCE = 127  # their spectra stay in the processor's cache
LOWEST_HZ, HIGHEST_HZ = 40, 5600
PROMINENCE = 0.6  # nepers by which a peak must exceed the mean of the bins around it
NEIGHBOUR_BINS = 12  # on each side, for that mean
DEEPEST = 9.0  # nepers under the frame's strongest partial; lower ones may be the window's own sidelobes
FASTEST_SWELL = 0.3  # nepers a step; a faster change is the start or end of a note, and ends the track
SHORTEST_STEPS, LONGEST_STEPS = 12, 80  # shorter tracks are dropped, and longer ones are cut into pieces
LOCAL_STEPS = 10  # on each side of a step, over which local variances are averaged
FINEST_PITCH = 6e-5  # floor on the standard deviation of any partial's pitch
COARSEST_PITCH = 0.006  # a piece whose pitch has a larger standard deviation is dropped
MOST_PER_SECOND = 60  # pieces; those with the least noise and greatest length are kept


@dataclass(frozen=True)
class Pieces:
    """Short stretches of partials. `pitch` and `noise` hold all their steps, end to end; the rest, a value a piece."""

    starts: Ints  # in steps
    lengths: Ints
    hertz: Floats
    noise: Floats  # the variance of pitch that noise and neighbouring partials account for
    pitch: Floats

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def steps(self) -> Ints:
        """When each value of `pitch` was measured."""
        return expand(self.starts, self.starts + self.lengths)

    @cached_property
    def _firsts(self) -> Ints:
        return np.cumsum(self.lengths) - self.lengths

    def mean(self, values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values, self._firsts) / self.lengths)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Each piece's value at each of its steps."""
        return values.repeat(self.lengths)

    def centred(self, values: Floats, weights: Floats) -> Floats:
        """The values less each piece's weighted mean."""
        return np.asarray(values - self.spread(self.mean(values * weights) / self.mean(weights)))

    @cached_property
    def _surroundings(self) -> tuple[Ints, Ints]:
        places, firsts = np.arange(len(self.pitch)), self.spread(self._firsts)
        ends = firsts + self.spread(self.lengths)
        return np.maximum(places - LOCAL_STEPS, firsts), np.minimum(places + LOCAL_STEPS + 1, ends)

    def local(self, values: Floats) -> Floats:
        """The mean around each step, within its piece."""
        (firsts, ends), running = self._surroundings, np.concatenate([[0], values.cumsum()])
        return np.asarray((running[ends] - running[firsts]) / (ends - firsts))

    def select(self, chosen: Flags) -> "Pieces":
        steps = self.spread(chosen)
        return Pieces(
            self.starts[chosen], self.lengths[chosen], self.hertz[chosen], self.noise[steps], self.pitch[steps]
        )


def response(hertz: Floats) -> Floats:
    """The gain of the analysis window and hop for a pitch modulation at this rate."""
    cycles = hertz * FRAME / RATE + 1e-9
    return np.asarray(np.sinc(cycles) / (1 - cycles**2) * np.sinc(hertz / STEPS_PER_SECOND))


def find_pieces(samples: Floats) -> Pieces:
    """`samples` is one channel at `RATE`. Step `n` is centred on sample `n * HOP`."""
    padded = np.pad(samples / (np.abs(samples).max() + 1e-30), (FRAME + HOP) // 2).astype(np.float32)
    frames, window = sliding_window_view(padded, FRAME)[::HOP], np.hanning(FRAME + 1)[:-1].astype(np.float32)
    peaks = np.zeros((2, len(frames) - 1, HIGHEST_HZ * FRAME // RATE + 1), np.float32)
    for first in range(0, len(frames) - 1, STEPS_AT_ONCE):
        spectra = fft.rfft(frames[first : first + STEPS_AT_ONCE + 1] * window)
        turns = spectra[1:] * spectra[:-1].conj()
        _peaks(0.5 * take_logs(np.abs(turns) + np.float32(1e-12)), turns, *peaks[:, first:])
    starts, lengths, hertz, swell = _follow(*peaks)
    raw = Pieces(starts, lengths, np.empty(0), np.empty(0), np.log(hertz))
    middle = raw.mean(hertz)
    # Additive noise disturbs a partial's log amplitude as much as its phase, while wow disturbs only the phase.
    # So the variance of the swell estimates the noise in the pitch.
    swell_variance = np.abs(raw.local(swell**2) - raw.local(swell) ** 2)
    noise = swell_variance * (STEPS_PER_SECOND / (2 * np.pi * hertz)) ** 2 + FINEST_PITCH**2
    pieces = Pieces(starts, lengths, middle, noise, raw.centred(raw.pitch, 1 / noise))
    return pieces.select(_clearest(pieces) & (pieces.mean(1 / noise) > COARSEST_PITCH**-2))


def _clearest(pieces: Pieces) -> Flags:
    seconds = (pieces.starts + pieces.lengths // 2) // (STEPS_PER_SECOND // 2)
    order = np.lexsort((-pieces.mean(1 / pieces.noise) * pieces.lengths**2, seconds))
    ranks = np.empty(len(pieces), np.int64)
    ranks[order] = np.arange(len(pieces)) - np.searchsorted(seconds[order], seconds[order])
    return ranks < MOST_PER_SECOND // 2


@kernel
def _peaks(levels: Singles, turns: np.ndarray, hertz: Singles, heights: Singles) -> None:
    """Write each spectral peak's frequency, from its phase advance over one hop, and its level."""
    sums = np.zeros(levels.shape[1] + 1)
    for step, level in enumerate(levels):
        least = -np.inf
        for k in range(len(level)):
            sums[k + 1], least = sums[k] + level[k], max(least, level[k] - DEEPEST)
        for k in range(LOWEST_HZ * FRAME // RATE, HIGHEST_HZ * FRAME // RATE):
            first, stop = max(0, k - NEIGHBOUR_BINS), k + NEIGHBOUR_BINS + 1
            if level[k] < max(least, (sums[stop] - sums[first]) / (stop - first) + PROMINENCE):
                continue
            if level[k] <= level[k - 1] or level[k] < level[k + 1]:
                continue
            offset = ((np.angle(turns[step, k]) / (2 * np.pi) - k * HOP / FRAME + 0.5) % 1 - 0.5) * FRAME / HOP
            if abs(offset) < 1:
                tilt, bend = level[k + 1] - level[k - 1], 2 * level[k] - level[k - 1] - level[k + 1]
                hertz[step, k], heights[step, k] = (k + offset) * RATE / FRAME, level[k] + tilt**2 / (8 * bend)


@kernel
def _follow(hertz: Singles, heights: Singles) -> tuple[Ints, Ints, Floats, Floats]:
    """Link peaks into tracks, and cut those into pieces: starts, lengths, then each step's frequency and swell."""
    most = np.count_nonzero(hertz)
    starts, lengths = np.empty(most // SHORTEST_STEPS + 1, np.int64), np.empty(most // SHORTEST_STEPS + 1, np.int64)
    frequencies, swells, pieces, used = np.empty(most), np.empty(most), 0, 0
    for first in range(len(hertz)):
        for first_bin in np.flatnonzero(hertz[first]):
            k, count = int(first_bin), 0
            while first + count + 1 < len(hertz):
                step, following = first + count, -1
                for near in range(k - 1, k + 2):
                    if abs(hertz[step + 1, near] - hertz[step, k]) < 3 + 0.003 * hertz[step, k]:
                        following = near
                swell = heights[step + 1, following] - heights[step, k]
                if following < 0 or abs(swell) > FASTEST_SWELL:
                    break
                frequencies[used + count], swells[used + count] = hertz[step, k], swell
                hertz[step, k], k, count = 0, following, count + 1
            if count >= SHORTEST_STEPS:
                parts = -(-count // LONGEST_STEPS)
                for part in range(parts):
                    starts[pieces] = first + part * count // parts
                    lengths[pieces] = first + (part + 1) * count // parts - starts[pieces]
                    pieces += 1
                used += count
    return starts[:pieces], lengths[:pieces], frequencies[:used], swells[:used]
