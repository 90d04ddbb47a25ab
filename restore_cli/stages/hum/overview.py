"""The cheap first look that the searches for a whine and for a phone's buzz share: one pass of long transforms."""

from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.dsp.stft import frame_size, power_of, spectra_at

FRAME_MS = 370
CLOCK_ERRORS = np.array([-3e-4, -1.5e-4, 0, 1.5e-4, 3e-4])  # of a digital recorder
# A harmonic is compared with these distances on each side, where a loop of 120 ms has lines as strong.
SIDES_HZ = np.array([-2, -1, 1, 2]) / 0.12


class LongSpectra(NamedTuple):
    powers: Singles  # frames by bins; the frames do not overlap
    bin_hertz: float

    @property
    def frame_seconds(self) -> float:
        return 1 / self.bin_hertz

    def scores(self, hertz: float, most_harmonics: int) -> Floats:
        """Frames by clock errors by harmonics: how far each stands out, in standard deviations for noise.

        No tile scores over 5, so a few loud notes cannot make a high total.
        """
        numbers = np.arange(1, min(most_harmonics, int(0.98 * self.powers.shape[1] * self.bin_hertz / hertz)) + 1)
        places = np.add.outer(np.outer(hertz * (1 + CLOCK_ERRORS), numbers), np.append(0, SIDES_HZ))
        tiles = self.powers[:, np.rint(places / self.bin_hertz).astype(int)] + 1e-30
        # In noise, a harmonic's share of the five tiles has a mean of 0.2 and a deviation of 0.16.
        return np.asarray((tiles[..., 0] / tiles.sum(axis=3) - 0.2) / 0.16)


def overview_of(x: Singles, rate: int) -> LongSpectra:
    size = frame_size(FRAME_MS, rate)
    return LongSpectra(power_of(spectra_at(x, np.arange(len(x) // size) * size, size, 2)), rate / size)
