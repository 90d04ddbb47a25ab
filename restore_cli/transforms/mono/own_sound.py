"""Finds where one channel of a mono recording has sound that the other lacks, such as an announcement on one track.

To the quietest mix that would be noise on one wall, to be left out. It differs from noise in having partials that last.
"""

from functools import partial

import numpy as np
from scipy.ndimage import binary_dilation, uniform_filter1d

from restore_cli.analysis.channel_features import SMOOTHING_BINS, moving_partials, persistence
from restore_cli.analysis.channel_spectra import HELD_BYTES, all_excerpts, bin_spacing_hz, frame_count, read_excerpt
from restore_cli.analysis.dead_channel import NOISE_LIMITS, PARTIALS_HZ, WORD_FRAMES
from restore_cli.dsp.arrays import Flags
from restore_cli.dsp.stft import power_of
from restore_cli.streaming.source import Source
from restore_cli.streaming.workers import Workers

# A channel's own sound counts where it has this many times the power of the other channel. That leaves out what
# imperfect matching and a worn groove's distortion leave of the music that they share.
LEAST_LEAD = 2
HOLD_FRAMES = 3 * WORD_FRAMES  # to each side, about a second: through consonants, pauses and decays


class OwnSound:
    def __init__(self, source: Source, gains: np.ndarray, workers: Workers) -> None:
        """`gains` match the channels' music. They are channels by bins, from 0 Hz to the Nyquist frequency."""
        self._frames_a_second = bin_spacing_hz(source.rate)
        self._flags = np.zeros((2, frame_count(source) + 1), bool)
        starts = all_excerpts(source) if frame_count(source) > WORD_FRAMES else []
        found = workers.map("looking for sound in one channel", partial(_in_excerpt, source, gains), starts, HELD_BYTES)
        for flags, start in zip(found, starts):
            self._flags[:, start : start + flags.shape[1]] |= flags
        self._flags = binary_dilation(self._flags, np.ones((1, 2 * HOLD_FRAMES + 1)))

    def at(self, seconds: np.ndarray) -> Flags:
        """Channels by times: whether the channel has sound of its own then."""
        return np.asarray(self._flags.take((seconds * self._frames_a_second).astype(int), axis=1, mode="clip"))


def _in_excerpt(source: Source, gains: np.ndarray, start: int) -> Flags:
    bin_hz = bin_spacing_hz(source.rate)
    spectra = read_excerpt(source, start)[..., slice(*(round(hertz / bin_hz) for hertz in PARTIALS_HZ))]
    hertz = (round(PARTIALS_HZ[0] / bin_hz) + np.arange(spectra.shape[-1])) * bin_hz
    spectra *= np.array([np.interp(hertz, np.linspace(0, source.rate / 2, len(row)), row) for row in gains])[:, None]
    difference = power_of(spectra[0] - spectra[1])
    # Smoothed, so that the choice of tiles does not favour chance peaks of noise.
    level, others = (uniform_filter1d(each, SMOOTHING_BINS) for each in (difference, power_of(spectra[::-1])))
    lasting = np.array([persistence(each) for each in moving_partials(difference) * (level > LEAST_LEAD * others)])
    return np.asarray(uniform_filter1d(lasting, WORD_FRAMES, mode="constant") > NOISE_LIMITS.brief_partials)
