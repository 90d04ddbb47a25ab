"""The fast AR steps against the paper's equations, written out with dense matrices."""

import numpy as np
import pytest
from scipy import signal

from restore_cli.engines.ar import em, gibbs
from restore_cli.engines.ar.gaps import KNOWN_MODEL, conditional
from restore_cli.engines.ar.model import NO_DRAW, fit
from restore_cli.engines.ar.problem import Problem
from restore_cli.engines.interface import Window
from tests.support import noise

ORDER, FRAMES = 8, 400
POLES = np.poly([radius * np.exp(sign * 1j * angle) for radius, angle in ((0.97, 0.3), (0.9, 1.1)) for sign in (1, -1)])
PATTERNS = {
    "one long gap": np.arange(200, 250),
    "scattered": np.r_[8, 9, 30, 33, 34, 100:105, 111, 200, 300:304],
    "long beside short": np.r_[100:140, 143, 200:240, 300],
    "up to the end": np.r_[250, 385, 390:400],
}
patterns = pytest.mark.parametrize("where", PATTERNS.values(), ids=PATTERNS)


def process(frames=FRAMES, seed=0):
    return signal.lfilter([1], POLES.real, noise(frames + 300, seed))[300:]


def window_for(x, where, order=ORDER, **options):
    damaged = np.isin(np.arange(len(x)), where)[None]
    core = slice(len(x) - 1, len(x))  # at the end, so that time runs forwards
    return Window(np.where(damaged, 0, x), damaged, np.zeros((1, len(x), 1)), 0, core, 44100, order, 1, **options)


def regressors(x):
    """L (3) and w."""
    return np.array([x[t - ORDER : t][::-1] for t in range(ORDER, len(x))]), x[ORDER:]


def least_squares(x):
    lagged, targets = regressors(x)
    theta = np.linalg.solve(lagged.T @ lagged, lagged.T @ targets)  # (11)
    return theta, np.sum((targets - lagged @ theta) ** 2), np.linalg.inv(lagged.T @ lagged)


def excitation_matrix(theta):
    """K (4)."""
    return sum(tap * np.eye(FRAMES, k=-lag) for lag, tap in enumerate([1, *-theta]))[ORDER:]


def minimiser(quadratic, x, where):
    """z = -inverse(D) B'y (12), and inverse(D)."""
    known, inverse = np.setdiff1d(np.arange(FRAMES), where), np.linalg.inv(quadratic[np.ix_(where, where)])
    return -inverse @ quadratic[np.ix_(where, known)] @ x[known], inverse


def test_fit_is_least_squares_and_its_draws_have_the_posterior_covariance():
    x = process()
    theta, energy, covariance = least_squares(x)
    model = fit(x, ORDER, NO_DRAW, 0.0)
    assert -model.taps[1:] == pytest.approx(theta, abs=1e-6)
    assert model.energy == pytest.approx(energy, rel=1e-6)
    factor = np.array([fit(x, ORDER, unit, 0.0).deviation[1:] for unit in np.eye(ORDER)])
    assert factor.T @ factor == pytest.approx(covariance, abs=1e-7)  # (31)


@patterns
def test_ml_step_is_equations_11_and_12(where):
    problem = Problem(window_for(process(), where))
    excitation = excitation_matrix(least_squares(problem.x)[0])
    expected, _ = minimiser(excitation.T @ excitation, problem.x, where)
    problem.alternate([ORDER])
    assert problem.x[where] == pytest.approx(expected, abs=1e-5)


@patterns
def test_em_step_is_equation_58(where):
    problem, variance = Problem(window_for(process(), where)), 1.3
    theta, _, covariance = least_squares(problem.x)
    excitation, shifts = excitation_matrix(theta), [np.eye(FRAMES, k=-lag)[ORDER:] for lag in range(1, ORDER + 1)]
    # tr(C L'L) as a quadratic form in x; its blocks are T and q of (56).
    trace = sum(covariance[j, k] * shifts[j].T @ shifts[k] for j in range(ORDER) for k in range(ORDER))
    expected, _ = minimiser(variance * trace + excitation.T @ excitation, problem.x, where)
    em.step(problem, variance)
    assert problem.x[where] == pytest.approx(expected, abs=1e-5)


