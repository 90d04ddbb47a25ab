"""Whether the sound after an interruption is the one that came before it."""

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.stft import power_of, spectra_at


def side_shapes(x: Floats, start: int, end: int, size: int) -> Floats:
    """The magnitude spectra of `size` frames before and after, of unit length. Their product is 1 if they are alike."""
    spectra = power_of(spectra_at(x, np.array([start - size, end]), size, 2)) + 1e-20
    return np.asarray(np.sqrt(spectra / spectra.sum(axis=1, keepdims=True)))
