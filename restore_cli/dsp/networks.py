"""Networks: small ones on numpy, and convolutional graphs on ONNX Runtime. `training/` makes their weights."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from restore_cli.dsp.arrays import Ints, Singles

DILATIONS = (1, 2, 4, 8)
WEIGHTS = Path(__file__).parent / "weights"


@cache
def layers(name: str) -> list[tuple[Singles, Singles]]:
    with np.load(WEIGHTS / f"{name}.npz") as stored:
        arrays = [stored[key].astype(np.float32) for key in stored.files]
    return list(zip(arrays[::2], arrays[1::2]))


def _dense(values: Singles, layer: tuple[Singles, Singles], rectified: bool = True) -> Singles:
    out = values @ layer[0]
    out += layer[1]
    return np.maximum(out, 0, out=out) if rectified else out


def perceptron(name: str, rows: Singles) -> Singles:
    *hidden, last = layers(name)
    for layer in hidden:
        rows = _dense(rows, layer)
    return _dense(rows, last, rectified=False)


def neighbours(places: Ints, dilation: int) -> Ints:
    """Each place's rows before, at and after it. Where there is none, one past the last row."""
    wanted = places[:, None] + (-dilation, 0, dilation)
    rows = np.full(places[-1] + 2 * dilation + 1, len(places))
    rows[places] = np.arange(len(places))
    return np.asarray(rows[wanted])


def convolution(name: str, rows: Singles, places: Ints) -> Singles:
    """A residual, dilated network over rows that lie at ascending, scattered places in time."""
    first, *hidden, last = layers(name)
    state = np.zeros((len(rows) + 1, len(first[1])), np.float32)
    state[:-1] = _dense(rows, first)
    for layer, dilation in zip(hidden, DILATIONS):
        state[:-1] += _dense(state.take(neighbours(places, dilation), 0).reshape(len(rows), -1), layer)
    return _dense(state[:-1], last, rectified=False)


def run_graph(name: str, planes: Singles) -> list[Singles]:
    """The graph's outputs for one example."""
    return [output[0] for output in _session(name).run(None, {"planes": planes[None]})]


@cache
def _session(name: str) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # ours already fill the cores
    options.enable_cpu_mem_arena = False  # it would keep the largest block's memory for each thread
    return onnxruntime.InferenceSession(WEIGHTS / f"{name}.onnx", options, providers=["CPUExecutionProvider"])
