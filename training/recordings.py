"""The recordings in a work folder, by split and category. `python -m training material` puts them there."""

from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

# Networks are fitted on `learn`, and constants and checkpoints are chosen on `check`. `test` is only for final figures.
Split = Literal["learn", "check", "test"]
# All but `noise` are wanted sound. `noise` is the damage of a medium, with no programme.
Category = Literal["music", "speech", "ambience", "percussion", "noise"]
Audio = NDArray[np.float32]

INDEX = "index.json"
RATE = 44100  # of what is synthesised, and of most examples


class Recording(msgspec.Struct, frozen=True):
    path: str  # relative to the work folder in the index, and absolute once loaded
    source: str  # a package, a repository or "synthesised"
    split: Split
    category: Category
    kind: str  # such as "rock", "organ", "applause" or "disc"
    rate: int
    channels: int
    frames: int

    @property
    def name(self) -> str:
        return f"{self.source}/{Path(self.path).stem}"

    @property
    def seconds(self) -> float:
        return self.frames / self.rate

    def read(self, start_seconds: float = 0, seconds: float | None = None, rate: int | None = None) -> Audio:
        """Frames by channels, at `rate` or else at its own. It is shorter than asked where the recording ends."""
        frames = -1 if seconds is None else round(seconds * self.rate)
        audio: Audio = soundfile.read(
            self.path, frames, round(start_seconds * self.rate), dtype="float32", always_2d=True
        )[0]
        if rate not in (None, self.rate):
            audio = soxr.resample(audio, self.rate, rate)
        return audio

    def excerpt(self, generator: np.random.Generator, seconds: float, rate: int | None = None) -> Audio:
        """As `read`, from a random place."""
        return self.read(generator.uniform(0, max(0, self.seconds - seconds)), seconds, rate)


@cache
def _index(work: Path) -> list[Recording]:
    listed = msgspec.json.decode((work / INDEX).read_bytes(), type=list[Recording])
    return [msgspec.structs.replace(each, path=str(work.resolve() / each.path)) for each in listed]


def recordings(work: Path, split: Split, category: Category, kind: str | None = None) -> list[Recording]:
    return [
        each for each in _index(work) if (each.split, each.category) == (split, category) and kind in (None, each.kind)
    ]
