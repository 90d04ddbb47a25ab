"""The model step: least-squares autoregression in O(p^2).

Symbols and equation numbers are explained in `restore_cli.engines.ar`.

Along each diagonal of L'L, an entry differs from the one before by two products of samples. The
generalised Schur algorithm works on four vectors that generate that difference, so neither L nor
L'L is formed. It is run on [[L'L, I], [I, 0]], which yields the inverse factor column by column.
"""

from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.jit import glue, kernel, part
from restore_cli.dsp.simd import filled, load, plus_scaled, store
from restore_cli.dsp.vectors import TILE, aligned_zeros, dot, lag_products

# Added to the diagonal of L'L, as a share of the signal's energy. It acts as white noise 110 dB under the signal.
# Without it, pure tones and empty top octaves make L'L singular.
RIDGE = 1e-11
NO_DRAW = np.empty(0)


class Model(NamedTuple):
    """The least-squares fit (11), with what the engines need of C, the inverse of L'L."""

    taps: Floats  # the prediction-error filter a
    energy: float  # the excitation energy e'e, including what the ridge adds
    generators: Floats  # rows g0..g3: C[k, l] - C[k + 1, l + 1] = (g2 g2' + g3 g3' - g0 g0' - g1 g1')[k, l]
    deviation: Floats  # a draw from N(0, C) laid out as `taps`, or zeros


@glue
def fit(x: Floats, order: int, normals: Floats, floor: float) -> Model:
    """Fit `x`, as if over white noise of power `floor`. Given `order` standard normals, also draw from (29)."""
    products, loading = lag_products(x, order), RIDGE * dot(x, x) + floor * (len(x) - order) + 1e-30
    while True:
        model = _schur(x, products, loading, normals)
        if model.energy > 0 or not np.isfinite(loading):
            return model
        loading *= 100  # rounding made L'L indefinite


@kernel
def extrapolate(x: Floats, taps: Floats, excitation: Floats) -> Floats:
    """`x`, continued by driving the model with `excitation`. That is clipped, since the model may be unstable."""
    order, longer, limit = len(taps) - 1, np.empty(len(x) + len(excitation)), 0.0
    oldest_first = np.empty(order)
    for k in range(order):
        oldest_first[k] = -taps[order - k]
    for t in range(len(x)):
        longer[t], limit = x[t], max(limit, 2 * abs(x[t]))
    for t in range(len(x), len(longer)):
        longer[t] = min(max(dot(oldest_first, longer[t - order :]) + excitation[t - len(x)], -limit), limit)
    return longer


@part
def _schur(x: Floats, products: Floats, loading: float, normals: Floats) -> Model:
    """The generalised Schur algorithm. Returns an energy of zero if rounding has made L'L indefinite."""
    size = len(products)
    order = size - 1
    # Four generators: `pivot` and `plus` are positive, `minus` and `spare` negative. The algorithm shifts `pivot` by
    # one place each step. Here it stays still, and the other three are read one place further on.
    room, padded = (2 * size // TILE + 2) * TILE, np.zeros(size + 3 * TILE)
    others, pivot, root = aligned_zeros(3 * room), padded[TILE:], np.sqrt(products[0] + loading)
    plus, minus, spare = others[:room], others[room : 2 * room], others[2 * room :]
    pivot[0] = root
    for i in range(1, size):
        pivot[i] = minus[i] = products[i] / root
        plus[i] = x[len(x) - size + i]
        spare[i] = x[i - 1]
    pivot[size] = minus[size] = 1 / root
    taps, deviation, generators, zero = np.zeros(size), np.zeros(size), np.zeros((4, size)), filled(others, 0)
    for step in range(size):
        if step == order:
            for i in range(size):
                generators[0, i], generators[1, i] = pivot[size - i], plus[step + size - i]
                generators[2, i], generators[3, i] = minus[step + size - i], spare[step + size - i]
        a0, b0, c0, d0 = pivot[0], plus[step], minus[step], spare[step]
        gain, loss = np.sqrt(a0 * a0 + b0 * b0), np.sqrt(c0 * c0 + d0 * d0)
        if not loss < gain:
            return Model(taps, 0.0, generators, deviation)
        cos_gain, sin_gain = a0 / gain, b0 / gain
        cos_loss, sin_loss = (c0 / loss, d0 / loss) if loss > 0 else (1.0, 0.0)
        ratio = loss / gain
        shrink = np.sqrt((1 - ratio) * (1 + ratio))
        grow = 1 / shrink
        for at in range(step - step % TILE, step + size + 1, TILE):  # whole vectors; the overhang is padding
            own = TILE + at - step
            a, b, c, d = load(padded, own), load(plus, at), load(minus, at), load(spare, at)
            up = plus_scaled(plus_scaled(zero, cos_gain, a), sin_gain, b)
            down = plus_scaled(plus_scaled(zero, cos_loss, c), sin_loss, d)
            store(plus, at, plus_scaled(plus_scaled(zero, cos_gain, b), -sin_gain, a))
            store(spare, at, plus_scaled(plus_scaled(zero, cos_loss, d), -sin_loss, c))
            a = plus_scaled(zero, grow, plus_scaled(up, -ratio, down))
            store(padded, own, a)
            # The hyperbolic rotation in its mixed form, which reuses the new `a` and is numerically stable.
            store(minus, at, plus_scaled(plus_scaled(zero, shrink, down), -ratio, a))
        # The tail of `pivot` is now one column of the inverse Cholesky factor of L'L, oldest sample first.
        for i in range(step + 1 if step < len(normals) else 0):
            deviation[i] += normals[step] * pivot[size - step + i]
        if step < order:
            pivot[order - step] = 0
    draw = np.zeros(size)
    for i in range(size):
        taps[i], draw[i] = pivot[size - i] / pivot[size], deviation[order - i]
    return Model(taps, pivot[0] * pivot[0], generators, draw)
