"""The speed curve that leaves the partials steadiest, as a sum of wheels: wobbles whose depth and phase drift.

Each piece of a partial is its own mean, plus the curve, plus noise of its own unknown variance. The likelihood is then
the sum of the logarithms of the variances that remain, so a steady partial counts for much and a singer for little.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft, sparse

from restore_cli.dsp.arrays import Flags, Floats
from restore_cli.stages.wow.partials import STEPS_PER_SECOND, Pieces, response

MOST_WHEELS = 4
SEARCHED_BANDS_HZ = ((0.25, 1.0), (1.0, 3.6), (3.6, 14.0))  # each has its own candidates, lest vibrato take them all
CANDIDATES = 2
DISC_BANDS_HZ = ((0.535, 0.575), (0.72, 0.78), (1.22, 1.38))  # 33 1/3, 45, and 73 to 83 turns a minute
DISC_HARMONICS = np.array([1, 2, 3])
DISC_SHARES = np.array([1, 0.3, 0.03])  # the depth that is expected of each
# Drift and further wheels always gain something, by fitting the players' own wavering.
IDLE_SHARE = 0.15
SEARCH_STEPS = 2**15  # the length of the transform that rates are read from
MOMENT_STEPS = 40  # pieces within one moment may be harmonics of one note, and so are no independent witnesses
WITNESSES = 4  # the most that one moment counts for
STEPS_PER_OBSERVATION = 10
DRIFT_HZ = 0.05  # the spread of a wheel's spectral line
DRIFT_SHARE = 0.004  # and its growth with the rate
LEAST_GAIN = 6.0
ROUNDS = 3


@dataclass(frozen=True)
class Wheel:
    """Sinusoids around one rate, the middle one at that rate. Amplitudes are complex, and as the analysis sees them."""

    rates_hz: Floats
    amplitudes: np.ndarray

    @property
    def hertz(self) -> float:
        return float(self.rates_hz[len(self.rates_hz) // 2])

    @property
    def depth(self) -> float:
        return float(np.linalg.norm(self.amplitudes))

    @property
    def purity(self) -> float:
        """The share of its power that lies at its own rate."""
        return float(abs(self.amplitudes[len(self.amplitudes) // 2]) / (self.depth + 1e-12)) ** 2


@dataclass(frozen=True)
class Fit:
    wheels: tuple[Wheel, ...]
    curve: Floats  # at each step
    residue: Floats  # what remains of the pieces' pitch
    variances: Floats  # of that, locally
    is_disc: bool = False  # its wheels are the harmonics of one steady turn


class Search:
    def __init__(self, pieces: Pieces, steps: int, expected_hz: Sequence[float] = ()) -> None:
        """If any rates are expected, only those are tried."""
        self.expected_hz = np.array(expected_hz)
        self.pieces, self.steps, self.seconds = pieces, steps, np.arange(steps) / STEPS_PER_SECOND
        self.moments = pieces.steps // MOMENT_STEPS
        voices = np.bincount(pieces.steps, minlength=1)[pieces.steps]
        self.observations = np.minimum(1, WITNESSES / voices) ** 0.5 / STEPS_PER_OBSERVATION
        self.still = self._fit((), np.zeros(steps), self._fit((), np.zeros(steps), pieces.noise).variances)

    def _fit(self, wheels: tuple[Wheel, ...], curve: Floats, variances: Floats) -> Fit:
        residue = self.pieces.centred(self.pieces.pitch - curve[self.pieces.steps], 1 / variances)
        return Fit(wheels, curve, residue, self.pieces.local(residue**2) + self.pieces.noise)

    def curve_of(self, wheel: Wheel) -> Floats:
        return np.asarray(self._basis(wheel.rates_hz) @ wheel.amplitudes.view(np.float64))

    def with_curve(self, curve: Floats, like: Fit) -> Fit:
        """How well any curve does."""
        return self._fit((), curve, self._fit((), curve, like.variances).variances)

    def gains(self, fit: Fit, before: Fit) -> Floats:
        """The gain in log likelihood at each step of each piece."""
        return np.asarray(0.5 * self.observations * np.log(before.variances / fit.variances))

    def total_gain(self, fit: Fit) -> float:
        return float(self.gains(fit, self.still).sum())

    def best(self) -> Fit:
        """A disc, unless free wheels do much better."""
        free, trials = (
            self._free(),
            [self._with_rigid(self.still, hz) for hz in self._candidates(self.still, DISC_BANDS_HZ)],
        )
        seed = max(trials, key=self.total_gain, default=self.still)
        if self.total_gain(seed) < LEAST_GAIN:
            return free
        disc = self._as_disc(seed, 2 * ROUNDS)
        return disc if self._breadth(disc) > (1 - IDLE_SHARE) * self._breadth(free) else free

    def _breadth(self, fit: Fit) -> float:
        """The gain, with each moment's compressed, so that one held note cannot decide.

        Losses are left out: mere noise does not follow the wow, and would favour a curve that fades there.
        """
        return float(np.arcsinh(np.bincount(self.moments, self.gains(fit, self.still)).clip(min=0)).sum())

    def improved(self, fit: Fit) -> Fit:
        return self._as_disc(fit, ROUNDS) if fit.is_disc else self.refined(fit, 1)

    def _as_disc(self, fit: Fit, rounds: int) -> Fit:
        """Gauss-Newton steps in the rate, with the harmonics' amplitudes."""
        hertz, centred = fit.wheels[0].hertz, self.seconds - self.seconds.mean()
        amplitudes = np.zeros(len(DISC_HARMONICS), complex)
        amplitudes[: len(fit.wheels)] = [wheel.amplitudes[0] for wheel in fit.wheels]
        for _ in range(rounds):
            basis = self._basis(hertz * DISC_HARMONICS)
            by_rate = centred * (basis @ (2j * np.pi * DISC_HARMONICS * amplitudes).view(np.float64))
            normal, pull = self._equations(np.column_stack([basis, by_rate]), self.pieces.pitch, fit.variances)
            spreads = np.append(np.maximum(DISC_SHARES * abs(amplitudes[0]), np.abs(amplitudes)).repeat(2), DRIFT_HZ)
            values = np.linalg.solve(normal + np.diag(1 / (spreads + 1e-6) ** 2), pull)
            step = np.clip(values[-1], -0.2 / self.seconds[-1], 0.2 / self.seconds[-1])
            amplitudes = values[:-1].view(complex) * np.exp(-2j * np.pi * DISC_HARMONICS * step * self.seconds.mean())
            hertz += step
            wheels = tuple(map(Wheel, hertz * DISC_HARMONICS[:, None], amplitudes[:, None]))
            fit = self._fit(wheels, self._basis(hertz * DISC_HARMONICS) @ amplitudes.view(np.float64), fit.variances)
        return replace(fit, is_disc=True)

    def _free(self) -> Fit:
        fit = self.still
        while len(fit.wheels) < MOST_WHEELS:
            trials = [self._with_rigid(fit, hertz) for hertz in self._candidates(fit, SEARCHED_BANDS_HZ)]
            trial = max(trials, key=lambda each: self.gains(each, fit).sum(), default=fit)
            if self.gains(trial, fit).sum() < LEAST_GAIN:
                break
            fit = self.refined(trial)
        return fit

    def _candidates(self, fit: Fit, bands_hz: Sequence[tuple[float, float]]) -> list[float]:
        """The rates at which what remains is most coherent from moment to moment."""
        pieces, moments, width = self.pieces, self.moments, 256
        places = moments * width + pieces.steps % width
        pulls = fit.residue / fit.variances
        local = np.bincount(places, pulls, (moments.max() + 1) * width).reshape(-1, width)
        scales = 1 / (np.linalg.norm(local, axis=1) + 1e-9)
        power = np.abs(fft.rfft(np.bincount(pieces.steps, pulls * scales[moments]), SEARCH_STEPS)) ** 2
        chance = np.sum(np.abs(fft.rfft(local * scales[:, None])) ** 2, axis=0)
        rates = fft.rfftfreq(SEARCH_STEPS, 1 / STEPS_PER_SECOND)
        score = power / (np.interp(rates, fft.rfftfreq(width, 1 / STEPS_PER_SECOND), chance) + 1e-9)
        is_open = (score > np.roll(score, 1)) & (score >= np.roll(score, -1))
        if len(self.expected_hz):
            is_open &= is_same_rate(rates[:, None], self.expected_hz).any(axis=1)
        for wheel in fit.wheels:
            is_open &= np.abs(rates - wheel.hertz) > 2.5 * _drift_hz(wheel.hertz)
        ranked = rates[is_open][np.argsort(-score[is_open])]
        return [float(hz) for low, high in bands_hz for hz in ranked[(ranked >= low) & (ranked < high)][:CANDIDATES]]

    def _with_rigid(self, fit: Fit, hertz: float) -> Fit:
        """One more wheel, that does not drift, with the others held."""
        rates, trial = np.array([hertz]), fit
        basis = self._basis(rates)
        for boldness in (2, 1, 1):  # the first step falls short, since the steadiest partials start with most weight
            normal, pull = self._equations(basis, fit.residue, trial.variances)
            values = boldness * np.linalg.solve(normal + np.eye(2) / 0.02**2, pull)
            wheels = (*fit.wheels, Wheel(rates, values.view(complex)))
            trial = self._fit(wheels, fit.curve + basis @ values, trial.variances)
        return trial

    def refined(self, fit: Fit, recentrings: int = 3) -> Fit:
        """All wheels together, each drifting as much as the evidence supports (MacKay's rule)."""
        drifts = np.full(len(fit.wheels), 0.4)
        for _ in range(recentrings):
            grids = [self._grid(wheel) for wheel in fit.wheels]
            basis = self._basis(np.concatenate(grids))
            edges = np.cumsum([len(grid) for grid in grids])[:-1]
            for _ in range(ROUNDS):
                depths = [wheel.depth + 1e-6 for wheel in fit.wheels]
                prior = np.concatenate([*map(_prior, grids, depths, drifts)]).repeat(2)
                normal, pull = self._equations(basis, self.pieces.pitch, fit.variances)
                covariance = np.linalg.inv(normal + np.diag(1 / prior))
                values = covariance @ pull
                wheels = tuple(map(Wheel, grids, np.split(values.view(complex), edges)))
                fit = self._fit(wheels, basis @ values, fit.variances)
                used = np.split(values**2 / prior, 2 * edges)
                known = np.split(1 - np.diag(covariance) / prior, 2 * edges)
                ratios = [_but_middle(a) / (_but_middle(b) + 1e-9) for a, b in zip(used, known)]
                drifts = np.clip(drifts * np.sqrt(ratios), 0.01, 1.0)
        return fit

    def _grid(self, wheel: Wheel) -> Floats:
        """Rates around the wheel's strongest."""
        spacing, reach = 0.7 * STEPS_PER_SECOND / max(self.steps, 1500), 2.5 * _drift_hz(wheel.hertz)
        tried = wheel.hertz + np.linspace(-spacing, spacing, 41)
        overlap = (wheel.rates_hz - tried[:, None]) * self.seconds[-1]
        middle = tried[np.abs((np.sinc(overlap) * np.exp(1j * np.pi * overlap)) @ wheel.amplitudes).argmax()]
        count = int(min(reach, middle / 2) / spacing)
        return np.asarray(middle + spacing * np.arange(-count, count + 1))

    def _basis(self, rates_hz: Floats) -> Floats:
        return phasors(-rates_hz, self.steps, STEPS_PER_SECOND).view(np.float64)

    def _equations(self, basis: Floats, pitch: Floats, variances: Floats) -> tuple[Floats, Floats]:
        """Weighted least squares, with each piece's own mean eliminated."""
        pieces, weights = self.pieces, self.observations / variances
        rows = (weights, pieces.steps, np.concatenate([[0], pieces.lengths.cumsum()]))
        sums = sparse.csr_array(rows, (len(pieces), self.steps)) @ basis
        sums /= np.sqrt(pieces.mean(weights) * pieces.lengths)[:, None]
        scaled = basis * np.sqrt(np.bincount(pieces.steps, weights, self.steps))[:, None]
        pull = np.bincount(pieces.steps, pieces.centred(pitch, weights) * weights, self.steps)
        return scaled.T @ scaled - sums.T @ sums, pull @ basis