@patterns
def test_gibbs_step_is_equations_29_35_and_23(where):
    problem, variance = Problem(window_for(process(), where)), 1.3
    x, twin = problem.x.copy(), np.random.default_rng(5)
    theta, _, _ = least_squares(x)
    lagged, targets = regressors(x)
    factor = np.linalg.cholesky((lagged.T @ lagged)[::-1, ::-1]).T
    theta = theta + np.sqrt(variance) * np.linalg.solve(factor, twin.standard_normal(ORDER))[::-1]
    new_variance = np.sum((targets - lagged @ theta) ** 2) / 2 / twin.gamma((FRAMES - ORDER - 1) / 2)
    excitation = excitation_matrix(theta)
    mean, inverse = minimiser(excitation.T @ excitation, x, where)
    draw = np.linalg.solve(np.linalg.cholesky(np.linalg.inv(inverse)).T, twin.standard_normal(len(where)))

    density, drawn_variance = gibbs.step(problem, variance, np.random.default_rng(5), with_variance=True)
    assert drawn_variance == pytest.approx(new_variance, rel=1e-6)
    assert density.variance == pytest.approx(new_variance * np.diag(inverse), rel=1e-5)
    assert problem.x[where] == pytest.approx(mean + np.sqrt(new_variance) * draw, abs=1e-5)


def test_a_click_is_subtracted_by_the_additive_model():
    x, where, variance = process(), np.r_[100:140, 145:150], 0.8
    whitening = np.eye(len(where)) - 0.7 * np.eye(len(where), k=-1) + 0.2 * np.eye(len(where), k=-2)
    precision = whitening.T @ np.diag(np.linspace(0.01, 3, len(where))) @ whitening
    bands = np.stack([np.pad(np.diag(precision, -lag), (lag, 0)) for lag in range(3)], axis=1)
    model = fit(x, ORDER, NO_DRAW, 0.0)
    excitation = excitation_matrix(-model.taps[1:])
    quadratic = excitation.T @ excitation
    click = np.linalg.solve(quadratic[np.ix_(where, where)] + variance * precision, (quadratic @ x)[where])
    start = x.copy()
    start[where] = 0
    mean = conditional(start, where, model.taps, variance, x[where], bands, KNOWN_MODEL, NO_DRAW, NO_DRAW)
    assert mean == pytest.approx(x[where] - click)


@patterns
def test_ml_and_em_never_worsen_their_objectives(where):
    def predictive(x):
        """Minus the log of p(z | y), with the taps integrated out and unit excitation."""
        _, energy, covariance = least_squares(x)
        return energy / 2 - np.linalg.slogdet(covariance)[1] / 2

    for step, objective in (
        (lambda p: p.alternate([ORDER]), lambda x: least_squares(x)[1]),
        (lambda p: em.step(p, 1.0), predictive),
    ):
        problem = Problem(window_for(process(seed=3), where))
        problem.accept(5 * noise(len(where)))
        values = [objective(problem.x)]
        for _ in range(8):
            step(problem)
            values.append(objective(problem.x))
        assert np.diff(values).max() < 1e-6
        assert values[-1] < values[0] - 1


@pytest.mark.parametrize("where", [np.arange(500, 540), np.arange(300, 900, 15)], ids=["one gap", "scattered"])
def test_the_gibbs_band_covers_95_percent(where):
    covered = []
    for seed in range(120):
        x = process(1200, seed)
        fill = gibbs.fill(window_for(x, where, order=12, seed=(seed,)))
        covered.append(np.abs(fill.estimate - x[where]) < 1.96 * fill.spread)
    assert 0.925 < np.mean(covered) < 0.975
