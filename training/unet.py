"""The shape of the networks for hiss and rumble: a U-Net over time and bands, and its ONNX file."""

import warnings
from itertools import pairwise
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn


class Residual(nn.Module):
    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(width, width, 3, padding=(dilation, 1), dilation=(dilation, 1))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.convolution(x).relu()


class UNet(nn.Module):
    def __init__(self, inputs: int, widths: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(inputs, widths[0], 3, padding=1)
        self.down = nn.ModuleList(
            nn.Sequential(nn.Conv2d(fine, coarse, 2, 2), nn.ReLU(), Residual(coarse))
            for fine, coarse in pairwise(widths)
        )
        self.across = nn.Conv2d(widths[-1], widths[-1], 1)
        self.middle = nn.Sequential(Residual(widths[-1], 2), Residual(widths[-1]))
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(Residual(fine) for fine in widths[:-1])
        self.last = nn.Conv2d(widths[0], outputs, 1)
        nn.init.zeros_(self.last.weight)
        nn.init.zeros_(self.last.bias)
        self.to(memory_format=torch.channels_last)

    def forward(self, planes: Tensor) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=self.training):
            levels = [self.first(planes.contiguous(memory_format=torch.channels_last)).relu()]
            for layer in self.down:
                levels.append(layer(levels[-1]))
            x = levels.pop()
            audible_bands = x[..., :8].mean(3, keepdim=True)  # so that each band knows what the others are doing
            x = self.middle(x + self.across(audible_bands).relu())
            for narrow, up, skipped in zip(self.narrow[::-1], self.up[::-1], levels[::-1]):
                x = up(skipped + nn.functional.interpolate(narrow(x), scale_factor=2.0))
        return self.last(x.float()).contiguous()


def save_graph(model: nn.Module, path: Path) -> None:
    """For any number of frames and bands."""
    planes = torch.zeros(1, next(model.parameters()).shape[1], 32, 64)
    with warnings.catch_warnings(action="ignore"):
        axes = {"planes": {2: "frames", 3: "bands"}}
        torch.onnx.export(model, (planes,), path, input_names=["planes"], dynamic_axes=axes, dynamo=False)


def load_graph(model: nn.Module, path: Path) -> nn.Module:
    stored = {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in onnx.load(path).graph.initializer}
    model.load_state_dict(stored)
    return model