def is_same_rate(hertz: Floats, other_hz: Floats) -> Flags:
    return np.asarray(np.abs(hertz - other_hz) < 0.02 + 0.03 * other_hz)


def phasors(rates_hz: Floats, count: int, rate: float) -> np.ndarray:
    """Points by rates. A running product is many times faster than the exponential."""
    turns = np.tile(np.exp(2j * np.pi * rates_hz / rate), (count, 1))
    turns[0] = 1
    return np.cumprod(turns, axis=0, out=turns)


def lead_seconds(wheels: tuple[Wheel, ...], count: int, rate: float) -> Floats:
    """How far the recording has run ahead at each point: the integral of the error in speed."""
    lead = np.zeros(count)
    for wheel in wheels:
        amplitudes = wheel.amplitudes / response(wheel.rates_hz) / (2j * np.pi * wheel.rates_hz)
        lead += (phasors(wheel.rates_hz, count, rate) @ amplitudes).real
    return lead


def _drift_hz(hertz: float) -> float:
    return DRIFT_HZ + DRIFT_SHARE * hertz


def _prior(rates_hz: Floats, depth: float, drift: float) -> Floats:
    middle = len(rates_hz) // 2
    shape = np.exp(-0.5 * ((rates_hz - rates_hz[middle]) / _drift_hz(rates_hz[middle])) ** 2)
    shape *= drift**2 / shape.sum()
    shape[middle] = 1
    return np.asarray(shape * depth**2 / 2)


def _but_middle(pairs: Floats) -> float:
    middle = len(pairs) // 2
    return float(pairs.sum() - pairs[middle - 1 : middle + 1].sum())
