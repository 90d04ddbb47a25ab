"""The noise of one block as the filters need it: the power in each tile of an STFT, at any frame length."""

from functools import lru_cache

import numpy as np

from restore_cli.dsp.arrays import Singles
from restore_cli.stages.hiss.bands import spread, step_frames
from restore_cli.stages.hiss.steady import SteadyNoise, over_floor

# The steady noise's detail is trusted where its power is 0.3 to 1.4 times the floor's, and not at all beyond 0.1 or 4
# times. Far over the floor it is held notes. Under the floor, the noise throbs or crackles.
AGREEMENT_LOGS = np.log([0.1, 0.3, 1.4, 4.0])
LEAKAGE = 1 / 6  # the share of a line's power that a Hann window puts in each neighbouring bin


class Noise:
    def __init__(self, floor: Singles, steady: SteadyNoise, rate: int) -> None:
        """`floor` is powers, as steps by bands."""
        self.floor, self.steady, self.rate = floor, steady, rate
        # In the steady noise's detail, from 0 to 1 in each band.
        self.trust = np.interp(over_floor(steady, np.log(floor).mean(axis=0)), AGREEMENT_LOGS, (0, 1, 1, 0))
        trusted = steady.detail * spread(self.trust, step_frames(rate), rate)[: len(steady.detail)]
        self._ratios = np.exp([trusted, steady.detail])

    def in_bands(self, hop: int, frames: int) -> Singles:
        """The floor at each frame. Step n starts at sample n * step, and frame n is centred on sample n * hop."""
        return np.asarray(_interpolation(len(self.floor), hop / step_frames(self.rate), frames) @ self.floor)

    def in_tiles(self, size: int, hop: int, frames: int, factor: float = 1) -> Singles:
        tiles = spread(self.in_bands(hop, frames), size, self.rate)
        tiles *= np.float32(factor) * self.details(size)[0]
        return tiles

    def details(self, size: int) -> Singles:
        """The power in each bin over that of the bands, as frames of this size see it: what is trusted, and all."""
        step, ratios = step_frames(self.rate), self._ratios
        if size < step:
            width = step // size
            edges = np.maximum(np.arange(0, ratios.shape[1], width) - width // 2, 0)
            ratios = np.add.reduceat(ratios, edges, axis=1) / np.diff(edges, append=ratios.shape[1])
            ratios[:, 1:-1] += LEAKAGE * np.diff(ratios, 2)
        details, ratios = np.ones((2, size // 2 + 1), np.float32), ratios.repeat(max(1, size // step), axis=1)
        details[:, : ratios.shape[1]] = ratios[:, : details.shape[1]]
        return details


@lru_cache(32)
def _interpolation(steps: int, hop_steps: float, frames: int) -> Singles:
    """A matrix of frames by steps."""
    places = np.clip(np.arange(frames) * hop_steps - 0.5, 0, steps - 1)
    return np.asarray(np.maximum(1 - np.abs(places[:, None] - np.arange(steps)), 0), np.float32)
