"""Elementary functions in single precision, written so that the compiler vectorises them. They are good to about 1e-6.

The networks' inputs need millions of these a second. Without AVX-512, numpy takes four to twenty times as long.
"""

import numpy as np

from restore_cli.dsp.arrays import Singles
from restore_cli.dsp.jit import kernel, part

_ONE = np.float32(1)
_LOG_2 = np.float32(np.log(2))
_ROOT_HALF_BITS = np.float32(0.5**0.5).view(np.int32)
_MANTISSA_BITS = 23
_ARTANH_SERIES = tuple(np.float32(2 / power) for power in (7, 5, 3, 1))
_SATURATED = np.float32(9)  # from here on, tanh rounds to one
_LAMBERT_TERMS = tuple(np.float32(odd) for odd in range(23, 0, -2))


@part
def log_of(x: np.float32) -> np.float32:
    """For a positive, finite number: its exponent, and the series of 2 artanh((m - 1) / (m + 1)) for its mantissa m."""
    bits = np.float32(x).view(np.int32)
    exponent = np.int32(np.int32(bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS)
    mantissa = np.int32(bits - (exponent << _MANTISSA_BITS)).view(np.float32)
    ratio, series = (mantissa - _ONE) / (mantissa + _ONE), np.float32(0)
    for coefficient in _ARTANH_SERIES:
        series = series * ratio * ratio + coefficient
    return np.float32(np.float32(exponent) * _LOG_2 + ratio * series)


@part
def tanh_of(x: np.float32) -> np.float32:
    """By Lambert's continued fraction, x / (1 + x^2 / (3 + x^2 / (5 + ...)))."""
    x, above, below = min(max(x, -_SATURATED), _SATURATED), _ONE, np.float32(0)
    for odd in _LAMBERT_TERMS:
        above, below = odd * above + x * x * below, above
    return np.float32(min(max(x * below / above, -_ONE), _ONE))


def take_logs(values: Singles) -> Singles:
    """In place, on a contiguous array."""
    assert values.flags.c_contiguous
    _take_logs(values.reshape(-1))
    return values


def arcsinh(values: np.ndarray) -> Singles:
    result = np.array(values, np.float32, order="C")
    _take_arcsinh(result.reshape(-1))
    return result


@kernel
def _take_logs(values: Singles) -> None:
    for i in range(len(values)):
        values[i] = log_of(values[i])


@kernel
def _take_arcsinh(values: Singles) -> None:
    for i in range(len(values)):
        size = log_of(abs(values[i]) + np.sqrt(values[i] * values[i] + _ONE))
        values[i] = size if values[i] > 0 else -size
