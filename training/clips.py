"""Random clips of one split, drawn by family, and a store for the examples that are made from them."""

import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import soxr
from numpy.random import Generator
from numpy.typing import NDArray

from benchmarks.surface import log_uniform
from training.recordings import RATE, Audio, Category, Recording, Split, recordings

Array = NDArray[Any]
Shares = Mapping[str, float]  # by family; they need not sum to one
Item = TypeVar("Item")

# A family is the recordings of some kinds within one category. Each network draws from them in shares of its own.
FAMILIES: dict[str, tuple[Category, tuple[str, ...]]] = {
    "orchestral": ("music", ("orchestral", "folk")),
    "electronic": ("music", ("electronic", "pop")),
    "rock": ("music", ("rock",)),
    "lossless": ("music", ("lossless",)),
    "medley": ("music", ("medley",)),
    "chords": ("music", ("piano", "strings", "organ", "choir")),
    "synthesiser": ("music", ("synthesiser",)),
    "speech": ("speech", ("prompts", "reading", "dialogue", "words")),
    "drums": ("percussion", ("loop", "hits")),
    "struck": ("percussion", ("struck",)),
    "ambience": ("ambience", ("weather", "water", "fire", "outdoors")),
    "applause": ("ambience", ("applause",)),
}
SURFACE_NOISE_KINDS = ("disc", "film", "static")
EXAMPLES_A_FILE = 400


@dataclass(frozen=True)
class Clips:
    work: Path
    split: Split
    scale: float = 1.0  # multiplies every count of examples

    @cached_property
    def families(self) -> dict[str, list[Recording]]:
        """Those that this split has."""
        found = {
            family: [each for kind in kinds for each in recordings(self.work, self.split, category, kind)]
            for family, (category, kinds) in FAMILIES.items()
        }
        return {family: members for family, members in found.items() if members}

    @cached_property
    def noises(self) -> list[Audio]:
        """Recorded surface noise, each frames by two channels at RATE."""
        found = (each for kind in SURFACE_NOISE_KINDS for each in recordings(self.work, self.split, "noise", kind))
        return [each.read(rate=RATE)[:, [0, -1]] for each in found]

    @cached_property
    def machines(self) -> list[Audio]:
        """Recorded fans, motors and fridges, in the same form."""
        return [each.read(rate=RATE)[:, [0, -1]] for each in recordings(self.work, self.split, "ambience", "machine")]

    def family(self, generator: Generator, shares: Shares) -> str:
        names = [name for name in shares if name in self.families] or list(self.families)
        weights = np.array([shares.get(name, 1) for name in names])
        return str(generator.choice(names, p=weights / weights.sum()))

    def clip(self, generator: Generator, frames: int, shares: Shares) -> Audio:
        """Frames by two channels at RATE, half the time at another speed. A recording that ends goes on backwards."""
        members = self.families[self.family(generator, shares)]
        recording = members[generator.integers(len(members))]
        speed = generator.choice([1, log_uniform(generator, 0.75, 1.4)])
        audio = recording.excerpt(generator, (frames + 8) * speed / RATE)
        if recording.rate * speed != RATE:
            audio = soxr.resample(audio, recording.rate * speed, RATE)
        return np.pad(audio[:, [0, -1]], ((0, max(0, frames - len(audio))), (0, 0)), "reflect")[:frames]

    def scaled(self, count: int) -> int:
        return max(4, round(count * self.scale))

    def examples(self, name: str, count: int, make: Callable[["Clips", range], Sequence[Item]]) -> list[Item]:
        """What `make` gives for this many seeds. It is kept under this name, since it costs as much as the training."""
        seeds, made = range(self.scaled(count)), []
        for part in (seeds[first : first + EXAMPLES_A_FILE] for first in seeds[::EXAMPLES_A_FILE]):
            path = self.work / "examples" / name / f"{self.split}-{part.start}-{part.stop}.pickle"
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.with_suffix(".part").write_bytes(pickle.dumps(make(self, part)))
                path.with_suffix(".part").rename(path)
            made += pickle.loads(path.read_bytes())
        return made
