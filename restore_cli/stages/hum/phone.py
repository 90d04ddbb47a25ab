"""The buzz of a GSM phone, whose radio bursts are rectified by a microphone's amplifier.

The phone sends a burst in each frame of 60/13 ms, so 216.67 in a second, and none in every 26th frame (3GPP TS 45.002).
It also falls silent when its user does. So the buzz is one pulse, with a size of its own in each frame. No instrument
skips every 26th cycle, and a buzz is believed only if it does.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from restore_cli.dsp.arrays import Flags, Floats, Singles
from restore_cli.dsp.jit import kernel
from restore_cli.dsp.stft import analyse, frame_size, power_of, synthesise
from restore_cli.stages.hum.fit import Fit, deviations, fit_amplitudes, steady_fit
from restore_cli.stages.hum.lines import FRAME_CYCLES, Lines, Spectra, frame_times, turned
from restore_cli.stages.hum.overview import LongSpectra
from restore_cli.stages.hum.path import Path
from restore_cli.stages.hum.waveform import Hum, Part

FRAME_HZ, CYCLE_FRAMES = 13_000 / 60, 26
SEARCHED_HARMONICS, HIGHEST_HZ = 40, 22_000
SEED_SECONDS = (0.75, 3.7)  # for the first estimates of the pulse, which needs a stretch with no rest, and of its rate
LEAST_SCORE = 7  # standard deviations of the first look, which about one window of music in a hundred reaches
WEIGHING_MS = 12  # frame length of `_weighted`; too short to tell the harmonics apart, so that frames stay independent
ROUNDS = 3
SWITCH_CHANCE = 0.01  # from one frame to the next, that the phone starts or stops sending
LEVEL_FRAMES, LEVEL_SPREAD = 20, 0.1  # the level is smoothed over this many frames, and a pulse strays by this share
LEAST_LEVEL = 0.12  # of the usual one; a weaker buzz is taken for none
# The idle frame has under this share of the others' size, and lies this many standard errors under them.
MOST_IDLE_SHARE, LEAST_IDLE_ERRORS = 0.35, 10.0
STEP_FRAMES = 0.03  # half the time in which one frame's size gives way to the next


class _Pulse(NamedTuple):
    hertz: float
    amplitudes: np.ndarray  # of the harmonics, with their phases at time zero
    offset: float  # in cycles from time zero: where the frames begin, which is where the pulse is weakest

    def edges_seconds(self, frames: int) -> Floats:
        return np.asarray((np.arange(frames + 1) - 1 + self.offset) / self.hertz)

    def train(self, sizes: Floats) -> Hum:
        edges, step = self.edges_seconds(len(sizes)), STEP_FRAMES / self.hertz
        first, last = np.flatnonzero(sizes)[[0, -1]]
        knots = np.column_stack([edges[:-1] + step, edges[1:] - step])[first : last + 1].ravel()
        knots = np.concatenate([knots[0] - step * np.array([3, 2]), knots, knots[-1] + step * np.array([2, 3])])
        gains = np.pad(sizes[first : last + 1].repeat(2), 2)
        return Hum(self.hertz, self.amplitudes, [Part(knots[0], knots[-1], knots, knots * self.hertz, gains)])


def find_buzz(x: Singles, rate: int, overview: LongSpectra) -> Hum | None:
    (brief_score, *brief), (score, *longer) = (first_look(overview, seconds) for seconds in SEED_SECONDS)
    if (score := max(score, brief_score)) < LEAST_SCORE:
        return None
    times = frame_times(len(x) / rate, FRAME_HZ)
    spectra = Spectra(x, rate, FRAME_HZ, times, int(HIGHEST_HZ / FRAME_HZ))

    def lines_at(hertz: float) -> Lines:
        phasors, noise = spectra.lines(np.full(len(times), hertz), spectra.harmonics)
        return Lines(turned(phasors, -2 * np.pi * hertz * times), noise)

    lines, seed = lines_at(FRAME_HZ), (times > longer[0]) & (times < longer[1])
    phasors, noise = (each[seed, :SEARCHED_HARMONICS] for each in lines)
    # With no floor under the noise, a silence in which the phone rests would count for most.
    fit = steady_fit(Lines(phasors, noise + np.median(power_of(phasors), axis=0)))
    hertz = FRAME_HZ + fit.path.phases[1] / (2 * np.pi * (times[1] - times[0]))
    gains, rest = 1.0 * (times > brief[0]) * (times < brief[1]), x
    for done in range(ROUNDS):
        hertz += _frequency_error(_fitted(lines_at(hertz), gains), times) if done else 0
        pulse = _as_pulse(hertz, _fitted(lines_at(hertz), gains).trusted)
        if not pulse.amplitudes.any():
            return None
        sizes, idle_share, idle_errors = _sizes(*_measured(x, rest, rate, pulse))
        if not sizes.any() or (abs(idle_share) > 2 * MOST_IDLE_SHARE and score < 3 * LEAST_SCORE):
            return None
        hum, taper = pulse.train(sizes), np.hanning(FRAME_CYCLES + 1)
        rest, middles = x - hum.waveform(len(x), rate), pulse.edges_seconds(len(sizes))[:-1] + 0.2 / hertz
        gains = np.interp(times, middles, np.convolve(sizes, taper / taper.sum(), "same")) / np.median(sizes[sizes > 0])
    is_phone = abs(idle_share) < MOST_IDLE_SHARE and idle_errors > LEAST_IDLE_ERRORS
    return hum if is_phone else None


def first_look(overview: LongSpectra, seconds: float) -> tuple[float, float, float]:
    """The score of the stretch of this length where the harmonics stand out most, and its start and stop in seconds."""
    scores = overview.scores(FRAME_HZ, SEARCHED_HARMONICS)
    frames = min(len(scores), max(1, round(seconds / overview.frame_seconds)))
    sums = np.pad(scores.sum(axis=2).cumsum(axis=0), ((1, 0), (0, 0)))
    totals = (sums[frames:] - sums[:-frames]).max(axis=1) / np.sqrt(frames * max(1, scores.shape[2]))
    start = float(totals.argmax()) * overview.frame_seconds
    return float(totals.max()), start, start + frames * overview.frame_seconds


def _fitted(lines: Lines, gains: Floats) -> Fit:
    """It starts from plain least squares, since reweighting from nothing would favour the frames with no buzz."""
    path = Path(0 * gains, gains, np.zeros(len(gains), np.int64))
    return fit_amplitudes(lines, path, gains @ lines.phasors / (gains @ gains), 3)


def _frequency_error(fit: Fit, times: Floats) -> float:
    (turns, precisions), _ = deviations(fit, fit.trusted)
    apart = times - np.average(times, weights=precisions)
    return float((precisions * apart) @ turns.clip(-1, 1) / (precisions @ apart**2) / (2 * np.pi))


def _as_pulse(hertz: float, amplitudes: np.ndarray) -> _Pulse:
    """A frame begins a little before the eighth of a cycle that has the most energy, which is the burst."""
    points = 16 * len(amplitudes)
    energy = np.fft.irfft(np.append(0, amplitudes * np.arange(1, len(amplitudes) + 1) ** 0.5), points) ** 2
    middle = ndimage.gaussian_filter1d(energy, points / 10, mode="wrap").argmax() / points
    return _Pulse(hertz, amplitudes, float(middle - 0.2) % 1)


def _measured(x: Singles, rest: Singles, rate: int, pulse: _Pulse) -> tuple[Floats, Floats]:
    """Each frame's size by a matched filter, and its variance. `rest` is all that is not yet known to be buzz."""
    size, frames = frame_size(WEIGHING_MS, rate), int(len(x) / rate * pulse.hertz + 2 - pulse.offset)
    noise = ndimage.uniform_filter(power_of(analyse(rest, size, 2, 1)), (5, 3), output=np.float64)
    weights = (1 / (noise.clip(0) + 1e-7 * noise.mean() + 1e-20)).astype(np.float32)
    unit = pulse.train(np.ones(frames)).waveform(len(x), rate)
    matched = synthesise(analyse(unit, size, 2, 1) * weights, len(x), 2, 1)
    starts = np.ceil(pulse.edges_seconds(frames)[:-1] * rate).astype(int).clip(0, len(x) - 1)
    weighted = synthesise(analyse(x, size, 2, 1) * weights, len(x), 2, 1)
    precisions = np.add.reduceat(matched * unit, starts).astype(float).clip(1e-3)
    return np.add.reduceat(weighted * unit, starts) / precisions, 1 / precisions


