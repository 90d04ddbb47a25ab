"""Whether a channel holds anything but noise, hum, clicks and crosstalk from its neighbour.

Spectra are excerpts by frames by bins, or frames by bins for one excerpt. `training/channels.py` checks the limits.
"""

from typing import NamedTuple

import numpy as np

from restore_cli.analysis.channel_features import TINY, foreground, moving_partials, persistence
from restore_cli.dsp.arrays import Singles
from restore_cli.dsp.stft import power_of

# Pickups and tape heads part their channels by more than this. Anything louder is the programme, out of balance.
LOUDEST_CROSSTALK = 0.01
# What may remain of crosstalk after it is subtracted, as shares of its power and of the live channel's.
CROSSTALK_RESIDUE, LIVE_RESIDUE = 0.25, 1e-5
BAND_EDGES_HZ = (40, 250, 500, 800, 1200, 1800, 2700, 4000, 6000, 9000)  # wide enough to average out chance in noise
PARTIALS_HZ = (100, 4000)
WORD_FRAMES = 8  # about the length of a short word
LOWEST_TONE_HZ = 380  # the strong harmonics of hum lie below this


class Activity(NamedTuple):
    """Signs of sound in one excerpt."""

    swell_db: float  # the most that a band rises and falls again, for longer than a click
    brief_partials: float  # how well fine spectral detail lasts from frame to frame, over the best word's length
    partials: float  # the same over the whole excerpt
    tone_share: float  # of the power, that lies in steady lines above hum's: a line-up tone, or time code

    @property
    def score(self) -> float:
        """The strongest sign of sound, in units of its limit. Noise stays under 1."""
        return max(value / limit for value, limit in zip(self, NOISE_LIMITS))


# Each lies above the most that simulated hiss and hum reach. Those on partials have the least margin, since calling
# a dead channel live costs nothing.
NOISE_LIMITS = Activity(10.0, 0.085, 0.014, 0.1)
EVEN_SCORE, SCORE_SLOPE = 1.3, 8.0  # of the logistic curve from a score to a probability, which is not calibrated
# The other channel must plainly be live: a quarter of its excerpts score this, or it has a thousand times the power.
CLEAR_SOUND_SCORE, FAR_QUIETER = 1.5, 1e-3


class Crosstalk(NamedTuple):
    response: np.ndarray  # by bin, from the live channel to the other
    share: float  # of the live channel's power, that reaches the other


def crosstalk(live: np.ndarray, other: np.ndarray) -> Crosstalk:
    """A least-squares fit on the live channel's foreground, so that hum in both channels is not taken for it."""
    power = power_of(live)
    weights = foreground(power) + 1e-3
    products = weights * other * live.conj()
    shared, own = products.sum(axis=(0, 1)), (weights * power).sum(axis=(0, 1)) + TINY
    beyond_chance = power_of(shared) - power_of(products).sum(axis=(0, 1))
    # The median bin, since a line of hum can agree by chance with a note that lies on it.
    share = np.quantile(beyond_chance / own.astype(float) ** 2, 0.5, weights=own, method="inverted_cdf")
    return Crosstalk(shared / own, float(share))


class SilentChannel(NamedTuple):
    """A channel that has no sound in the excerpts."""

    side: int  # 0 or 1, in its pair
    leak: Crosstalk

    def activity(self, pair: np.ndarray, bin_hz: float) -> Activity:
        """In one excerpt of the pair, of what crosstalk does not explain."""
        own, live, response = pair[self.side], pair[1 - self.side], self.leak.response
        excused = power_of(live) * (CROSSTALK_RESIDUE * power_of(response) + LIVE_RESIDUE)
        return activity(power_of(own - response * live), excused, bin_hz)

    def sound_score(self, pair: np.ndarray, bin_hz: float) -> float:
        return self.activity(pair, bin_hz).score if pair[self.side].any() else 0.0


def suspect(spectra: np.ndarray, bin_hz: float) -> SilentChannel | None:
    """The channel of a pair that seems dead in these excerpts, if one does. Of two noises alone, neither is dead."""
    powers, excerpts = power_of(spectra), spectra.swapaxes(0, 1)
    levels = powers.sum(axis=(1, 2, 3), dtype=float)
    for side in np.argsort(levels).tolist():
        if not levels[1 - side]:
            continue
        found = SilentChannel(side, crosstalk(spectra[1 - side], spectra[side]))
        if found.leak.share > LOUDEST_CROSSTALK or any(found.sound_score(each, bin_hz) >= 1 for each in excerpts):
            continue
        if levels[side] < FAR_QUIETER * levels[1 - side]:
            return found
        scores = [activity(each, 0 * each, bin_hz).score for each in powers[1 - side]]
        if np.quantile(scores, 0.75) > CLEAR_SOUND_SCORE:
            return found
    return None


def dead_probability(score: float) -> float:
    """That a channel is dead, given the highest score of its excerpts."""
    return float(1 - np.tanh(SCORE_SLOPE * (score - EVEN_SCORE) / 2)) / 2


def activity(power: Singles, excused: Singles, bin_hz: float) -> Activity:
    """Of one excerpt. Whatever is weaker than `excused` does not count."""
    inside = slice(*(round(hertz / bin_hz) for hertz in PARTIALS_HZ))
    part, limit = power[:, inside], excused[:, inside]
    part = part * (part.sum(axis=1) > limit.sum(axis=1))[:, None]
    detail = moving_partials(part) * (part.mean(axis=0) > limit)
    lasting = persistence(detail)
    brief = np.convolve(lasting, np.ones(WORD_FRAMES) / WORD_FRAMES).max()
    overall = lasting.sum() / max(len(lasting), 8 * WORD_FRAMES - 1)
    return Activity(
        _swell_db(power, excused, bin_hz), float(brief), float(overall), _tone_share(power, excused, bin_hz)
    )


def _swell_db(power: Singles, excused: Singles, bin_hz: float) -> float:
    edges = np.rint(np.array(BAND_EDGES_HZ) / bin_hz).astype(int)
    edges = edges[edges <= power.shape[1]]
    levels, limits = (np.add.reduceat(each[:, : edges[-1]], edges[:-1], axis=1) + TINY for each in (power, excused))
    threes = np.array([levels[:-2], levels[1:-1], levels[2:]])
    held, quiet = threes.min(axis=0), np.median(threes, axis=0)  # a click can raise two frames, and not three
    before, after = np.minimum.accumulate(quiet), np.minimum.accumulate(quiet[::-1])[::-1]
    return float(10 * np.log10((held / np.maximum(np.maximum(before, after), limits[1:-1])).max()))


def _tone_share(power: Singles, excused: Singles, bin_hz: float) -> float:
    steady = (power - excused).mean(axis=0).clip(min=0)
    around = np.median(np.lib.stride_tricks.sliding_window_view(np.pad(steady, 10, "reflect"), 21), axis=1)
    lines = steady * (steady > 30 * around)
    return float(lines[round(LOWEST_TONE_HZ / bin_hz) :].sum() / ((power + excused).mean(axis=0).sum() + TINY))
