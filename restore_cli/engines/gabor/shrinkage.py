"""The Gabor model's closed-form estimate: a Wiener gain from each bin's power, averaged over three frames."""

import numpy as np

from restore_cli.dsp.arrays import Singles
from restore_cli.dsp.jit import kernel


def shrink(spectra: np.ndarray, threshold: np.ndarray | float) -> np.ndarray:
    """In place, on channels by frames by bins. `threshold` is a power, or one for each bin, or for each frame and bin.

    Channels share one gain, so nothing moves between them.
    """
    channels, _, bins = spectra.shape
    weights = np.empty((len(np.atleast_2d(threshold)), bins), np.float32)
    _shrink(spectra.view(np.float32), np.divide(1 / channels, threshold, out=weights))
    return spectra


@kernel
def _shrink(spectra: Singles, weights: Singles) -> None:
    """`spectra` is complex viewed as real, so real and imaginary parts alternate along its last axis."""
    frames, bins = spectra.shape[1], weights.shape[1]
    powers, gain = np.zeros((3, bins), np.float32), np.empty(bins, np.float32)
    for frame in range(-1, frames):
        before, now, after = powers[(frame + 2) % 3], powers[frame % 3], powers[(frame + 1) % 3]
        after[:] = 0
        for channel in range(len(spectra)):
            row, weight = spectra[channel, min(frame + 1, frames - 1)], weights[min(frame + 1, len(weights) - 1)]
            for k in range(bins):
                after[k] += weight[k] * (row[2 * k] * row[2 * k] + row[2 * k + 1] * row[2 * k + 1])
        if frame < 0:
            for k in range(bins):
                now[k] = after[k]
            continue
        for k in range(bins):
            mean = np.float32(0.25) * (before[k] + after[k]) + np.float32(0.5) * now[k]
            gain[k] = np.float32(1) - np.float32(1) / max(mean, np.float32(1))
        for channel in range(len(spectra)):
            row = spectra[channel, frame]
            for k in range(bins):
                row[2 * k] *= gain[k]
                row[2 * k + 1] *= gain[k]
