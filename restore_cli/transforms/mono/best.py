"""`--mono best`: the quietest mix of two channels that carry one signal, chosen by band and over time.

The channels are usually the two walls of a mono groove. `matching.py` makes their music equal, and `leaning.py` defines
the lean, which says how far the mix favours one of them. Channels that are not one signal get a plain mix instead.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_dilation, binary_opening, uniform_filter, uniform_filter1d

from restore_cli.analysis.channels import channel_relations
from restore_cli.dsp.arrays import Flags, Floats
from restore_cli.dsp.stft import analyse, frame_size, power_of, synthesise
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.transformed import Transformed
from restore_cli.streaming.source import Source, read_faded
from restore_cli.streaming.workers import Workers
from restore_cli.transforms.mono import WEIGHTS
from restore_cli.transforms.mono.leaning import Products, by_bin, evidence_for_lean
from restore_cli.transforms.mono.matching import FRAME_MS, Match, match_channels
from restore_cli.transforms.mono.own_sound import OwnSound

# Channels that might be one signal differ by little but noise, and `own_sound.py` guards any music in the difference.
LEAST_MONO_PROBABILITY = 0.25
TILE = (3, 5)  # frames by bins, over which a variance is measured
SLOW_FRAMES, QUICK_FRAMES = 65, 3  # three quarters of a second for steady noise, and 35 ms for a burst
PASSES = (SLOW_FRAMES, QUICK_FRAMES, QUICK_FRAMES)  # each refines the lean, from the evidence of so many frames
SIGNIFICANT_VARIANCES = 25  # five standard deviations: a smaller departure from the steadier lean is taken for chance
PRIOR_EVIDENCE = 1  # for the steadier lean, which therefore holds where the audio says nothing
SHORTEST_DROPOUT_FRAMES = 4  # longer than a click
MARGIN_FRAMES = SLOW_FRAMES // 2 + 16
PIECE_FRAMES, PIECE_SAMPLES = 256, 2**18  # the most STFT frames, and the most samples, that are mixed at once
HELD_BYTES_A_SAMPLE = 160  # of the output


class PlainMix(NamedTuple):
    name: str  # a key of WEIGHTS
    reason: str


class MatchedMix(NamedTuple):
    match: Match
    own_sound: OwnSound


class BestMix(Transformed):
    def __init__(self, base: Source) -> None:
        super().__init__(base, "made mono (best)")
        self.channels, self._hop, self._workers = 1, frame_size(FRAME_MS, base.rate) // 2, Workers()
        self._piece_samples = min(PIECE_FRAMES * self._hop, PIECE_SAMPLES)
        self.held_bytes = HELD_BYTES_A_SAMPLE * (self._piece_samples + 2 * MARGIN_FRAMES * self._hop)

    @cached_property
    def _mix(self) -> PlainMix | MatchedMix:
        """Chosen on first use, since a report reads the audio without calling `measure`."""
        (pair,) = channel_relations(self.base, self._workers)
        if pair.dead_channel is not None:
            return PlainMix(("right", "left")[pair.dead_channel], "the other channel is dead")
        polarity = -1 if pair.inverted_probability > 0.5 else 1
        if pair.mono_probability >= LEAST_MONO_PROBABILITY and (match := match_channels(self.base, polarity)):
            return MatchedMix(match, OwnSound(self.base, match.gains, self._workers))
        return PlainMix("sum" if polarity > 0 else "vertical", "the channels do not hold the same sound")

    def measure(self, context: Context) -> None:
        self._workers = context.workers
        if self.frames and isinstance(mix := self._mix, PlainMix):
            self.words = f"made mono ({mix.name}, since {mix.reason})"

    def read(self, start: int, stop: int) -> Floats:
        if start == stop:
            return np.empty((1, 0))
        if isinstance(mix := self._mix, PlainMix):
            return np.asarray(np.array([WEIGHTS[mix.name]]) @ read_faded(self.base, start, stop))
        size = self._piece_samples
        return np.hstack([self._piece(mix, at, min(at + size, stop)) for at in range(start, stop, size)])[None]

    def _piece(self, mix: MatchedMix, start: int, stop: int) -> Floats:
        """The reference channel, plus the change that makes it the mix. Equal channels thus pass bit for bit."""
        match, hop = mix.match, self._hop
        first = (start // hop - MARGIN_FRAMES) * hop
        samples = read_faded(self.base, first, stop + MARGIN_FRAMES * hop)
        out = match.reference @ samples
        if not np.array_equal(samples[0], match.polarity * samples[1]):
            spectra = analyse(samples, 2 * hop, 2, 1)
            change = -np.tensordot(match.reference, spectra, 1)
            spectra *= match.gains[:, None]
            change += _mixed(spectra, match, mix.own_sound.at((first + hop * np.arange(len(change))) / self.rate))
            out += synthesise(change, len(out), 2, 1)
        return np.asarray(out[start - first : stop - first])


def _mixed(matched: np.ndarray, match: Match, has_own_sound: Flags) -> np.ndarray:
    """The mix's spectrum. `matched` is overwritten, and `has_own_sound` is channels by frames."""
    dropouts, (mean, side), starts = _dropouts(matched[..., match.midrange], match), matched, match.band_starts
    mean[:], side[:] = (mean + side) / 2, (mean - side) / 2
    products = Products(power_of(mean), mean.real * side.real + mean.imag * side.imag, power_of(side))
    smoothed = Products._make(uniform_filter(each, TILE) for each in products)
    leans = steadier = match.leans
    is_whole = ~(dropouts[0] | dropouts[1])
    for frames in PASSES:
        found = evidence_for_lean(products, smoothed, leans, starts, match.bin_weights) * is_whole[:, None]
        pull, evidence, chance = frames * uniform_filter1d(found, frames, axis=1)
        pull -= evidence * steadier
        belief = np.maximum(1 - SIGNIFICANT_VARIANCES * np.abs(chance) / (pull**2 + 1e-30), 0)
        leans = (steadier + belief * pull / (evidence + PRIOR_EVIDENCE)).clip(-1, 1)
        steadier = leans if frames == SLOW_FRAMES else steadier
    leans[dropouts[0]], leans[dropouts[1]] = -1, 1
    # A channel with sound of its own keeps at least half of the mix.
    leans = leans.clip(has_own_sound[0, :, None] - 1.0, 1.0 - has_own_sound[1, :, None])
    return np.asarray(mean + by_bin(leans, starts, mean.shape[1]) * side)


def _dropouts(midrange: np.ndarray, match: Match) -> Flags:
    """Channels by frames: where one has lost the music, and so is the quieter for the wrong reason.

    Noise in one channel lowers their coherence as much as it parts their levels. A dropout only parts the levels,
    unless it is so deep that the channel falls under its own usual floor.
    """
    powers = power_of(midrange).sum(axis=2) + 1e-24
    coherence = (midrange[0] * midrange[1].conj()).real.sum(axis=1).clip(min=0) ** 2 / powers.prod(axis=0)
    share = powers / powers[::-1]
    is_lost = (share < 0.1) & (powers < match.quiet_powers[:, None] / 4)
    other_has_music = (powers > 4 * match.noise_powers[:, None])[::-1]
    is_down = ((coherence - share > 0.25) | is_lost) & other_has_music
    return np.asarray(binary_dilation(binary_opening(is_down, np.ones((1, SHORTEST_DROPOUT_FRAMES))), np.ones((1, 7))))