def _sizes(measured: Floats, variances: Floats) -> tuple[Floats, float, float]:
    """The likeliest size of each pulse; and the idle frame's share of the usual size, and its standard errors."""
    levels, slots = np.ones(len(measured)), np.arange(len(measured)) % CYCLE_FRAMES
    is_idle = np.zeros(len(measured), bool)
    for _ in range(4):
        spreads = variances + (LEVEL_SPREAD * levels) ** 2
        chances = _chances_of_sending(_log_ratios(measured, variances, levels, spreads) * ~is_idle)
        idle_slot, idle_share, idle_errors = _idle_frame(measured, spreads, levels, chances, slots)
        is_idle = slots == idle_slot
        weights = (chances + 0.02) * ~is_idle / spreads
        total, mass = (ndimage.gaussian_filter1d(weights * each, LEVEL_FRAMES) for each in (measured, 1))
        levels = (total / mass).clip(LEAST_LEVEL)
    sizes = chances * (measured + (levels - measured) * variances / spreads).clip(0)
    return (
        sizes * ~is_idle * _is_in_call(chances * ~is_idle * levels**2 / spreads) * (chances > 0.3),
        idle_share,
        idle_errors,
    )


def _log_ratios(measured: Floats, variances: Floats, levels: Floats, spreads: Floats) -> Floats:
    """Of a pulse against none. The tails are heavy, since a note's attack can look like anything."""
    sending, silent = (measured - levels) ** 2 / spreads, measured**2 / (variances + (0.03 * levels) ** 2)
    return np.asarray(4 * (np.log1p(silent / 7) - np.log1p(sending / 7)))


