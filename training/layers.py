"""The click networks' layers with gradients, and their export."""

import numpy as np
import torch
from torch import nn

from restore_cli.dsp.networks import DILATIONS, WEIGHTS, neighbours


def convolution_layers(inputs, width, outputs):
    linears = nn.ModuleList(
        [nn.Linear(inputs, width), *(nn.Linear(3 * width, width) for _ in DILATIONS), nn.Linear(width, outputs)]
    )
    nn.init.zeros_(linears[-1].weight)
    nn.init.zeros_(linears[-1].bias)
    return linears


def convolve(linears, rows, places):
    """`networks.convolution`, with gradients."""
    state = linears[0](torch.from_numpy(rows).float()).relu()
    for layer, dilation in zip(linears[1:-1], DILATIONS):
        taps = torch.from_numpy(neighbours(places, dilation).ravel())
        state = state + layer(nn.functional.pad(state, (0, 0, 0, 1)).index_select(0, taps).view(len(state), -1)).relu()
    return linears[-1](state)


def save(name, layers):
    """`layers` are pairs of a weight and a bias."""
    arrays = [array.detach().numpy().astype(np.float16) for weight, bias in layers for array in (weight.T, bias)]
    np.savez_compressed(WEIGHTS / f"{name}.npz", *arrays)
