"""The compiled network layers against their matrices in numpy."""

import numpy as np
import pytest

from restore_cli.dsp import networks
from tests.support import noise


def stored_layers(name):
    with np.load(networks.WEIGHTS / f"{name}.npz") as stored:
        arrays = [stored[key].astype(float) for key in stored.files]
    return list(zip(arrays[::2], arrays[1::2]))


@pytest.mark.parametrize("name", ["classifier", "dips", "dip_bands", "dip_loss"])
@pytest.mark.parametrize("count", [0, 1, 8, 21])
def test_a_perceptron_is_its_matrices(name, count):
    *hidden, last = stored_layers(name)
    state = rows = noise((count, len(hidden[0][0]))).astype(np.float32)
    for weights, bias in hidden:
        state = np.maximum(state @ weights + bias, 0)
    assert networks.perceptron(name, rows) == pytest.approx(state @ last[0] + last[1], rel=1e-3, abs=1e-3)


def test_a_convolution_over_scattered_rows_sees_zeros_between_them():
    (first, *hidden, last), places = stored_layers("envelope"), np.r_[10:17, 19, 40:53]
    rows = noise((len(places), len(first[0]))).astype(np.float32)
    state = np.zeros((70, len(first[1])))
    state[places] = np.maximum(rows @ first[0] + first[1], 0)
    for (weights, bias), step in zip(hidden, networks.DILATIONS):
        state[places] += np.maximum(np.hstack([state[places + at] for at in (-step, 0, step)]) @ weights + bias, 0)
    expected = state[places] @ last[0] + last[1]
    assert networks.convolution("envelope", rows, places) == pytest.approx(expected, rel=1e-3, abs=1e-3)