def _idle_frame(
    measured: Floats, spreads: Floats, levels: Floats, chances: Floats, slots: np.ndarray
) -> tuple[int, float, float]:
    """Which of the 26 is weakest between frames that have pulses; its share of their size; and its standard errors."""
    weights = np.roll(chances, 1) * np.roll(chances, -1) * levels**2 / spreads
    masses = np.bincount(slots, weights) + 1e-9
    shares = np.bincount(slots, weights * measured / levels) / masses
    errors = (np.median(shares) - shares) * np.sqrt(masses)
    slot = int(errors.argmax())
    scatter = max(1, float(np.sqrt(np.mean(np.delete(errors, slot) ** 2))))
    return slot, float(shares[slot] / max(np.median(shares), 1e-9)), float(errors[slot] / scatter)


def _is_in_call(evidence: Floats) -> Flags:
    """Whether the half second around each frame has pulses beyond chance."""
    return np.asarray(ndimage.uniform_filter1d(evidence, 4 * CYCLE_FRAMES + 1) * 4 * CYCLE_FRAMES > 25)


@kernel
def _chances_of_sending(log_ratios: Floats) -> Floats:
    """The forward-backward algorithm for two states."""
    ratios, count = np.exp(np.minimum(log_ratios, 30.0)), len(log_ratios)
    ahead, chances, chance = np.empty(count), np.empty(count), 0.5
    for frame in range(count):
        ahead[frame] = chance * ratios[frame] / (1 - chance)
        chance = SWITCH_CHANCE + (1 - 2 * SWITCH_CHANCE) * ahead[frame] / (1 + ahead[frame])
    chance = 0.5
    for frame in range(count - 1, -1, -1):
        behind = chance / (1 - chance)
        chances[frame] = 1 - 1 / (1 + ahead[frame] * behind)
        chance = SWITCH_CHANCE + (1 - 2 * SWITCH_CHANCE) * (1 - 1 / (1 + behind * ratios[frame]))
    return chances
