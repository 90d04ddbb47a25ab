"""Choosing the constants of the search for repeats and of texture: `python -m training.gap_constants WORK [NAME...]`.

Each constant is set to its alternatives in turn, and gaps are filled in excerpts of the `check` split. A constant of
the estimate is judged by SDR. One of the texture is judged by the perceptual score, the energy index, and the SDR.
"""

import argparse
from pathlib import Path
from types import ModuleType
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.common import PEAK, RATE, Clip, table
from benchmarks.gaps import scored_gaps
from restore_cli.engines import long_gap, refill, texture
from restore_cli.engines.repeats import prediction, search
from training.recordings import recordings

SECONDS, CLIPS_PER_GROUP, GAPS_PER_CLIP = 30, 12, 3
GROUPS = {
    "dense": ("music", ("rock", "pop", "electronic")),
    "acoustic": ("music", ("orchestral", "lossless", "piano", "strings", "organ")),
    "speech": ("speech", ("prompts", "reading")),
}


class Trial(NamedTuple):
    module: ModuleType
    name: str
    alternatives: tuple[object, ...]
    gap_ms: float = 40
    texture: float = 0


TRIALS = (
    Trial(search, "MATCHES_PER_BAND", (3, 8)),
    Trial(search, "WHITENING", (0.0,)),
    Trial(prediction, "FRAME_MS", (23, 93)),
    Trial(prediction, "WHITENING", (0.0, 1.0)),
    Trial(prediction, "RIDGE", (0.3, 2.5)),
    Trial(prediction, "SELECTIVITY", (0, 1)),
    Trial(refill, "FIRST_SHARE", (0.0, 0.9)),
    Trial(long_gap, "REACH_MS", (120, 400), 200),
    Trial(refill, "TRUE_REPEAT_ERRORS", ((0.15, 0.35), (2, 3)), 600, 1),
    Trial(texture, "ERROR_FACTOR", (1.0, 2.0), 80, 1),
    Trial(texture, "TILE_HOLE", ((0.05, 0.15), (0.35, 0.7)), 80, 1),
    Trial(texture, "GAP_HOLE", ((0.1, 0.3), (0.3, 0.5)), 80, 1),
    Trial(texture, "HOLE_EXPONENT", (0.5, 1.0), 80, 1),
    Trial(texture, "LIKENESSES", ((-2, -1), (2, 3)), 600, 1),
    Trial(texture, "LEVEL_EXPONENTS", ((1, 1),), 600, 1),
)


def _clips(work: Path, group: str) -> list[Clip]:
    (category, kinds), generator = GROUPS[group], np.random.default_rng(0)
    found = [
        each for each in recordings(work, "check", "speech" if category == "speech" else "music") if each.kind in kinds
    ]
    chosen = [found[index] for index in generator.permutation(len(found))[:CLIPS_PER_GROUP]]
    excerpts = [each.excerpt(generator, SECONDS, RATE).astype(np.float64) for each in chosen]
    return [Clip(each.name, x * PEAK / np.abs(x).max()) for each, x in zip(chosen, excerpts)]


def _row(trial: Trial, value: object, groups: dict[str, list[Clip]]) -> list[str]:
    cells = [str(value)]
    with patch.object(trial.module, trial.name, value):
        for clips in groups.values():
            scores = [
                scored_gaps(clip, trial.gap_ms, GAPS_PER_CLIP, trial.texture > 0, texture=trial.texture)
                for clip in clips
            ]
            cells.append(
                ", ".join(f"{mean:.2f}" for mean in np.vstack(scores).mean(axis=0)[: 3 if trial.texture else 1])
            )
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="the folder that `python -m training material` filled")
    parser.add_argument("names", nargs="*", help="constants to try; default: all")
    arguments = parser.parse_args()
    groups = {group: _clips(arguments.work, group) for group in GROUPS}
    for trial in TRIALS:
        if trial.name in (arguments.names or [trial.name]):
            values = getattr(trial.module, trial.name), *trial.alternatives
            title = f"{trial.module.__name__}.{trial.name}, in gaps of {trial.gap_ms} ms"
            table(title, ["Value (today's first)", *groups], (_row(trial, value, groups) for value in values))


if __name__ == "__main__":
    main()
