"""Send each window to an engine, and overlap-add the fills with weights that sum to one."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Flags, Floats, Ints
from restore_cli.dsp.jit import kernel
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
    has_spread = False
    for placement in placements:
        first, last = where.searchsorted((placement.start, placement.stop))
        weight = taper(where[first:last], placement)
        fill = _plausible_fill(careful_engine if placement.is_sparse else engine, cut(placement), weight > 0)
        if fill is None:
            continue
        weights[first:last] += weight
        estimates[first:last] += weight * fill.estimate
        if fill.spread is not None:
            variances[first:last] += weight * fill.spread**2
            has_spread = True
    filled = weights > 0
    weights[~filled] = 1
    return Stitched(estimates / weights, np.sqrt(variances / weights) if has_spread else None, filled)


def taper(where: Ints, placement: Placement) -> Floats:
    """One on the core, falling to zero where the window has less than a model's length of context."""
    start, core_start, core_stop, stop, order, *_ = placement
    corners = (min(start + order, core_start - 1), core_start, core_stop - 1, max(stop - order, core_stop))
    return np.square(np.interp(where, corners, (0.0, 1.0, 1.0, 0.0)))


def _plausible_fill(engine: Engine, window: Window, used: Flags) -> Fill | None:
    """The engine's fill, at a lower order if need be."""
    limit = LOUDEST_FILL * _loudest_known(
        *(each[window.channel] for each in (window.samples, window.damaged, window.precision))
    )
    while window.order:
        fill = engine(window)
        sizes = np.abs(fill.estimate)
        if sizes.max() <= limit or (np.isfinite(sizes).all() and sizes[used].max() <= limit):
            return fill
        window = replace(window, order=window.order // 4)
    return None


@kernel
def _loudest_known(x: Floats, damaged: Flags, precision: Floats) -> float:
    loudest = 1e-12
    for t in range(len(x)):
        if abs(x[t]) > loudest and not (damaged[t] and precision[t, 0] == 0):
            loudest = abs(x[t])
    return loudest
