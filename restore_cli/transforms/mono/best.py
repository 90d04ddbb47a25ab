"""The quietest mix of two walls, by band and over time."""

from functools import cached_property

import numpy as np
from scipy.ndimage import binary_dilation, binary_opening, uniform_filter, uniform_filter1d

from restore_cli.dsp.arrays import Flags, Floats
from restore_cli.dsp.stft import analyse, frame_size, power_of, synthesise
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.transformed import Transformed
from restore_cli.streaming.source import Source, read_faded
from restore_cli.transforms.mono.leaning import Products, by_bin, evidence_for_lean
from restore_cli.transforms.mono.walls import FRAME_MS, Match, Walls, survey

TILE = (3, 5)  # frames by bins, over which a variance is measured
SLOW_FRAMES, QUICK_FRAMES = 65, 3  # three quarters of a second for steady noise, and 35 ms for a burst
PASSES = (SLOW_FRAMES, QUICK_FRAMES, QUICK_FRAMES)
LEAST_SURPRISE = 25  # in variances: a smaller departure from the steadier mix is taken for chance
LEAST_EVIDENCE = 1
SHORTEST_DIP_FRAMES = 4  # longer than a click
MARGIN_FRAMES = SLOW_FRAMES // 2 + 16
PIECE_FRAMES, PIECE_SAMPLES = 256, 2**18
HELD_BYTES_A_SAMPLE = 160  # of the output


class BestMix(Transformed):
    def __init__(self, base: Source) -> None:
        super().__init__(base, "made mono (best)")
        self.channels, hop = 1, frame_size(FRAME_MS, base.rate) // 2
        self._piece_samples = min(PIECE_FRAMES * hop, PIECE_SAMPLES)
        self.held_bytes = HELD_BYTES_A_SAMPLE * (self._piece_samples + 2 * MARGIN_FRAMES * hop)

    @cached_property
    def _walls(self) -> Walls:
        return survey(self.base)

    def measure(self, context: Context) -> None:
        if self.frames and self._walls.match is None:
            side = {1.0: "left", 0.0: "right", 0.5: "sum"}[self._walls.weights[0]]
            self.words = f"made mono ({side}, since the channels do not hold the same sound)"

    def read(self, start: int, stop: int) -> Floats:
        if start == stop:
            return np.empty((1, 0))
        size = self._piece_samples
        return np.hstack([self._piece(first, min(first + size, stop)) for first in range(start, stop, size)])[None]

    def _piece(self, start: int, stop: int) -> Floats:
        walls, hop = self._walls, self._walls.size // 2
        first = (start // hop - MARGIN_FRAMES) * hop
        samples = read_faded(self.base, first, stop + MARGIN_FRAMES * hop)
        mix = walls.weights @ samples
        if walls.match and not np.array_equal(*samples):
            spectra = analyse(samples, walls.size, 2, 1)
            change = -np.tensordot(walls.weights, spectra, 1)
            spectra *= walls.match.gains[:, None]
            change += _mixed(spectra, walls, walls.match)
            mix += synthesise(change, len(mix), 2, 1)
        return np.asarray(mix[start - first : stop - first])


def _mixed(matched: np.ndarray, walls: Walls, match: Match) -> np.ndarray:
    """`matched` is overwritten."""
    dips, (mean, side), starts = _dips(matched[..., walls.midrange], match), matched, walls.band_starts
    mean[:], side[:] = (mean + side) / 2, (mean - side) / 2
    products = Products(power_of(mean), mean.real * side.real + mean.imag * side.imag, power_of(side))
    smoothed = Products._make(uniform_filter(each, TILE) for each in products)
    leans = steadier = match.leans
    for frames in PASSES:
        found = evidence_for_lean(products, smoothed, leans, starts, match.stakes) * ~(dips[0] | dips[1])[:, None]
        pull, evidence, chance = frames * uniform_filter1d(found, frames, axis=1)
        pull -= evidence * steadier
        belief = np.maximum(1 - LEAST_SURPRISE * np.abs(chance) / (pull**2 + 1e-30), 0)
        leans = (steadier + belief * pull / (evidence + LEAST_EVIDENCE)).clip(-1, 1)
        steadier = leans if frames == SLOW_FRAMES else steadier
    leans[dips[0]], leans[dips[1]] = -1, 1
    return np.asarray(mean + by_bin(leans, starts, mean.shape[1]) * side)


def _dips(midrange: np.ndarray, match: Match) -> Flags:
    """Walls by frames: where one has lost the music, and so is the quieter for the wrong reason.

    Noise on one wall lowers their coherence as much as it parts their levels. A dropout only parts the levels, unless
    it is so deep that the wall falls under its own usual floor.
    """
    powers = power_of(midrange).sum(axis=2) + 1e-24
    coherence = (midrange[0] * midrange[1].conj()).real.sum(axis=1).clip(min=0) ** 2 / powers.prod(axis=0)
    share = powers / powers[::-1]
    is_lost = (share < 0.1) & (powers < match.quiet_powers[:, None] / 4)
    other_has_music = (powers > 4 * match.own_powers[:, None])[::-1]
    dips = binary_opening(((coherence - share > 0.25) | is_lost) & other_has_music, np.ones((1, SHORTEST_DIP_FRAMES)))
    return np.asarray(binary_dilation(dips, np.ones((1, 7))))
