"""What an analogue dropout took away. Positions and levels are as in `dips.py`.

A network estimates the loss over time and frequency. It was trained to leave a band alone when in doubt, since a gain
of twice the loss is worse than none. Where the other channel has the same sound, the network sees that too.
"""

import numpy as np
from scipy import special

from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.dsp.stft import synthesise
from restore_cli.stages.dropouts import dips
from restore_cli.stages.dropouts.dips import AFTER, BAND_HZ, BEFORE, INNER_CELLS, INSIDE, OVERLAP, Levels

MOST_GAIN_DB = 40  # the most that a repair raises any band
LEEWAY_DB = 3  # how far a band may be raised above the louder side of the dip, since levels fluctuate
SHAPES = 5  # in `loss_shapes`
TREBLE_BAND = 9  # at 5.6 kHz, from which spacing loss is extrapolated downwards
# A level may be this far under its sides by chance. Each further dB vouches for this many of the network's estimate.
FLUCTUATION_DB, SHOWN_FACTOR = 1, 3


def loss_shapes(hertz: Floats) -> Floats:
    """Curves over frequency, of which a dropout's loss in dB is a weighted sum.

    The third is spacing loss, which is proportional to frequency (Wallace's law), and shedding oxide gives the first
    two. The last two raise the treble alone, for when the notes under it hide how much they lost.
    """
    relative = np.minimum(hertz, BAND_HZ[-1]) / 4000
    return np.vstack([relative ** np.array([[0], [0.5], [1]]), (relative - np.array([[0.125], [0.4]])).clip(0)])


def pictures(levels: Levels, partner: Levels | None, starts: np.ndarray, ends: np.ndarray) -> Singles:
    """The network's input, shaped (spans, bands, features): the dip, and its level against the partner's."""
    ratios = np.zeros((len(starts), len(BAND_HZ), len(dips.CELL_EDGES) - 1))
    if partner:
        ratios = dips.cells_db(levels, starts, ends) - dips.cells_db(partner, starts, ends)
        ratios -= (ratios[..., BEFORE] + ratios[..., AFTER]).mean(axis=2, keepdims=True) / 2
    parts = dips.pictures(levels, starts, ends), np.arcsinh(ratios / 3), np.full_like(ratios[..., :1], bool(partner))
    return np.concatenate(parts, axis=2, dtype=np.float32)


def losses_db(levels: Levels, partner: Levels | None, starts: np.ndarray, ends: np.ndarray) -> Floats:
    """The loss in some dips near one another, shaped (spans, inner cells, bands)."""
    outputs = dips.read_bands("dip_loss_bands", "dip_loss", pictures(levels, partner, starts, ends))
    losses = 3 * np.logaddexp(0, outputs).reshape(-1, INNER_CELLS, SHAPES) @ loss_shapes(BAND_HZ)
    return np.asarray(losses * _shown_shares(losses, dips.cells_db(levels, starts, ends), bool(partner))[:, None])


def _shown_shares(losses: Floats, cells: Floats, has_partner: bool) -> Floats:
    """Spans by bands: the share of the estimated loss that is made good.

    Spacing loss always is. More than that, in the loud bands, may be a note that happened to fade, so it must be
    shown: by a level that is clearly under the quieter side, or by the same tape's other dips.
    """
    if has_partner:
        return np.ones((len(losses), len(BAND_HZ)))
    core = losses[..., TREBLE_BAND] ** 2 + 1e-9
    core /= core.sum(axis=1, keepdims=True)
    totals, inside = np.einsum("sc,scb->sb", core, losses) + 1e-6, np.einsum("sc,sbc->sb", core, cells[..., INSIDE])
    spacing = np.minimum(totals, np.outer(totals[:, TREBLE_BAND], BAND_HZ / BAND_HZ[TREBLE_BAND]))
    weights = special.softmax((inside + totals) * np.log(10) / 10, axis=1)  # by power
    sides = np.array([cells[..., side].mean(axis=2) for side in (BEFORE, AFTER)]) - inside - spacing
    shown, unbiased = ((weights * each).sum(axis=1) for each in (sides.min(axis=0), sides.mean(axis=0)))
    if len(shown) > 2:
        shown = np.maximum(shown, [np.median(np.delete(unbiased, index)) for index in range(len(shown))])
    shares = SHOWN_FACTOR * (shown - FLUCTUATION_DB) / ((weights * (totals - spacing)).sum(axis=1) + 1e-6)
    return np.asarray((spacing + shares.clip(0, 1)[:, None] * (totals - spacing)) / totals)


def lost_sound(x: Floats, rate: int, levels: Levels, loss_db: Floats, start: int, end: int) -> Floats:
    """What the dip between these frames took away. `levels` are those of `x`, and `loss_db` is from `losses_db`."""
    hop = dips.hop_frames(rate)
    first, last = max(0, start // hop - 2 * OVERLAP), end // hop + 2 * OVERLAP
    part = x[first * hop : last * hop]
    spectra = dips.spectra_of(part, rate)
    hertz = np.arange(spectra.shape[1]) * rate / (OVERLAP * hop)
    places = (np.arange(first, first + len(spectra)) * hop - start) / (end - start)
    knots = np.concatenate([[0], (np.arange(INNER_CELLS) + 0.5) / INNER_CELLS, [1]])

    def at_hops(cells: np.ndarray) -> Floats:
        return np.array([np.interp(places, knots, row) for row in np.pad(cells, ((0, 0), (1, 1)))]).T

    # Noise that was added after the tape did not dip. To avoid boosting it, limit each band to the level around.
    cells = dips.cells_db(levels, np.array([start / hop]), np.array([end / hop]))[0]
    louder = np.maximum(cells[:, BEFORE].max(axis=1), cells[:, AFTER].max(axis=1))[:, None]
    headroom = np.clip(louder - cells[:, INSIDE] + LEEWAY_DB * (louder > LEEWAY_DB - dips.RANGE_DB), 0, MOST_GAIN_DB)
    gains_db = at_hops(np.minimum(loss_db.T, headroom))
    at_zero = (gains_db[:, :2] @ [BAND_HZ[1], -BAND_HZ[0]] / (BAND_HZ[1] - BAND_HZ[0])).clip(0, gains_db[:, 0])
    gains_db = np.array(
        [np.interp(hertz, [0, *BAND_HZ, 24_000], [low, *row, 0]) for low, row in zip(at_zero, gains_db)]
    )
    gains = 10 ** (gains_db / 20)
    lost = synthesise(spectra * (gains - 1), len(part), OVERLAP, 2)[start - first * hop : end - first * hop]
    inwards = np.minimum(np.arange(len(lost)), np.arange(len(lost))[::-1])
    return np.asarray(lost * np.minimum(1, inwards / hop))
