"""Estimates the lean: how far the mix should favour one channel.

With the channels matched, their mean M holds all the music, and half their difference S holds none. The mix is
M + g S, and the lean g runs from right alone at -1 to left alone at 1. It is fitted by maximum likelihood, as if the
mix were Gaussian with its own variance in each small patch of time and frequency. So the quiet patches between the
notes decide, and little music is cancelled by chance.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Floats, Ints


class Products(NamedTuple):
    """Frames by bins."""

    mean: Floats  # M times M
    mixed: Floats  # M times S
    side: Floats  # S times S


def band_centres(starts: Ints, bins: int) -> Floats:
    return np.asarray((starts + np.append(starts[1:], bins) - 1) / 2)


def by_bin(leans: Floats, starts: Ints, bins: int) -> Floats:
    """From a lean for each band to one for each bin, in straight lines between the bands' centres."""
    centres = band_centres(starts, bins)
    return np.asarray(leans @ np.array([np.interp(np.arange(bins), centres, row) for row in np.eye(len(starts))]))


def bin_weights_of(side: Floats, starts: Ints) -> Floats:
    """How much each bin counts, given its usual power of S. Those with little noise must not decide for the rest."""
    widths = np.diff(starts, append=len(side))
    return np.asarray(
        np.minimum(1, np.abs(side) / (np.add.reduceat(np.abs(side), starts) / widths + 1e-60).repeat(widths))
    )


def evidence_for_lean(
    products: Products, smoothed: Products, leans: Floats, starts: Ints, bin_weights: Floats
) -> Floats:
    """One step of reweighted least squares from `leans`, as three arrays of frames by bands: pull, evidence and chance.

    Summed over any frames, pull over evidence is the next estimate of g, and chance is the variance of pull.
    """
    g, side = by_bin(leans, starts, products.mean.shape[1]), np.abs(smoothed.side)
    variance = np.maximum(
        smoothed.mean + g * (2 * smoothed.mixed + g * side), 1e-9 * (abs(smoothed.mean) + side) + 1e-24
    )
    # Where S is slight beside the mix, it may be music that the matching left, so such tiles get little weight.
    weight = bin_weights * side / (variance + side)
    weighted = products.side * weight / variance
    banded = partial(np.add.reduceat, indices=starts, axis=-1)
    return np.array([-banded(products.mixed * weight / variance), banded(weighted), banded(weighted * weight) / 2])
