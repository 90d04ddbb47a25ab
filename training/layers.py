"""The networks that run in the product's own kernel, with gradients, and their files."""

from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from restore_cli.dsp.networks import DILATIONS, neighbours
from training.clips import Array


def perceptron(*widths: int) -> nn.Sequential:
    """`networks.perceptron`, with gradients."""
    return nn.Sequential(*[module for sizes in pairwise(widths) for module in (nn.Linear(*sizes), nn.ReLU())][:-1])


def convolution_layers(inputs: int, width: int, outputs: int) -> nn.ModuleList:
    linears = nn.ModuleList(
        [nn.Linear(inputs, width), *(nn.Linear(3 * width, width) for _ in DILATIONS), nn.Linear(width, outputs)]
    )
    nn.init.zeros_(linears[-1].weight)
    nn.init.zeros_(linears[-1].bias)
    return linears


def convolve(linears: nn.ModuleList, rows: Array, places: Array) -> Tensor:
    """`networks.convolution`, with gradients."""
    state = linears[0](torch.from_numpy(rows).float()).relu()
    for layer, dilation in zip(linears[1:-1], DILATIONS):
        taps = torch.from_numpy(neighbours(places, dilation).ravel())
        state = state + layer(nn.functional.pad(state, (0, 0, 0, 1)).index_select(0, taps).view(len(state), -1)).relu()
    return linears[-1](state)


def save_layers(model: nn.Module, path: Path) -> None:
    """Each layer's matrix, as inputs by outputs, and then its bias."""
    np.savez_compressed(path, *(each.detach().numpy().T.astype(np.float16) for each in model.parameters()))


def load_layers(model: nn.Module, path: Path) -> None:
    with np.load(path) as stored, torch.no_grad():
        for parameter, key in zip(model.parameters(), stored.files, strict=True):
            parameter.copy_(torch.from_numpy(stored[key].T))


def joined(examples: Iterable[tuple[Array, ...]]) -> list[Tensor]:
    """For each field of the examples, all their rows."""
    return [torch.from_numpy(np.concatenate(field)) for field in zip(*examples)]


def stacked(examples: Iterable[tuple[Array, ...]]) -> list[Tensor]:
    """For each field of the examples, a batch."""
    return [torch.from_numpy(np.array(field)) for field in zip(*examples)]
