"""Following a known hum waveform through time: its level and phase in every frame, and where they jump.

This is a Viterbi search over a grid of levels and phases. The likelihood has heavy tails, so a note that covers one
harmonic has little effect, while a harmonic that is missing counts against the hum.
"""

from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Floats, Ints, Singles
from restore_cli.dsp.jit import kernel
from restore_cli.dsp.stft import power_of
from restore_cli.stages.hum.lines import Lines, turned

PHASES = 128  # steps of the grid in one cycle of the fundamental
GAINS = 2 ** np.arange(-3, 3.1, 0.5)  # the grid's levels: 3 dB apart, within 18 dB of the learned waveform
MISFIT = 0.05  # of a line's power: what the grid and the waveform's own changes leave unexplained
# Costs in log likelihood: of moving one step in phase, one step in gain, and of jumping to any state.
PHASE_STEP_COST, GAIN_STEP_COST, JUMP_COST = 1.0, 4.0, 16.0
PRESENCE_COST = 0.05  # for each frame with hum, so that no evidence means no hum


class Path(NamedTuple):
    """One value for each frame."""

    phases: Floats  # of the fundamental, unwrapped
    gains: Floats  # zero where there is no hum
    parts: Ints  # rises by one at each jump


def follow(lines: Lines, amplitudes: np.ndarray, jump_cost: float, guess: Path) -> Path:
    """The likeliest path of the hum with these `amplitudes`. `guess` supplies the mean drift of its phase."""
    turns = np.diff(guess.phases)[(np.diff(guess.parts) == 0) & (guess.gains[1:] > 0)]
    drift = turns.sum() / max(1, len(turns)) * np.arange(len(lines.phasors))
    used = np.flatnonzero(amplitudes)
    phasors, angles = turned(lines.phasors, -drift)[:, used], 2 * np.pi * np.arange(PHASES) / PHASES
    shapes = amplitudes[used, None] * np.exp(1j * np.outer(used + 1, angles))
    scales = 1 / (lines.noise[:, used] + (1 + MISFIT) * power_of(phasors))
    ratios = _misfits(2 * phasors * scales, power_of(amplitudes[used]) * scales, shapes.astype(np.complex64), GAINS)
    states, jumps = _viterbi(np.log(ratios.clip(1e-37, 1e37, out=ratios), out=ratios), jump_cost)
    levels, steps = np.divmod(states, PHASES)
    return Path(np.unwrap(angles[steps]) + drift, np.append(GAINS, 0)[levels], np.cumsum(jumps))


@kernel
def _misfits(phasors: np.ndarray, powers: Floats, shapes: np.ndarray, gains: Floats) -> Singles:
    """The power left after subtracting the hum, over the power before, multiplied over the harmonics.

    The result is shaped (frames, gains, phases).
    """
    ratios = np.ones((len(phasors), len(gains), PHASES), np.float32)
    real, imaginary, match = shapes.real.copy(), shapes.imag.copy(), np.empty(PHASES, np.float32)
    for frame in range(len(phasors)):
        for k in range(len(shapes)):
            x, y = np.float32(phasors[frame, k].real), np.float32(phasors[frame, k].imag)
            for phase in range(PHASES):
                match[phase] = x * real[k, phase] + y * imaginary[k, phase]
            for level, gain in enumerate(gains):
                row, base = ratios[frame, level], np.float32(1 + gain * gain * powers[frame, k])
                for phase in range(PHASES):
                    row[phase] *= base - np.float32(gain) * match[phase]
    return ratios


@kernel
def _viterbi(costs: Singles, jump_cost: float) -> tuple[Ints, Ints]:
    """Each frame's state, and whether a jump reached it. A state is gain * PHASES + phase; one more means no hum."""
    frames, levels, _ = costs.shape
    absent = levels * PHASES
    # A border holds the wrapped phases, and keeps the gains in range.
    totals = np.full((frames + 1, levels + 2, PHASES + 4), np.float32(1e30))
    totals[0, 1:-1], silent, best = 0, np.zeros(frames + 1), np.full(frames + 1, absent)
    turn, swell, jump = np.float32(PHASE_STEP_COST), np.float32(GAIN_STEP_COST), np.float32(jump_cost)
    least = np.zeros(frames + 1, np.float32)
    for frame in range(frames):
        leap = least[frame] + jump
        least[frame + 1] = silent[frame + 1] = min(silent[frame], leap) - PRESENCE_COST
        for level in range(levels):
            below, row, above = totals[frame, level], totals[frame, level + 1], totals[frame, level + 2]
            out, cost = totals[frame + 1, level + 1], costs[frame, level]
            for p in range(PHASES):
                slipped = min(min(row[p + 1], row[p + 3]) + turn, min(row[p], row[p + 4]) + np.float32(4) * turn)
                swelled = min(below[p + 2], above[p + 2]) + swell
                out[p + 2] = min(min(row[p + 2], leap), min(slipped, swelled)) + cost[p]
            out[0], out[1], out[-2], out[-1] = out[-4], out[-3], out[2], out[3]
            for p in range(PHASES):
                if out[p + 2] < least[frame + 1]:
                    least[frame + 1], best[frame + 1] = out[p + 2], level * PHASES + p
    states, jumps, state = np.empty(frames, np.int64), np.zeros(frames, np.int64), int(best[frames])
    for frame in range(frames - 1, -1, -1):
        states[frame], total = state, silent[frame]
        if state != absent:
            level, phase, total = state // PHASES, state % PHASES, np.inf
            for up, on in ((0, 0), (0, -1), (0, 1), (0, -2), (0, 2), (-1, 0), (1, 0)):
                option = totals[frame, level + up + 1, phase + on + 2] + on * on * turn + abs(up) * swell
                if option < total:
                    total, state = option, (level + up) * PHASES + (phase + on) % PHASES
        if least[frame] + jump < total:
            state, jumps[frame] = int(best[frame]), 1
    return states, jumps
