"""One window as the AR engines see it: a signal whose damaged samples they revise in turn."""

import numpy as np

from restore_cli.dsp.arrays import Floats, Ints
from restore_cli.dsp.jit import kernel
from restore_cli.engines.ar.gaps import (
    KNOWN_MODEL,
    NO_DRAW,
    Conditional,
    band_cost,
    bands_times,
    conditional,
    inverse_times,
)
from restore_cli.engines.ar.model import Model, extrapolate, fit
from restore_cli.engines.interface import Fill, Window

# Multiplications in one band solve: about half a second. Only long gaps that have neighbours reach it.
BAND_BUDGET = 3e9
# Each order of the warm start is this much below the next. Climbing beats iterating at the full
# order by 0.4 to 0.9 dB on dense masks, in half the time.
LADDER_RATIO = 4
CLICK_RUNG_RATIO = 6  # clicks start with the music under them, and one rung does as well as two
LOWEST_RUNG = 16


class Problem:
    """`x` holds the current estimate. It runs backwards in time if most context follows the core."""

    def __init__(self, window: Window, start: Floats | None = None) -> None:
        """Without a `start` for the damaged samples, one is found at rising orders."""
        where = window.damaged[window.channel].nonzero()[0]
        samples, bands = window.samples[window.channel], window.precision[window.channel].take(where, 0)
        lead, trail = window.core.start, len(samples) - window.core.stop
        self._backwards = trail > lead
        if self._backwards:
            samples, where, bands = samples[::-1], len(samples) - 1 - where[::-1], bands[::-1].copy()
            for lag in range(1, bands.shape[1]):  # a band is stored with the later sample of each pair
                bands[:, lag] = np.roll(bands[:, lag], lag)
        self._whole, self._bands = samples.copy(), bands
        self._observed: Floats = samples[where]
        self.order: int = window.order
        self._floor = window.floor
        while len(where) ** 3 > BAND_BUDGET and band_cost(where, bands, len(samples), self.order) > BAND_BUDGET:
            self.order = self.order * 3 // 4
        self._skipped = _bridge_gaps(self._whole, where, bands, self.order, max(lead, trail))
        self.x: Floats = self._whole[self._skipped :]
        self._where: Ints = where - self._skipped
        if start is not None:
            self._whole[where] = start[:: -1 if self._backwards else 1]
        for rung in _ladder(self.order, has_gaps=not bands[:, 0].all()) if start is None else ():
            self.accept(self.conditional(self.fit(rung)).mean)

    @property
    def unknowns(self) -> int:
        """How many samples a step at the full order solves for."""
        return len(self._where) - int(self._where.searchsorted(self.order))

    def fit(self, order: int | None = None, normals: Floats | None = None) -> Model:
        """The model step, at the full order unless another is given."""
        return fit(self.x, order or self.order, normals, self._floor)

    def excitation_variance(self, model: Model) -> float:
        """The estimate (13), over the residuals that neither the taps nor the fill can absorb."""
        order = len(model.taps) - 1
        return model.energy / max(len(self.x) - 2 * order - len(self._where), len(self.x) / 4)

    def conditional(
        self,
        model: Model,
        variance: float | None = None,
        *,
        generators: Floats = KNOWN_MODEL,
        normals: Floats = NO_DRAW,
        with_variance: bool = False,
    ) -> Conditional:
        """The gap step, for the samples that have the model's order before them."""
        solved = slice(self._where.searchsorted(len(model.taps) - 1), None)
        return conditional(
            self.x,
            self._where[solved],
            model.taps,
            self.excitation_variance(model) if variance is None else variance,
            self._observed[solved],
            self._bands[solved],
            generators=generators,
            normals=normals,
            with_variance=with_variance,
        )

    @property
    def solved_positions(self) -> Ints:
        return self._where[-self.unknowns :]

    @property
    def observed(self) -> Floats:
        return self._observed[-self.unknowns :]

    def disturbance_pull(self, values: Floats) -> Floats:
        """The disturbance's inverse covariance times `values`."""
        return bands_times(self._bands[-self.unknowns :], values)

    def inverse_times(self, model: Model, side: Floats) -> Floats:
        bands = self._bands[-self.unknowns :]
        return inverse_times(side, self.solved_positions, model.taps, self.excitation_variance(model), bands, self.x)

    def continued(self, model: Model, first: int, last: int) -> Floats:
        """x[first:last], predicted where that lies beyond the window."""
        x = extrapolate(self.x[::-1].copy(), model.taps, np.zeros(max(0, -first)))[::-1].copy()
        return extrapolate(x, model.taps, np.zeros(max(0, last - len(self.x))))[max(0, first) :][: last - first]

    def accept(self, values: Floats) -> None:
        self.x[self._where[len(self._where) - len(values) :]] = values

    def result(self, spread: Floats | None = None) -> Fill:
        direction = -1 if self._backwards else 1
        if spread is not None:
            spread = np.pad(spread, (len(self._where) - len(spread), 0), "edge")[::direction]
        return Fill(self._whole[self._where + self._skipped][::direction], spread)


def _ladder(order: int, has_gaps: bool) -> list[int]:
    rungs = [order // LADDER_RATIO**steps for steps in (2, 1)] if has_gaps else [order // CLICK_RUNG_RATIO]
    return [rung for rung in rungs if rung >= LOWEST_RUNG] or [min(order, LOWEST_RUNG)]


@kernel
def _bridge_gaps(x: Floats, where: Ints, precision: Floats, order: int, core_start: int) -> int:
    """Draw straight lines across the gaps, so that whatever they hold is never seen.

    Returns where to start fitting: after any long gap in the first p samples, which cannot be estimated.
    """
    skipped = i = 0
    while i < len(where):
        start = end = where[i]
        while i < len(where) and where[i] == end and precision[i, 0] == 0:
            i, end = i + 1, end + 1
        if start == end:
            i += 1
            continue
        before = x[start - 1] if start else x[end] if end < len(x) else 0.0
        after = x[end] if end < len(x) else before
        for t in range(start, end):
            x[t] = before + (after - before) * (t + 1 - start) / (end + 1 - start)
        spoils_lead = start < skipped + order and (start == 0 or end - start > order // 8)
        if spoils_lead and end <= core_start - order and len(x) - end - (len(where) - i) >= 3 * order:
            skipped = end
    return skipped
