"""The vectorised functions agree with numpy's in double precision."""

import numpy as np
import pytest

from restore_cli.dsp.elementary import arcsinh, take_logs, tanh_of
from restore_cli.dsp.jit import kernel


@kernel
def tanhs(values):
    return np.array([tanh_of(each) for each in values])


def test_logarithms_of_every_size():
    values = np.geomspace(1e-37, 1e38, 100_001).astype(np.float32)
    assert take_logs(values.copy()) == pytest.approx(np.log(values, dtype=float), rel=2e-7, abs=3e-7)


def test_tanh_is_exact_enough_to_leave_a_loud_tone_whole():
    values = np.append(np.linspace(-30, 30, 60_001), [-1e30, 1e30]).astype(np.float32)
    found = tanhs(values)
    assert found == pytest.approx(np.tanh(values, dtype=float), abs=2e-6) and np.abs(found).max() <= 1


def test_arcsinh_of_any_layout():
    values = np.outer([-1, 0, 1], np.geomspace(1e-9, 1e9, 10_001)).T
    assert arcsinh(values) == pytest.approx(np.arcsinh(values), rel=2e-7, abs=3e-7)
