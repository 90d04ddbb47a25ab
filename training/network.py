"""What each network's module provides, and the two things that are done with it: training, and adopting the result."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from restore_cli.dsp.networks import WEIGHTS
from training.clips import Clips
from training.optimiser import optimise

Errors = dict[str, float]  # lower is better
LossAtStep = Callable[[int], Tensor]


class Schedule(NamedTuple):
    example_share: float  # of the number that the network's module gives
    steps: int
    peak_rate: float


class Network(NamedTuple):
    files: tuple[str, ...]  # in a folder of weights
    new_model: Callable[[], nn.Module]
    load: Callable[[nn.Module, Path], None]
    export: Callable[[nn.Module, Path], None]
    objective: Callable[[nn.Module, Clips, bool], LossAtStep]  # the flag is true when the model starts from nothing
    validate: Callable[[Path, Clips], Errors]  # judges the files in a folder, so that it covers the export too
    # How far each error may rise in weights that are adopted. The error that is not listed must fall.
    tolerances: Errors
    from_nothing: Schedule
    from_shipped: Schedule
    calibrate: Callable[[nn.Module], None] = lambda _: None  # adjusts the trained model before it is exported
    # Of the shipped weights, in a mean with the tuned ones. Tuning on music forgets recorded noise, which is scarce.
    shipped_share: float = 0.0


def mean_of(values: Tensor) -> float:
    """Zero if there are none, as in a very short run."""
    return float(values.double().sum() / max(1, len(values)))


def candidates_folder(work: Path) -> Path:
    return work / "weights"


def train(name: str, network: Network, work: Path, from_nothing: bool, scale: float) -> None:
    """Exports to the work folder. A run that was stopped goes on from its last checkpoint."""
    example_share, steps, peak_rate = network.from_nothing if from_nothing else network.from_shipped
    steps = max(2, round(steps * scale))
    torch.manual_seed(0)
    model = network.new_model()
    if not from_nothing:
        network.load(model, WEIGHTS)
    loss_at = network.objective(model, Clips(work, "learn", example_share * scale), from_nothing)
    first_weights = [each.detach().clone() for each in model.parameters()]
    checkpoint = work / "checkpoints" / f"{name}-{'new' if from_nothing else 'tuned'}-{steps}.pt"
    for folder in (checkpoint.parent, candidates_folder(work)):
        folder.mkdir(exist_ok=True)
    optimise(model.train(), loss_at, steps, peak_rate, checkpoint)
    network.calibrate(model)
    for each, first in zip(model.parameters(), first_weights):
        each.data.lerp_(first, 0 if from_nothing else network.shipped_share)
    network.export(model.eval(), candidates_folder(work))


def compare(network: Network, work: Path, shipped: Path, scale: float) -> tuple[Errors, Errors]:
    """The errors of the shipped weights and of the work folder's, on the same examples from the `check` split."""
    clips = Clips(work, "check", scale)
    with torch.no_grad():
        return network.validate(shipped, clips), network.validate(candidates_folder(work), clips)


def is_better(network: Network, before: Errors, after: Errors) -> bool:
    allowed = network.tolerances
    return all(
        after[error] <= before[error] + allowed[error] if error in allowed else after[error] < before[error]
        for error in before
    )


def adopt(network: Network, work: Path, shipped: Path) -> None:
    for name in network.files:
        shutil.copyfile(candidates_folder(work) / name, shipped / name)
