"""Fitting the speed curve that leaves the partials steadiest.

The curve is a sum of modulations: near-sinusoids, such as one rotating part causes, whose depth and phase drift. The
pitch of each piece of a partial is modelled as its own mean, plus the curve, plus noise of unknown local variance. The
log likelihood is then a sum of the logarithms of the residual variances, so a steady partial counts for much and a
singer for little. A "gain" is a rise in that log likelihood, and a "step" is one 10 ms hop of the analysis.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft, sparse

from restore_cli.dsp.arrays import Flags, Floats
from restore_cli.stages.wow.partials import STEPS_PER_SECOND, Pieces, response

MOST_MODULATIONS = 4
# Each band gets its own candidate rates, so that vibrato cannot take them all.
SEARCHED_BANDS_HZ = ((0.25, 1.0), (1.0, 3.6), (3.6, 14.0))
CANDIDATES = 2  # rates that are tried in each band
DISC_BANDS_HZ = ((0.535, 0.575), (0.72, 0.78), (1.22, 1.38))  # 33 1/3, 45, and 73 to 83 turns a minute
DISC_HARMONICS = np.array([1, 2, 3])
DISC_SHARES = np.array([1, 0.3, 0.03])  # the expected depth of each harmonic, relative to the first
# A free fit must beat a disc's by this share of its gain. Drift and further modulations always gain something, by
# fitting the players' own wavering.
OVERFIT_SHARE = 0.15
SEARCH_STEPS = 2**15  # length of the FFT in which candidate rates are found
# Steps in a "moment". Pieces in one moment may be harmonics of one note, so they are not independent evidence.
MOMENT_STEPS = 40
MOST_VOICES = 4  # where more partials than this sound at once, each one's weight is reduced
STEPS_PER_OBSERVATION = 10  # steps that count as one independent observation: the length of the analysis window
DRIFT_HZ = 0.05  # width of a modulation's spectral line, as a standard deviation
DRIFT_SHARE = 0.004  # further width, as a share of the modulation's rate
LEAST_GAIN = 6.0  # in log likelihood, for a modulation to be added to the fit
ROUNDS = 3  # of reweighted least squares


@dataclass(frozen=True)
class SpeedModulation:
    """One periodic error in speed, as sinusoids on a grid of rates whose middle one is its nominal rate.

    The amplitudes are complex, and are those seen through the analysis window, before correction by `response`.
    """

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
        """The share of its power at its nominal rate, which is 1 if it does not drift."""
        return float(abs(self.amplitudes[len(self.amplitudes) // 2]) / (self.depth + 1e-12)) ** 2


@dataclass(frozen=True)
class ModulationFit:
    modulations: tuple[SpeedModulation, ...]
    curve: Floats  # the relative error in speed at each step
    residue: Floats  # the pieces' pitch, less the curve and each piece's mean
    variances: Floats  # local variance of the residue
    is_disc: bool = False  # true if the modulations are the harmonics of one steady rotation


class Search:
    def __init__(self, pieces: Pieces, steps: int, expected_hz: Sequence[float] = ()) -> None:
        """If `expected_hz` gives any rates, only those are tried."""
        self.expected_hz = np.array(expected_hz)
        self.pieces, self.steps, self.seconds = pieces, steps, np.arange(steps) / STEPS_PER_SECOND
        self.moments = pieces.steps // MOMENT_STEPS
        voices = np.bincount(pieces.steps, minlength=1)[pieces.steps]
        self.observations = np.minimum(1, MOST_VOICES / voices) ** 0.5 / STEPS_PER_OBSERVATION
        self.still = self._fit((), np.zeros(steps), self._fit((), np.zeros(steps), pieces.noise).variances)

    def _fit(self, modulations: tuple[SpeedModulation, ...], curve: Floats, variances: Floats) -> ModulationFit:
        residue = self.pieces.centred(self.pieces.pitch - curve[self.pieces.steps], 1 / variances)
        return ModulationFit(modulations, curve, residue, self.pieces.local(residue**2) + self.pieces.noise)

    def curve_of(self, modulation: SpeedModulation) -> Floats:
        return np.asarray(self._basis(modulation.rates_hz) @ modulation.amplitudes.view(np.float64))

    def with_curve(self, curve: Floats, like: ModulationFit) -> ModulationFit:
        """The fit that a given curve makes, starting from the variances of `like`."""
        return self._fit((), curve, self._fit((), curve, like.variances).variances)

    def gains(self, fit: ModulationFit, before: ModulationFit) -> Floats:
        """The gain in log likelihood at each step of each piece."""
        return np.asarray(0.5 * self.observations * np.log(before.variances / fit.variances))

    def total_gain(self, fit: ModulationFit) -> float:
        return float(self.gains(fit, self.still).sum())

    def best(self) -> ModulationFit:
        """The fit as a disc's rotation, unless modulations at free rates fit much better."""
        free, trials = (
            self._free(),
            [self._with_steady_rate(self.still, hz) for hz in self._candidates(self.still, DISC_BANDS_HZ)],
        )
        seed = max(trials, key=self.total_gain, default=self.still)
        if self.total_gain(seed) < LEAST_GAIN:
            return free
        disc = self._as_disc(seed, 2 * ROUNDS)
        return disc if self._spread_gain(disc) > (1 - OVERFIT_SHARE) * self._spread_gain(free) else free

    def _spread_gain(self, fit: ModulationFit) -> float:
        """The total gain, with each moment's share compressed so that one held note cannot decide.

        Losses are left out: noise does not follow the wow, and would favour a curve that fades where there is only
        noise.
        """
        return float(np.arcsinh(np.bincount(self.moments, self.gains(fit, self.still)).clip(min=0)).sum())

    def improved(self, fit: ModulationFit) -> ModulationFit:
        return self._as_disc(fit, ROUNDS) if fit.is_disc else self.refined(fit, 1)

    def _as_disc(self, fit: ModulationFit, rounds: int) -> ModulationFit:
        """Refine the rate of rotation by Gauss-Newton steps, together with the amplitudes of its harmonics."""
        hertz, centred = fit.modulations[0].hertz, self.seconds - self.seconds.mean()
        amplitudes = np.zeros(len(DISC_HARMONICS), complex)
        amplitudes[: len(fit.modulations)] = [modulation.amplitudes[0] for modulation in fit.modulations]
        for _ in range(rounds):
            basis = self._basis(hertz * DISC_HARMONICS)
            by_rate = centred * (basis @ (2j * np.pi * DISC_HARMONICS * amplitudes).view(np.float64))
            normal, right_side = self._equations(np.column_stack([basis, by_rate]), self.pieces.pitch, fit.variances)
            spreads = np.append(np.maximum(DISC_SHARES * abs(amplitudes[0]), np.abs(amplitudes)).repeat(2), DRIFT_HZ)
            values = np.linalg.solve(normal + np.diag(1 / (spreads + 1e-6) ** 2), right_side)
            step = np.clip(values[-1], -0.2 / self.seconds[-1], 0.2 / self.seconds[-1])
            amplitudes = values[:-1].view(complex) * np.exp(-2j * np.pi * DISC_HARMONICS * step * self.seconds.mean())
            hertz += step
            modulations = tuple(map(SpeedModulation, hertz * DISC_HARMONICS[:, None], amplitudes[:, None]))
            fit = self._fit(
                modulations, self._basis(hertz * DISC_HARMONICS) @ amplitudes.view(np.float64), fit.variances
            )
        return replace(fit, is_disc=True)

    def _free(self) -> ModulationFit:
        fit = self.still
        while len(fit.modulations) < MOST_MODULATIONS:
            trials = [self._with_steady_rate(fit, hertz) for hertz in self._candidates(fit, SEARCHED_BANDS_HZ)]
            trial = max(trials, key=lambda each: self.gains(each, fit).sum(), default=fit)
            if self.gains(trial, fit).sum() < LEAST_GAIN:
                break
            fit = self.refined(trial)
        return fit

    def _candidates(self, fit: ModulationFit, bands_hz: Sequence[tuple[float, float]]) -> list[float]:
        """The rates at which the residue is most coherent from moment to moment."""
        pieces, moments, width = self.pieces, self.moments, 256
        places = moments * width + pieces.steps % width
        weighted = fit.residue / fit.variances
        local = np.bincount(places, weighted, (moments.max() + 1) * width).reshape(-1, width)
        scales = 1 / (np.linalg.norm(local, axis=1) + 1e-9)
        power = np.abs(fft.rfft(np.bincount(pieces.steps, weighted * scales[moments]), SEARCH_STEPS)) ** 2
        chance = np.sum(np.abs(fft.rfft(local * scales[:, None])) ** 2, axis=0)
        rates = fft.rfftfreq(SEARCH_STEPS, 1 / STEPS_PER_SECOND)
        score = power / (np.interp(rates, fft.rfftfreq(width, 1 / STEPS_PER_SECOND), chance) + 1e-9)
        is_open = (score > np.roll(score, 1)) & (score >= np.roll(score, -1))
        if len(self.expected_hz):
            is_open &= is_same_rate(rates[:, None], self.expected_hz).any(axis=1)
        for modulation in fit.modulations:
            is_open &= np.abs(rates - modulation.hertz) > 2.5 * _drift_hz(modulation.hertz)
        ranked = rates[is_open][np.argsort(-score[is_open])]
        return [float(hz) for low, high in bands_hz for hz in ranked[(ranked >= low) & (ranked < high)][:CANDIDATES]]

    def _with_steady_rate(self, fit: ModulationFit, hertz: float) -> ModulationFit:
        """Add one modulation that does not drift, holding the others fixed."""
        rates, trial = np.array([hertz]), fit
        basis = self._basis(rates)
        for overshoot in (2, 1, 1):  # the first step falls short, since the steadiest partials start with most weight
            normal, right_side = self._equations(basis, fit.residue, trial.variances)
            values = overshoot * np.linalg.solve(normal + np.eye(2) / 0.02**2, right_side)
            modulations = (*fit.modulations, SpeedModulation(rates, values.view(complex)))
            trial = self._fit(modulations, fit.curve + basis @ values, trial.variances)
        return trial

    def refined(self, fit: ModulationFit, recentrings: int = 3) -> ModulationFit:
        """Fit all modulations together, each drifting as much as its marginal likelihood supports (MacKay's update)."""
        drifts = np.full(len(fit.modulations), 0.4)
        for _ in range(recentrings):
            grids = [self._grid(modulation) for modulation in fit.modulations]
            basis = self._basis(np.concatenate(grids))
            edges = np.cumsum([len(grid) for grid in grids])[:-1]
            for _ in range(ROUNDS):
                depths = [modulation.depth + 1e-6 for modulation in fit.modulations]
                prior = np.concatenate([*map(_prior, grids, depths, drifts)]).repeat(2)
                normal, right_side = self._equations(basis, self.pieces.pitch, fit.variances)
                covariance = np.linalg.inv(normal + np.diag(1 / prior))
                values = covariance @ right_side
                modulations = tuple(map(SpeedModulation, grids, np.split(values.view(complex), edges)))
                fit = self._fit(modulations, basis @ values, fit.variances)
                used = np.split(values**2 / prior, 2 * edges)
                known = np.split(1 - np.diag(covariance) / prior, 2 * edges)
                ratios = [_but_middle(a) / (_but_middle(b) + 1e-9) for a, b in zip(used, known)]
                drifts = np.clip(drifts * np.sqrt(ratios), 0.01, 1.0)
        return fit

    def _grid(self, modulation: SpeedModulation) -> Floats:
        """A grid of rates, centred where the modulation is strongest."""
        spacing, reach = 0.7 * STEPS_PER_SECOND / max(self.steps, 1500), 2.5 * _drift_hz(modulation.hertz)
        tried = modulation.hertz + np.linspace(-spacing, spacing, 41)
        overlap = (modulation.rates_hz - tried[:, None]) * self.seconds[-1]
        middle = tried[np.abs((np.sinc(overlap) * np.exp(1j * np.pi * overlap)) @ modulation.amplitudes).argmax()]
        count = int(min(reach, middle / 2) / spacing)
        return np.asarray(middle + spacing * np.arange(-count, count + 1))

    def _basis(self, rates_hz: Floats) -> Floats:
        return phasors(-rates_hz, self.steps, STEPS_PER_SECOND).view(np.float64)

    def _equations(self, basis: Floats, pitch: Floats, variances: Floats) -> tuple[Floats, Floats]:
        """The normal equations of weighted least squares, with each piece's own mean eliminated."""
        pieces, weights = self.pieces, self.observations / variances
        rows = (weights, pieces.steps, np.concatenate([[0], pieces.lengths.cumsum()]))
        sums = sparse.csr_array(rows, (len(pieces), self.steps)) @ basis
        sums /= np.sqrt(pieces.mean(weights) * pieces.lengths)[:, None]
        scaled = basis * np.sqrt(np.bincount(pieces.steps, weights, self.steps))[:, None]
        right_side = np.bincount(pieces.steps, pieces.centred(pitch, weights) * weights, self.steps)
        return scaled.T @ scaled - sums.T @ sums, right_side @ basis


