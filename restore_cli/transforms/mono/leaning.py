"""How far a mix should lean to one wall.

With the walls matched, their mean M holds all the music, and half their difference S holds none. The mix is M + g S,
from right alone at g = -1 to left alone at 1. The likeliest g is found as if the mix were Gaussian with a variance
for each tile, so the tiles between the notes decide, and little music is cancelled by chance.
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
    centres = band_centres(starts, bins)
    return np.asarray(leans @ np.array([np.interp(np.arange(bins), centres, row) for row in np.eye(len(starts))]))


def stakes_of(side: Floats, starts: Ints) -> Floats:
    """How much each bin counts, given its usual power of S. Those with little noise must not decide for the rest."""
    widths = np.diff(starts, append=len(side))
    return np.asarray(
        np.minimum(1, np.abs(side) / (np.add.reduceat(np.abs(side), starts) / widths + 1e-60).repeat(widths))
    )


def evidence_for_lean(products: Products, smoothed: Products, leans: Floats, starts: Ints, stakes: Floats) -> Floats:
    """Three arrays of frames by bands. Summed over any frames, the first over the second is a better g than `leans`,
    and the third is the variance that chance gives the first.
    """
    g, side = by_bin(leans, starts, products.mean.shape[1]), np.abs(smoothed.side)
    variance = np.maximum(
        smoothed.mean + g * (2 * smoothed.mixed + g * side), 1e-9 * (abs(smoothed.mean) + side) + 1e-24
    )
    say = stakes * side / (variance + side)  # what is left of the music in S is slight beside the mix, and has little
    weighted = products.side * say / variance
    banded = partial(np.add.reduceat, indices=starts, axis=-1)
    return np.array([-banded(products.mixed * say / variance), banded(weighted), banded(weighted * say) / 2])
