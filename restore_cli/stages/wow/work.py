"""Finding wow block by block, and undoing it by resampling."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.resample import resample_stream
from restore_cli.pipeline.accounts import enter_throughout
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.shifted import Shifted, Shifts
from restore_cli.pipeline.transformed import Curve
from restore_cli.pipeline.work import Work
from restore_cli.stages.wow import WOW, WOW_HZ, WOW_PERCENT
from restore_cli.stages.wow.estimate import CURVE_RATE, Wow, measure_wow
from restore_cli.stages.wow.modulation import is_same_rate
from restore_cli.stages.wow.partials import RATE
from restore_cli.streaming.source import Source, block_frames, read_sound
from restore_cli.streaming.spill import SpillStore
from restore_cli.streaming.workers import MB

BLOCK_SECONDS = 24
MARGIN_SECONDS = 3  # on each side of a block
FADE_SECONDS = 2  # on each side of a border
SHORTEST_SECONDS = 2
HELD_BYTES = 58 * MB  # for a block, at any rate
NEIGHBOURS = 4  # blocks on each side
AGREEING_BLOCKS = 3  # in a long recording, a wobble that lasts no longer than two is an effect in the music


class Block(NamedTuple):
    """In whole seconds, so that it begins on a sample at every rate."""

    start: int
    stop: int
    is_last: bool

    @property
    def first(self) -> int:
        return max(0, self.start - MARGIN_SECONDS)


class Steadied(Shifted):
    def base_frame(self, frame: float) -> float:
        return float(self.positions(np.array([frame], np.float64))[0])

    def curve(self) -> Curve:
        def speed_percent(first: int, stop: int) -> Floats:
            return np.asarray(100 / (1 + np.diff(self.shifts.points(first, stop + 1)) * CURVE_RATE) - 100)

        return Curve("Wow: the error in speed", "%", CURVE_RATE, speed_percent)


def find(source: Source, context: Context, search: bool) -> Shifts:
    grid, shelf, found = _grid(source), SpillStore(), dict[int, Wow]()

    def measure(label: str, expected: dict[int, list[float]]) -> None:
        def work(index: int) -> Wow | None:
            return measure_wow(_loudest_mix(source, grid[index]), expected[index])

        for index, wow in zip(expected, context.workers.map(label, work, list(expected), HELD_BYTES)):
            if wow:
                shelf.put(index, index + 1, wow.shift)
                found[index] = wow._replace(shift=np.empty(0))

    measure("finding wow", {index: [] for index in range(len(grid))})
    least = min(AGREEING_BLOCKS, (len(grid) + 1) // 2)
    found = {index: wow for index, wow in found.items() if wow.is_tone or _agreeing(index, found) >= least}
    doubtful = {index: _rates_near(index, found) for index in range(len(grid)) if index not in found}
    measure("following wow", {index: rates for index, rates in doubtful.items() if rates})

    shifts = Shifts(CURVE_RATE)
    for index in sorted(found):
        *_, (_, (shift,)) = shelf.get(index, index + 1)
        shifts.add(grid[index].first * CURVE_RATE, _faded(shift, grid[index]))
    if found:
        typical = sorted(found.values(), key=lambda wow: wow.depth)[len(found) // 2]
        context.ledger.measure(WOW_PERCENT, round(100 * typical.depth, 3))
        context.ledger.measure(WOW_HZ, round(typical.rates_hz[0], 3))
    if 0 < len(found) < len(grid):
        share = len(found) / len(grid)
        context.ledger.notes.append(f"wow was sure in {share:.0%} of the recording, and the rest keeps its timing")
    enter_throughout(source, context, WOW, range(source.channels) if found else ())
    return shifts


def move(source: Source, shifts: Shifts) -> Steadied:
    return Steadied(source, "resampled to undo wow", shifts, range(source.channels))


def _grid(source: Source) -> list[Block]:
    seconds = source.frames / source.rate
    count = max(1, round(seconds / BLOCK_SECONDS)) * (seconds >= SHORTEST_SECONDS)
    edges = np.rint(np.linspace(0, seconds, count + 1)).astype(int).tolist()
    return [Block(start, stop, stop == edges[-1]) for start, stop in pairwise(edges)]


def _loudest_mix(source: Source, block: Block) -> Floats:
    """At `RATE`. A plain sum would cancel a vertical cut, or a channel of the wrong polarity."""
    stop, size = min(source.frames, (block.stop + MARGIN_SECONDS) * source.rate), block_frames(source)
    parts = (read_sound(source, at, min(at + size, stop)) for at in range(block.first * source.rate, stop, size))
    samples = resample_stream(parts, source.channels, source.rate, RATE)
    samples -= samples.mean(axis=1, keepdims=True)
    slopes = np.diff(samples[:, :: RATE // 3200]).astype(np.float64)  # so that rumble does not decide
    return np.asarray(np.linalg.eigh(slopes @ slopes.T)[1][:, -1].astype(np.float32) @ samples, np.float64)


def _near(index: int, found: dict[int, Wow]) -> Sequence[Wow]:
    return [found[other] for other in range(index - NEIGHBOURS, index + NEIGHBOURS + 1) if other in found]


def _agreeing(index: int, found: dict[int, Wow]) -> int:
    own = np.array(found[index].rates_hz)[:, None]
    return sum(bool(is_same_rate(own, np.array(wow.rates_hz)).any()) for wow in _near(index, found))


def _rates_near(index: int, found: dict[int, Wow]) -> list[float]:
    return [hertz for wow in _near(index, found) for hertz in wow.rates_hz]


def _faded(shift: Floats, block: Block) -> Floats:
    """With ramps that sum to one with its neighbours'. The last is carried on, for the cubic through its end."""
    shift = np.pad(shift, (0, 4), "reflect", reflect_type="odd")
    seconds = block.first + np.arange(len(shift)) / CURVE_RATE
    inside = np.minimum(
        seconds - block.start if block.start else np.inf, np.inf if block.is_last else block.stop - seconds
    )
    return np.asarray(shift * (1 + np.sin(np.pi / 2 * np.clip(inside / FADE_SECONDS, -1, 1))) / 2)


WORK = Work(find, move=move)
