"""Runs the neural networks: small ones in a numba kernel, and larger ones on ONNX Runtime. `training/` fits them."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from restore_cli.basics.telemetry import disable_telemetry
from restore_cli.dsp.arrays import Ints, Singles
from restore_cli.dsp.jit import kernel
from restore_cli.dsp.simd import SINGLES, at_least, load, plus_scaled, store
from restore_cli.dsp.vectors import TILE, aligned_zeros, tile_product

DILATIONS = (1, 2, 4, 8)  # of the hidden layers of `convolution`
WEIGHTS = Path(__file__).parent / "weights"


class DenseLayer(NamedTuple):
    """A fully connected layer, packed for `_multiply`. It needs at least as many inputs as a SIMD vector has lanes."""

    weights: Singles  # panels by inputs by lanes, where a panel is one vector's worth of outputs
    bias: Singles  # padded with zeros to whole panels, as the weights are
    outputs: int  # how many there are without the padding


@cache
def layers(name: str) -> list[DenseLayer]:
    """The layers in weights/NAME.npz, which holds the weights and the bias of each in turn."""
    with np.load(WEIGHTS / f"{name}.npz") as stored:
        arrays = [stored[key].astype(np.float32) for key in stored.files]
    return [_packed(weights, bias) for weights, bias in zip(arrays[::2], arrays[1::2])]


def _packed(weights: Singles, bias: Singles) -> DenseLayer:
    spare = -len(bias) % SINGLES
    panels = np.pad(weights, ((0, 0), (0, spare))).reshape(len(weights), -1, SINGLES).swapaxes(0, 1)
    aligned = aligned_zeros(panels.size // 2).view(np.float32).reshape(panels.shape)
    aligned[:] = panels
    return DenseLayer(aligned, np.pad(bias, (0, spare)), len(bias))


def _dense(rows: Singles, layer: DenseLayer, least: float = 0.0, picks: Ints | None = None) -> Singles:
    """The layer's outputs for each row, with those below `least` raised to it: a ReLU, unless `least` is -inf.

    With `picks`, input i is instead the rows that `picks[i]` lists, end to end. That makes the layer a convolution.
    """
    picks = np.arange(len(rows))[:, None] if picks is None else picks
    return _multiply(np.ascontiguousarray(rows), picks, layer.weights, layer.bias, least)[: len(picks), : layer.outputs]


@kernel
def _multiply(rows: Singles, picks: Ints, weights: Singles, bias: Singles, least: float) -> Singles:
    (panels, inputs, lanes), width = weights.shape, rows.shape[1]
    out, joined = np.empty((len(picks) + TILE, len(bias)), np.float32), np.zeros((TILE, inputs), np.float32)
    for top in range(0, len(picks), TILE):
        for row in range(min(TILE, len(picks) - top)):
            for tap in range(picks.shape[1]):
                origin, at = picks[top + row, tap] * width, row * inputs + tap * width
                for column in range(0, width, lanes):
                    whole = min(column, width - lanes)
                    store(joined, at + whole, load(rows, origin + whole))
        for panel in range(panels):
            sums = tile_product(weights, panel * inputs * lanes, joined, 0, 1, inputs, inputs)
            for row in range(TILE):
                total = plus_scaled(sums[row], 1, load(bias, panel * lanes))
                store(out, (top + row) * len(bias) + panel * lanes, at_least(total, least))
    return out


def perceptron(name: str, rows: Singles) -> Singles:
    """The outputs of a multilayer perceptron, for each row of features."""
    *hidden, last = layers(name)
    for layer in hidden:
        rows = _dense(rows, layer)
    return _dense(rows, last, -np.inf)


def neighbours(places: Ints, dilation: int) -> Ints:
    """For each place, the rows at `dilation` before it, at it, and after it. `len(places)` marks a missing row."""
    wanted = places[:, None] + (-dilation, 0, dilation)
    rows = np.full(places[-1] + 2 * dilation + 1, len(places))
    rows[places] = np.arange(len(places))
    return np.asarray(rows[wanted])


def convolution(name: str, rows: Singles, places: Ints) -> Singles:
    """A residual, dilated network over rows that lie at ascending, scattered places in time."""
    first, *hidden, last = layers(name)
    state = np.zeros((len(rows) + 1, first.outputs), np.float32)
    state[:-1] = _dense(rows, first)
    for layer, dilation in zip(hidden, DILATIONS):
        state[:-1] += _dense(state, layer, picks=neighbours(places, dilation))
    return _dense(state[:-1], last, -np.inf)


def stacked(planes: Sequence[Any]) -> Singles:
    """A graph's input. The first plane gives the shape, and the others may be rows, columns or numbers."""
    whole = np.empty((len(planes), *planes[0].shape), np.float32)
    for out, plane in zip(whole, planes):
        out[:] = plane
    return whole


def run_graph(name: str, planes: Singles) -> list[Singles]:
    """The outputs of weights/NAME.onnx for one example, whose `planes` are its input channels."""
    return [output[0] for output in _session(name).run(None, {"planes": planes[None]})]


@cache
def _session(name: str) -> Any:
    disable_telemetry()  # again, in case the calling program has since replaced its environment
    import onnxruntime

    # The variable comes too late if the calling program imported the library first, and Windows' own tracing
    # ignores it. This call keeps our sessions out of the reports in both cases.
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # our own threads already fill the cores
    options.enable_cpu_mem_arena = False  # it would keep the largest block's memory for each thread
    options.enable_mem_pattern = False  # it asks for one large array, which seldom fits in freed memory
    return onnxruntime.InferenceSession(WEIGHTS / f"{name}.onnx", options, providers=["CPUExecutionProvider"])
