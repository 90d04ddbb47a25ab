"""How unlike two sounds are to the ear, as a loss: their levels in auditory bands, and how those levels move.

Warble, smeared attacks and a floor that breathes all cost little in squared error, and much here. The second measure
is the structural similarity of neurograms (Hines and Harte, 2012), on a plainer model of the ear.
"""

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.surface import a_weights
from restore_cli.dsp.stft import window
from training.recordings import RATE

FRAME, HOP = 2048, 512
BANDS, LOWEST_HZ, HIGHEST_HZ = 104, 70, 17_000  # about three to an equivalent rectangular bandwidth
THRESHOLD = 1e-6  # of the programme's A-weighted power: the least that is heard in one band
PATCH = (6, 5)  # frames by bands
LEAST_MOVEMENT_DB = 2.5  # levels that move less within a patch count as flat

A_POWERS = torch.from_numpy(a_weights(FRAME, RATE)) ** 2
_WINDOW = torch.from_numpy(window(FRAME, 2, np.dtype(np.float32)))


def _filter_bank() -> Tensor:
    """Bins by bands, from a bin's power to the A-weighted power in a band."""
    places = np.log(np.fft.rfftfreq(FRAME, 1 / RATE) + 229)  # evenly spaced on the ear's scale (Glasberg and Moore)
    centres, spacing = np.linspace(np.log(LOWEST_HZ + 229), np.log(HIGHEST_HZ + 229), BANDS, retstep=True)
    widths = np.maximum(1.3 * spacing, RATE / FRAME / np.exp(centres))
    triangles = np.maximum(1 - np.abs(places[:, None] - centres) / widths, 0) * spacing / widths
    return torch.from_numpy(triangles).float() * A_POWERS.clamp(min=0.03)[:, None] * 2 / FRAME


_FILTER_BANK = _filter_bank()


def powers(x: Tensor) -> Tensor:
    """From channels by samples to frames by bins."""
    spectra = torch.fft.rfft(x.unfold(-1, FRAME, HOP) * _WINDOW)
    return (spectra.real.square() + spectra.imag.square()).mean(0)


def differences(heard: Tensor, wanted: Tensor, programme_power: float) -> tuple[Tensor, Tensor]:
    """From `powers`: the mean error of the levels in decibels, and the dissimilarity of their movement, from 0 to 2."""
    one, other = (10 * (each @ _FILTER_BANK / (THRESHOLD * programme_power) + 1).log10() for each in (heard, wanted))
    moments = torch.stack([one, other, one * other, one.square() + other.square()])
    mean, other_mean, product, squares = nn.functional.avg_pool2d(moments, PATCH, (3, 2))
    covariance, variances = product - mean * other_mean, squares - mean.square() - other_mean.square()
    flat = 2 * LEAST_MOVEMENT_DB**2
    return (one - other).abs().mean(), 1 - ((2 * covariance + flat) / (variances + flat)).mean()
