"""One window as the AR engines see it: a signal whose damaged samples they revise in turn."""

from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Flags, Floats, Ints
from restore_cli.dsp.jit import brief, kernel
from restore_cli.dsp.simd import element
from restore_cli.engines.ar.gaps import KNOWN_MODEL, band_cost, bands_times, conditional, inverse_times
from restore_cli.engines.ar.model import NO_DRAW, Model, extrapolate, fit
from restore_cli.engines.interface import Fill, Window

# The most multiplications in one band solve, about half a second's worth; the order is lowered to fit.
# Only gaps of tens of milliseconds with other damage beside them reach it.
BAND_BUDGET = 3e9
# The first estimate is made at low orders, each this many times the one before. On dense masks that is
# 0.4 to 0.9 dB better than iterating at the full order, in half the time.
WARM_START_RATIO = 4
CLICK_WARM_START_RATIO = 6  # a click still has the music under it, so one low order is start enough
LOWEST_WARM_START_ORDER = 16


class Conditional(NamedTuple):
    """One value for each sample that was solved for."""

    mean: Floats
    deviation: Floats  # a draw about the mean; empty unless asked for
    variance: Floats  # empty unless asked for


class Problem:
    """`x` holds the current estimate. It is reversed in time if most of the context follows the core.

    That is because the first p samples cannot be solved for.
    """

    def __init__(self, window: Window, start: Floats | None = None, steps: int = 0) -> None:
        """Begin at `start`, or else at an estimate made with low orders. Then run `steps` iterations of `ml`."""
        channel, lead, trail = window.channel, window.core.start, window.samples.shape[1] - window.core.stop
        self._backwards, self._floor = trail > lead, float(window.floor)
        self._whole, where, self._observed, self._bands = _gather_damage(
            window.samples[channel], window.damaged[channel], window.precision[channel], self._backwards
        )
        self.order: int = window.order
        while (
            len(where) * min(len(where), self.order) ** 2 > BAND_BUDGET
            and band_cost(where, self._bands, len(self._whole), self.order) > BAND_BUDGET
        ):
            self.order = self.order * 3 // 4
        skipped, has_gaps = _bridge_gaps(self._whole, where, self._bands, self.order, max(lead, trail))
        self.x: Floats = self._whole[skipped:]
        self._where: Ints = where - skipped if skipped else where
        self._all = where
        if start is not None:
            self._whole[where] = start[:: -1 if self._backwards else 1]
        self.alternate((_warm_start_orders(self.order, has_gaps) if start is None else []) + [self.order] * steps)

    def alternate(self, orders: list[int]) -> None:
        """At each order, minimise the excitation energy over the model (11) and then over the gaps (12)."""
        alternate_steps(self.x, self._where, self._observed, self._bands, np.array(orders, np.int64), self._floor)

    @property
    def unknowns(self) -> int:
        """How many samples a step at the full order solves for."""
        return len(self._where) - int(self._where.searchsorted(self.order))

    def fit(self, normals: Floats = NO_DRAW) -> Model:
        """The model step."""
        return fit(self.x, self.order, normals, self._floor)

    def excitation_variance(self, model: Model) -> float:
        return _excitation_variance(model.energy, len(self.x), self.order, len(self._where))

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
        solved = slice(len(self._where) - self.unknowns, None)
        variance = self.excitation_variance(model) if variance is None else variance
        where, observed, bands, sigma = self._where[solved], self._observed[solved], self._bands[solved], variance**0.5
        draw, spread = normals.copy(), np.empty(len(where) * with_variance)
        mean = conditional(self.x, where, model.taps, variance, observed, bands, sigma * generators, draw, spread)
        return Conditional(mean, sigma * draw, variance * spread)

    @property
    def solved_positions(self) -> Ints:
        return self._where[-self.unknowns :]

    @property
    def observed(self) -> Floats:
        return self._observed[-self.unknowns :]

    def precision_times(self, values: Floats) -> Floats:
        """The inverse covariance of the clicks (`Window.precision`) times `values`."""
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
        return Fill(self._whole.take(self._all[::direction]), spread)


def _warm_start_orders(order: int, has_gaps: bool) -> list[int]:
    orders = [order // WARM_START_RATIO**steps for steps in (2, 1)] if has_gaps else [order // CLICK_WARM_START_RATIO]
    return [low for low in orders if low >= LOWEST_WARM_START_ORDER] or [min(order, LOWEST_WARM_START_ORDER)]


@brief
def _excitation_variance(energy: float, frames: int, order: int, unknowns: int) -> float:
    """The estimate (13), divided by the degrees of freedom that are left after fitting the taps and the fill."""
    return energy / max(frames - 2 * order - unknowns, frames / 4)


@kernel
def alternate_steps(x: Floats, where: Ints, observed: Floats, bands: Floats, orders: Ints, floor: float) -> None:
    nothing, known = np.empty(0), np.empty((0, 0))
    for order in orders:
        model, first = fit(x, order, nothing, floor), 0
        while first < len(where) and where[first] < order:
            first += 1
        variance, own = _excitation_variance(model.energy, len(x), order, len(where)), where[first:]
        mean = conditional(x, own, model.taps, variance, observed[first:], bands[first:], known, nothing, nothing)
        for i in range(len(own)):
            x[own[i]] = mean[i]


@brief
def _gather_damage(
    samples: Floats, damaged: Flags, precision: Floats, backwards: bool
) -> tuple[Floats, Ints, Floats, Floats]:
    """A copy of the samples, reversed if asked; and the damaged ones' positions, values and rows of `precision`."""
    whole, where, count, last = np.empty(len(samples)), np.empty(len(samples), np.int64), 0, len(samples) - 1
    for t in range(len(samples)):
        whole[t] = samples[np.uint64(last - t)] if backwards else samples[t]
    for start in range(0, len(samples), 64):  # most stretches are intact, which one SIMD test shows
        stop, has_damage = min(start + 64, len(samples)), False
        for t in range(stop - start):
            has_damage |= element(damaged, (last + 1 - stop if backwards else start) + t)
        for t in range(start, stop if has_damage else start):
            if element(damaged, last - t if backwards else t):
                where[count], count = t, count + 1
    observed, bands = np.empty(count), np.zeros((count, precision.shape[1]))
    for i in range(count):
        observed[i] = whole[where[i]]
        for lag in range(min(i + 1, precision.shape[1])):  # a band is stored with the later sample of each pair
            bands[i, lag] = precision[last - where[i - lag] if backwards else where[i], lag]
    return whole, where[:count], observed, bands


@brief
def _bridge_gaps(x: Floats, where: Ints, precision: Floats, order: int, core_start: int) -> tuple[int, bool]:
    """Draw straight lines across the gaps, so that whatever they hold is never seen.

    Returns the sample at which the fit should start, and whether there is any gap. A long gap in the first p samples
    cannot be solved for and would spoil the fit, so the fit starts after it.
    """
    skipped, i, has_gaps = 0, 0, False
    while i < len(where):
        start = end = where[i]
        while i < len(where) and where[i] == end and precision[i, 0] == 0:
            i, end = i + 1, end + 1
        if start == end:
            i += 1
            continue
        has_gaps = True
        before = x[start - 1] if start else x[end] if end < len(x) else 0.0
        after = x[end] if end < len(x) else before
        for t in range(start, end):
            x[t] = before + (after - before) * (t + 1 - start) / (end + 1 - start)
        spoils_lead = start < skipped + order and (start == 0 or end - start > order // 8)
        if spoils_lead and end <= core_start - order and len(x) - end - (len(where) - i) >= 3 * order:
            skipped = end
    return skipped, has_gaps
