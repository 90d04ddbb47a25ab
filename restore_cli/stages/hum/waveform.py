"""Synthesising a fitted hum at any sample rate, and finding the exact times of its jumps."""

from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.dsp.jit import kernel
from restore_cli.dsp.simd import element
from restore_cli.dsp.stft import power_of, spectra_at
from restore_cli.stages.hum.fit import part_slices
from restore_cli.stages.hum.path import Path

TABLE_POINTS = 24  # of the wavetable, at least, in one cycle of the highest harmonic
FADE_SECONDS = 0.004  # crossfade at a jump, so that a misplaced one does not click
JUMP_SEARCH_SECONDS = 0.35  # how far a jump may lie from the frame that showed it
# For placing a jump: the STFT's frame length, and a floor on each residual as a share of the two together.
JUMP_FRAME_SECONDS, JUMP_FLOOR = 0.064, 0.05


class Part(NamedTuple):
    """A stretch between jumps. Phase and gain are linear between the knots, and extrapolated beyond them."""

    start_seconds: float
    stop_seconds: float
    knots_seconds: Floats
    cycles: Floats
    gains: Floats


class Hum(NamedTuple):
    hertz: float
    amplitudes: np.ndarray  # of the harmonics
    parts: list[Part]

    def waveform(self, frames: int, rate: float, origin: int = 0) -> Singles:
        out, table = np.zeros(frames, np.float32), _table(self.amplitudes, self.hertz, rate)
        for part in self.parts:
            _add(out, origin, rate, table, *part)
        return out

    def slowed(self, ratio: float) -> "Hum":
        parts = [Part(start * ratio, stop * ratio, knots * ratio, *rest) for start, stop, knots, *rest in self.parts]
        return Hum(self.hertz / ratio, self.amplitudes, parts)


def hum_along(path: Path, times: Floats, hertz: float, amplitudes: np.ndarray, x: Singles, rate: float) -> Hum:
    """`x` is the signal that holds the hum, and shows where between two frames each jump is."""
    cycles, table = hertz * times + path.phases / (2 * np.pi), _table(amplitudes, hertz, rate)
    parts = [
        Part(-1.0, len(x) / rate + 1, times[frames], cycles[frames], path.gains[frames])
        if frames.stop - frames.start > 1 and path.gains[frames].any()
        else Part(-1.0, len(x) / rate + 1, times[:2], cycles[:2], np.zeros(2))
        for frames in part_slices(path.parts)
    ]
    for index, frames in enumerate(part_slices(path.parts)[1:]):
        near = times[frames.start - 1 : frames.start + 1].mean()
        moment = max(parts[index].start_seconds, _jump_seconds(x, rate, table, parts[index : index + 2], near))
        parts[index] = parts[index]._replace(stop_seconds=moment)
        parts[index + 1] = parts[index + 1]._replace(start_seconds=moment)
    parts = [part for part in parts if part.gains.any()]
    turns = sum(part.cycles[-1] - part.cycles[0] for part in parts)
    seconds = sum(part.knots_seconds[-1] - part.knots_seconds[0] for part in parts)
    return Hum(float(turns / seconds) if parts else hertz, amplitudes, parts)


def _jump_seconds(x: Singles, rate: float, table: Singles, pair: list[Part], near_seconds: float) -> float:
    """The time at which switching from one part's hum to the next leaves the least residual, in summed log power."""
    start = max(0, round((near_seconds - JUMP_SEARCH_SECONDS) * rate))
    residuals = np.tile(-x[start : round((near_seconds + JUMP_SEARCH_SECONDS) * rate)], (2, 1))
    for residual, part in zip(residuals, pair):
        _add(residual, start, rate, table, -1.0, np.inf, *part[2:])
    size, hop = round(JUMP_FRAME_SECONDS * rate), round(FADE_SECONDS * rate / 2)
    middles = np.arange(0, residuals.shape[1], hop)
    powers = power_of(spectra_at(residuals, middles - size // 2, size, 2))
    costs = np.log(powers + JUMP_FLOOR * powers.sum(axis=0) + 1e-30).sum(axis=2)
    return float(start + middles[np.cumsum(costs[0] - costs[1]).argmin()] + hop / 2) / rate


def _table(amplitudes: np.ndarray, hertz: float, rate: float) -> Singles:
    """A wavetable of one cycle, with its first point repeated at the end for interpolation."""
    amplitudes = amplitudes[: int(rate / 2 / hertz)]
    points = 2 ** (TABLE_POINTS * max(len(amplitudes), 40)).bit_length()
    cycle = np.fft.irfft(np.append(0, amplitudes), points) * points / 2
    return np.append(cycle, cycle[0]).astype(np.float32)


@kernel
def _add(
    out: Singles,
    origin: int,
    rate: float,
    table: Singles,
    start: float,
    stop: float,
    knots: Floats,
    cycles: Floats,
    gains: Floats,
) -> None:
    """Add a part to `out`, which begins at sample `origin`."""
    points, last = len(table) - 1, len(knots) - 2
    for knot in range(last + 1):
        early = start - FADE_SECONDS if knot == 0 else knots[knot]
        late = min(stop + FADE_SECONDS if knot == last else knots[knot + 1], (origin + len(out)) / rate)
        span = knots[knot + 1] - knots[knot]
        speed, swell = (cycles[knot + 1] - cycles[knot]) / span, (gains[knot + 1] - gains[knot]) / span
        first, moment, phase, gain = max(origin, int(np.ceil(early * rate))), knots[knot], cycles[knot], gains[knot]
        own = out[first - origin : max(first, int(np.ceil(late * rate))) - origin]
        for t in range(len(own)):
            now = (first + t) * (1 / rate)
            turn = phase + speed * (now - moment)
            place = (turn - np.floor(turn)) * points
            point = min(int(place), points - 1)
            fade = min(max(0.5 + min(now - start, stop - now) * (1 / FADE_SECONDS), 0.0), 1.0)
            below, above = element(table, point), element(table, point + 1)
            own[t] += fade * (gain + swell * (now - moment)) * (below + (place - point) * (above - below))
