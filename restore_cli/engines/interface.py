"""What an engine is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import NamedTuple, TypeAlias

import numpy as np

from restore_cli.dsp.arrays import Flags, Floats
from restore_cli.engines import ENGINES


@dataclass(frozen=True)
class Window:
    """A stationary stretch of every channel, and what is still known of its damaged samples.

    A damaged sample is the music plus a Gaussian disturbance. `precision[c, t, k]` is the entry of
    the disturbance's inverse covariance for frames t and t - k; zeros mean that nothing is known.
    """

    samples: Floats  # channels by frames
    damaged: Flags
    precision: Floats
    channel: int  # the one to repair
    core: slice  # the frames that the window is there for; the rest is context
    rate: int
    order: int
    passes: int  # model fits for `ml`; the other engines scale their default iterations by it
    iterations: int | None = None
    burn_in: int | None = None
    seed: tuple[int, ...] = (0,)
    steady: range = range(0)  # the stationary stretch around the core, if the window reaches beyond it
    floor: float = 0.0  # the power of white noise that the model is to assume under the music

    def missing(self, channels: int | slice) -> Flags:
        """The damaged samples of which nothing is known."""
        return np.asarray(self.damaged[channels] & (self.precision[channels, :, 0] == 0))

    def generator(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


class Fill(NamedTuple):
    """One value for each damaged sample of the window's channel, in order of time."""

    estimate: Floats
    spread: Floats | None = None  # the posterior standard deviation


Engine: TypeAlias = Callable[[Window], Fill]


def load_engine(name: str) -> Engine:
    engine: Engine = import_module(ENGINES[name]).fill
    return engine
