"""One window as the AR engines see it: a signal whose damaged samples they revise in turn."""

import numpy as np

from restore_cli.arrays import Floats, Ints, runs
from restore_cli.engines.ar.gaps import KNOWN_MODEL, NO_DRAW, Conditional, band_shape, conditional
from restore_cli.engines.ar.model import Model, fit
from restore_cli.engines.interface import Fill, Window

# Multiplications in one band solve: about half a second. Only long gaps that have neighbours reach it.
BAND_BUDGET = 3e9
# Each order of the warm start is this much below the next. Climbing beats iterating at the full
# order by 0.4 to 0.9 dB on dense masks, in half the time.
LADDER_RATIO = 4
LOWEST_RUNG = 16


class Problem:
    """`x` holds the current estimate. It runs backwards in time if most context follows the core."""

    def __init__(self, window: Window) -> None:
        samples, precision = window.samples[window.channel], window.precision[window.channel]
        where = np.flatnonzero(window.damaged[window.channel])
        observed, bands = samples[where], precision[where]
        x = samples.copy()
        lead, trail = window.core.start, len(x) - window.core.stop
        self._backwards = trail > lead
        if self._backwards:
            x, where, observed = x[::-1].copy(), len(x) - 1 - where[::-1], observed[::-1].copy()
            bands = np.stack([np.roll(band[::-1], lag) for lag, band in enumerate(bands.T)], axis=1)
        self.x, self._where, self._observed, self._bands = x, where, observed, bands
        self.order = _affordable_order(where, window.order, bands[:, 0], len(x))
        self._bridge_missing()
        self._skip_unreliable_lead(max(lead, trail))
        for rung in _ladder(self.order):
            self.accept(self.conditional(fit(self.x, rung)).mean)

    def _bridge_missing(self) -> None:
        """Start from straight lines, so that whatever a gap holds is never seen."""
        missing = self._where[self._bands[:, 0] == 0]
        known = np.ones(len(self.x), bool)
        known[missing] = False
        edges = np.flatnonzero(known[1:] != known[:-1])
        if len(edges):
            edges += ~known[edges]
            self.x[missing] = np.interp(missing, edges, self.x[edges])

    def _skip_unreliable_lead(self, core_start: int) -> None:
        """Start after any long gap in the first p samples, where it could not be estimated."""
        self._whole = self.x
        missing = np.zeros(core_start, bool)
        missing[self._where[(self._bands[:, 0] == 0) & (self._where < core_start)]] = True
        skipped = 0
        for start, end in zip(*runs(missing)):
            if start >= skipped + self.order or end > core_start - self.order:
                break
            if start == 0 or end - start > self.order // 8:
                skipped = end
        if len(self.x) - skipped - len(self._where) >= 3 * self.order:
            self.x, self._where = self.x[skipped:], self._where - skipped
        self._skipped = len(self._whole) - len(self.x)

    @property
    def unknowns(self) -> int:
        """How many samples a step at the full order solves for."""
        return len(self._where) - int(np.searchsorted(self._where, self.order))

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
        solved = slice(int(np.searchsorted(self._where, len(model.taps) - 1)), None)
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

    def accept(self, values: Floats) -> None:
        self.x[self._where[len(self._where) - len(values) :]] = values

    def result(self, spread: Floats | None = None) -> Fill:
        direction = -1 if self._backwards else 1
        if spread is not None:
            spread = np.pad(spread, (len(self._where) - len(spread), 0), "edge")[::direction]
        return Fill(self._whole[self._where + self._skipped][::direction], spread)


def _ladder(order: int) -> list[int]:
    rungs = [order // LADDER_RATIO**steps for steps in (2, 1)]
    return [rung for rung in rungs if rung >= LOWEST_RUNG] or [min(order, LOWEST_RUNG)]


def _affordable_order(where: Ints, order: int, precision: Floats, frames: int) -> int:
    while len(where) * min(order, len(where)) ** 2 > 2 * BAND_BUDGET:
        first, offsets = band_shape(where, order)
        cost = 0.0
        for cluster in np.split(np.arange(len(where)), np.flatnonzero(first == np.arange(len(where)))[1:]):
            last = where[cluster[-1]]
            if last - where[cluster[0]] >= len(cluster) or last >= frames - order or precision[cluster].any():
                cost += float(np.sum(np.diff(offsets)[cluster] ** 2.0)) / 2
        if cost <= BAND_BUDGET:
            break
        order = order * 3 // 4
    return order
