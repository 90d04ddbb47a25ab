"""The shape of the networks for hiss and rumble: a U-Net over time and bands, and its ONNX file."""

import warnings
from itertools import pairwise
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from training.optimiser import HAS_HALF_PRECISION


class Residual(nn.Module):
    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(width, width, 3, padding=(dilation, 1), dilation=(dilation, 1))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.convolution(x).relu()


class WholeSpectrum(nn.Module):
    """Sees all the audible bands of a frame at once, with weights of their own, and follows them through time.

    A convolution across the bands cannot learn what formants or a syllable look like; this can.
    """

    BANDS, PLANES, WIDTH, DILATIONS = 32, 16, 160, (1, 3, 9)

    def __init__(self, planes: int) -> None:
        super().__init__()
        self.narrow, self.gather = nn.Conv2d(planes, self.PLANES, 1), nn.Conv2d(self.PLANES * self.BANDS, self.WIDTH, 1)
        self.follow = nn.ModuleList(
            nn.Conv2d(self.WIDTH, self.WIDTH, (1, 3), padding=(0, each), dilation=(1, each)) for each in self.DILATIONS
        )
        self.scatter, self.widen = nn.Conv2d(self.WIDTH, self.PLANES * self.BANDS, 1), nn.Conv2d(self.PLANES, planes, 1)

    def forward(self, x: Tensor) -> Tensor:
        audible, count = x[..., : self.BANDS], x.shape[0]
        state = self.gather(self.narrow(audible).transpose(2, 3).reshape(count, self.PLANES * self.BANDS, 1, -1))
        for layer in self.follow:
            state = state + layer(state.relu())
        planes = self.scatter(state.relu()).reshape(count, self.PLANES, self.BANDS, -1).transpose(2, 3)
        return torch.cat(
            [audible + self.widen(planes.contiguous(memory_format=torch.channels_last)), x[..., self.BANDS :]], 3
        )


class UNet(nn.Module):
    def __init__(
        self, inputs: int, widths: tuple[int, ...], outputs: int, hints: int = 0, sees_whole: bool = False
    ) -> None:
        """`hints` are further input planes, after the others. They are read without their neighbours, for speed."""
        super().__init__()
        self.first = nn.Conv2d(inputs, widths[0], 3, padding=1)
        self.hints = nn.Conv2d(hints, widths[0], 1, bias=False) if hints else None
        self.whole = WholeSpectrum(widths[1]) if sees_whole else nn.Identity()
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
        with torch.autocast("cpu", torch.bfloat16, enabled=self.training and HAS_HALF_PRECISION):
            own, hints = (
                each.contiguous(memory_format=torch.channels_last)
                for each in (planes[:, : self.first.in_channels], planes[:, self.first.in_channels :])
            )
            levels = [(self.first(own) + self.hints(hints) if self.hints else self.first(own)).relu()]
            levels.append(self.whole(self.down[0](levels[0])))
            for layer in self.down[1:]:
                levels.append(layer(levels[-1]))
            x = levels.pop()
            audible_bands = x[..., :8].mean(3, keepdim=True)  # so that each band knows what the others are doing
            x = self.middle(x + self.across(audible_bands).relu())
            for narrow, up, skipped in zip(self.narrow[::-1], self.up[::-1], levels[::-1]):
                x = up(skipped + nn.functional.interpolate(narrow(x), scale_factor=2.0))
        return self.last(x.float()).contiguous()


def save_graph(model: nn.Module, inputs: int, path: Path) -> None:
    """For any number of frames and bands."""
    planes = torch.zeros(1, inputs, 32, 64)
    with warnings.catch_warnings(action="ignore"):
        axes = {"planes": {2: "frames", 3: "bands"}}
        torch.onnx.export(model, (planes,), path, input_names=["planes"], dynamic_axes=axes, dynamo=False)


def load_graph(model: nn.Module, path: Path) -> nn.Module:
    stored = {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in onnx.load(path).graph.initializer}
    model.load_state_dict(stored)
    return model
