"""Send each window to an engine, and overlap-add the fills with weights that sum to one."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Flags, Floats, Ints
from restore_cli.dsp.jit import brief
from restore_cli.engines.interface import Engine, Fill, Window
from restore_cli.engines.windows.plan import Placement

# A fill that peaks this far (12 dB) above all that is known in its window comes from an unstable model.
LOUDEST_FILL = 4.0


class Stitched(NamedTuple):
    """One value for each position asked for."""

    estimate: Floats
    spread: Floats | None
    filled: Flags  # false where no window gave a plausible fill


def overlap_add(
    where: Ints,
    placements: Iterable[Placement],
    cut: Callable[[Placement], Window],
    engine: Engine,
    careful_engine: Engine,
) -> Stitched:
    """Fill the positions `where`, which are all the damage in one channel. Sparse gaps get the careful engine."""
    weights, estimates, variances = np.zeros((3, len(where)))
    has_spread, placements = False, list(placements)
    reaches = where.searchsorted([(each.start, each.stop) for each in placements]).tolist()
    for placement, (first, last) in zip(placements, reaches):
        start, core_start, core_stop, stop, order, *_ = placement
        corners = min(start + order, core_start - 1), core_start, core_stop - 1, max(stop - order, core_stop)
        weight = _taper(where[first:last], *corners)
        fill = _plausible_fill(careful_engine if placement.is_sparse else engine, cut(placement), weight)
        if fill is None:
            continue
        _accumulate(weights[first:last], estimates[first:last], weight, fill.estimate)
        if fill.spread is not None:
            variances[first:last] += weight * fill.spread**2
            has_spread = True
    filled = weights > 0
    weights[~filled] = 1
    return Stitched(estimates / weights, np.sqrt(variances / weights) if has_spread else None, filled)


def _plausible_fill(engine: Engine, window: Window, weight: Floats) -> Fill | None:
    """The engine's fill, at a lower order if need be."""
    x, damaged, precision = (each[window.channel] for each in (window.samples, window.damaged, window.precision))
    while window.order:
        estimate, spread = engine(window)
        estimate = np.ascontiguousarray(estimate)
        if _is_plausible(estimate, weight, x, damaged, precision):
            return Fill(estimate, spread)
        window = replace(window, order=window.order // 4)
    return None


@brief
def _taper(where: Ints, start: int, core_first: int, core_last: int, stop: int) -> Floats:
    """One on the core, falling to zero where the window has less than a model's length of context."""
    weight = np.empty(len(where))
    for i in range(len(where)):
        share = min((where[i] - start) / (core_first - start), (stop - where[i]) / (stop - core_last), 1.0)
        weight[i] = share * max(share, 0.0)
    return weight


@brief
def _is_plausible(estimate: Floats, weight: Floats, x: Floats, damaged: Flags, precision: Floats) -> bool:
    peak = 0.0
    for i in range(len(estimate)):
        if not np.isfinite(estimate[i]):
            return False
        peak = max(peak, abs(estimate[i]) * (weight[i] > 0))
    for t in range(len(x)):
        if LOUDEST_FILL * abs(x[t]) >= peak and not (damaged[t] and precision[t, 0] == 0):
            return True
    return peak <= 1e-12


@brief
def _accumulate(weights: Floats, estimates: Floats, weight: Floats, estimate: Floats) -> None:
    for i in range(len(weight)):
        weights[i] += weight[i]
        estimates[i] += weight[i] * estimate[i]
