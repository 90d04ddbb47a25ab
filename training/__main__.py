"""usage: python -m training CORPUS_FOLDER WORK_FOLDER [NETWORK...]

CORPUS_FOLDER holds the recordings in `noise` and `training`. WORK_FOLDER gets the clips and the checkpoints;
a run that was stopped goes on from them. Each network trains on one core, so several can run side by side.
"""

import sys
from importlib import import_module
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

from training import music
from training.mixtures import Material

# The envelope learns from the classifier's spans.
NETWORKS = ("classifier", "envelope", "floor", "gains", "dips", "rumble")


def main(corpus, work, names):
    if not (work / "clips").exists():
        music.main(Path("/usr/share"), corpus, work / "clips")
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    learned, held_out = (Material(work / "clips", corpus, each) for each in (False, True))
    for name in names or NETWORKS:
        module = import_module(f"training.{name}")
        with threadpool_limits(1):
            module.train(learned, held_out, work / f"{name}.pt")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
