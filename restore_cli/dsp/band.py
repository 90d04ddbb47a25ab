"""The band that a channel really occupies. A resampler, a codec or a steep filter leaves the rest empty."""

from typing import NamedTuple

import numpy as np

from restore_cli.dsp.stft import frame_size, power_of, spectra_at

FRAME_MS, MOST_FRAMES = 11.6, 48
LOWEST_EDGE_HZ = 3000
# An edge is a cliff in the spectrum. As multiples of its frequency, the audio must be present from SHOULDER up to it,
# and CLIFF_DB lower everywhere above CLIFF. Music by itself falls more gently than that.
SHOULDER, CLIFF, CLIFF_DB = 0.75, 1.07, 15
BEYOND = 1.3  # likewise a multiple: where even the mean over all frames, clicks included, must be empty
FLOOR_DB = -8  # of `Band.floor`, against the level just under the edge
FULLEST = 0.48  # the highest edge that a sample rate can hold, as a share of that rate


class Band(NamedTuple):
    edge_hz: float
    # The power of white noise a little weaker than the audio at the edge. A predictor that is fitted as if this were
    # added does not amplify the empty part of the spectrum.
    floor: float

    def stride(self, rate: int) -> int:
        """The largest factor by which the audio can be decimated without aliasing."""
        return max(1, int(FULLEST * rate / self.edge_hz))


def occupied_band(x: np.ndarray, rate: int) -> Band:
    """From the median spectrum of frames spread through `x`. With no cliff, the band reaches half the rate."""
    size, whole = frame_size(FRAME_MS, rate), Band(rate / 2, 0.0)
    starts = np.linspace(0, max(0, len(x) - size), min(MOST_FRAMES, len(x) // size)).astype(np.int64)
    powers = power_of(spectra_at(x, starts, size, 4)) if len(starts) else np.empty((0, 1))
    powers = powers[powers.any(axis=1)]
    if len(powers) < 4:
        return whole
    typical = np.convolve(np.sort(powers, axis=0)[len(powers) // 2], np.ones(3) / 3, "same")
    edges = np.arange(round(LOWEST_EDGE_HZ * size / rate), int(len(typical) / CLIFF) - 2)
    above = np.maximum.accumulate(typical[::-1])[::-1][np.ceil(CLIFF * edges).astype(int) + 1]
    shoulders = np.minimum.reduceat(typical, np.column_stack([SHOULDER * edges, edges]).astype(int).ravel())[::2]
    depths = shoulders / (above + 1e-30)
    if not len(edges) or depths.max() < 10 ** (CLIFF_DB / 10):
        return whole
    first = int(np.argmax(depths >= 10 ** (CLIFF_DB / 10)))
    level = shoulders[first]
    edge = edges[first] + np.argmax(typical[edges[first] :] < level / 10)
    band = Band(float(edge * rate / size), float(level * 10 ** (FLOOR_DB / 10)))
    if band.stride(rate) > 1:
        # Dull music leaves the treble as empty as a resampler does, but its clicks still reach up there.
        mean = power_of(spectra_at(x.astype(np.float32), np.arange(0, len(x) - size, size // 2), size, 4)).mean(axis=0)
        return band if mean[round(BEYOND * edge) :].mean() < level * 10 ** (-CLIFF_DB / 10) else whole
    return band