def is_same_rate(hertz: Floats, other_hz: Floats) -> Flags:
    return np.asarray(np.abs(hertz - other_hz) < 0.02 + 0.03 * other_hz)


def phasors(rates_hz: Floats, count: int, rate: float) -> np.ndarray:
    """Unit phasors shaped (points, rates). A running product is many times faster than the exponential."""
    turns = np.tile(np.exp(2j * np.pi * rates_hz / rate), (count, 1))
    turns[0] = 1
    return np.cumprod(turns, axis=0, out=turns)


def lead_seconds(modulations: tuple[SpeedModulation, ...], count: int, rate: float) -> Floats:
    """How far the recording has run ahead at each point: the integral of the error in speed."""
    lead = np.zeros(count)
    for modulation in modulations:
        amplitudes = modulation.amplitudes / response(modulation.rates_hz) / (2j * np.pi * modulation.rates_hz)
        lead += (phasors(modulation.rates_hz, count, rate) @ amplitudes).real
    return lead


def _drift_hz(hertz: float) -> float:
    return DRIFT_HZ + DRIFT_SHARE * hertz


def _prior(rates_hz: Floats, depth: float, drift: float) -> Floats:
    """The prior variance of each sinusoid of a modulation. `drift` is its sidebands' RMS relative to its depth."""
    middle = len(rates_hz) // 2
    shape = np.exp(-0.5 * ((rates_hz - rates_hz[middle]) / _drift_hz(rates_hz[middle])) ** 2)
    shape *= drift**2 / shape.sum()
    shape[middle] = 1
    return np.asarray(shape * depth**2 / 2)


def _but_middle(pairs: Floats) -> float:
    """The sum over a modulation's sidebands, leaving out the middle sinusoid's real and imaginary parts."""
    middle = len(pairs) // 2
    return float(pairs.sum() - pairs[middle - 1 : middle + 1].sum())
