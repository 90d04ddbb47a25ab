"""Finding wow block by block, and undoing it by resampling."""

from collections.abc import Iterator, Sequence

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.resample import resample_stream
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.entering import drop_listed, enter_throughout, whole_channels
from restore_cli.pipeline.excerpts import from_excerpts_first
from restore_cli.pipeline.finding import Finding
from restore_cli.pipeline.shifted import Shifted, Shifts
from restore_cli.pipeline.transformed import Curve
from restore_cli.pipeline.work import Work
from restore_cli.stages.wow import WOW, WOW_HZ, WOW_PERCENT
from restore_cli.stages.wow.estimate import CURVE_RATE, Wow, measure_wow
from restore_cli.stages.wow.modulation import is_same_rate
from restore_cli.stages.wow.partials import RATE
from restore_cli.streaming.blocks import crossfade, equal_blocks, with_margins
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


class Steadied(Shifted):
    def base_frame(self, frame: float) -> float:
        return float(self.positions(np.array([frame], np.float64))[0])

    def curve(self) -> Curve:
        def speed_percent(first: int, stop: int) -> Floats:
            return np.asarray(100 / (1 + np.diff(self.shifts.points(first, stop + 1)) * CURVE_RATE) - 100)

        return Curve("Wow: the error in speed", "%", CURVE_RATE, speed_percent)


def find(_: Source, context: Context, search: bool) -> Finding:
    """Its arrays are the parts of the `Shifts`. Blocks count whole seconds, which begin on a sample at every rate."""
    source, finding, curves = context.input, Finding(), SpillStore()
    seconds, unprompted = source.frames / source.rate, dict[range, Wow | None]()
    grid = equal_blocks(seconds, max(1, round(seconds / BLOCK_SECONDS)) * (seconds >= SHORTEST_SECONDS), round)

    def measured(label: str, expected_hz: dict[range, list[float]]) -> Iterator[tuple[range, Wow | None]]:
        """Each curve goes to `curves`, so that a long recording does not fill the memory."""

        def measure(block: range) -> Wow | None:
            return measure_wow(_loudest_mix(source, block), expected_hz[block])

        for wow, block in zip(context.workers.map(label, measure, list(expected_hz), HELD_BYTES), expected_hz):
            if wow:
                curves.put(block.start, block.stop, wow.shift)
            yield block, wow and wow._replace(shift=np.empty(0))

    def wow_in(some: list[range]) -> dict[range, Wow | None] | None:
        unprompted.update(measured("finding wow", {block: [] for block in some if block not in unprompted}))
        wows, least = [unprompted[block] for block in some], min(AGREEING_BLOCKS, (len(some) + 1) // 2)
        wows = [
            wow if wow and (wow.is_tone or _agreeing(wow, _near(at, wows)) >= least) else None
            for at, wow in enumerate(wows)
        ]
        return dict(zip(some, wows)) if any(wows) else None

    if not (looked_at := from_excerpts_first(context, grid, seconds, wow_in)):
        return finding
    wows = list(looked_at.values())
    expected = {
        block: [hertz for wow in _near(at, wows) for hertz in wow.rates_hz] for at, block in enumerate(looked_at)
    }
    looked_at.update(
        measured("following wow", {block: hz for block, hz in expected.items() if hz and not looked_at[block]})
    )
    found = {block: wow for block, wow in looked_at.items() if wow}
    for block in found:
        *_earlier, (_start, (shift,)) = curves.get(block.start, block.stop)
        Shifts(CURVE_RATE, finding.arrays).add(*_faded(shift, block, grid[-1].stop))
    typical = sorted(found.values(), key=lambda wow: wow.depth)[len(found) // 2]
    finding.figures = {WOW_PERCENT.name: round(100 * typical.depth, 3), WOW_HZ.name: round(typical.rates_hz[0], 3)}
    if (share := len(found) / len(looked_at)) < 1:
        finding.notes.append(f"wow was sure in {share:.0%} of the recording, and the rest keeps its timing")
    finding.damage.add(whole_channels(source, range(source.channels), WOW))
    return finding


def apply(source: Source, finding: Finding, context: Context) -> Source:
    if not finding.arrays:
        drop_listed(context, WOW)
        return source
    enter_throughout(source, context, WOW, range(source.channels))
    return Steadied(source, "resampled to undo wow", Shifts(CURVE_RATE, finding.arrays), range(source.channels))


def _loudest_mix(source: Source, block: range) -> Floats:
    """The mix of the channels that is loudest, at `RATE`. A plain sum would cancel a vertical cut."""
    frames, size = range(block.start * source.rate, block.stop * source.rate), block_frames(source)
    wide = with_margins(frames, MARGIN_SECONDS * source.rate, source.frames)
    parts = (read_sound(source, at, min(at + size, wide.stop)) for at in wide[::size])
    samples = resample_stream(parts, source.channels, source.rate, RATE)
    samples -= samples.mean(axis=1, keepdims=True)
    slopes = np.diff(samples[:, :: RATE // 3200]).astype(np.float64)  # so that rumble does not decide
    return np.asarray(np.linalg.eigh(slopes @ slopes.T)[1][:, -1].astype(np.float32) @ samples, np.float64)


def _near(index: int, wows: Sequence[Wow | None]) -> list[Wow]:
    return [wow for wow in wows[max(0, index - NEIGHBOURS) : index + NEIGHBOURS + 1] if wow]


def _agreeing(wow: Wow, others: list[Wow]) -> int:
    own = np.array(wow.rates_hz)[:, None]
    return sum(bool(is_same_rate(own, np.array(other.rates_hz)).any()) for other in others)


def _faded(shift: Floats, block: range, seconds: int) -> tuple[int, Floats]:
    """The first point of a block's curve, and the curve with ramps that sum to one with its neighbours'."""
    shift = np.pad(shift, (0, 4), "reflect", reflect_type="odd")  # interpolation reads a little beyond the last point
    first, own = (
        max(0, block.start - MARGIN_SECONDS) * CURVE_RATE,
        range(block.start * CURVE_RATE, block.stop * CURVE_RATE),
    )
    ramps = crossfade(range(first, first + len(shift)), own, FADE_SECONDS * CURVE_RATE, seconds * CURVE_RATE)
    return first, shift * np.sin(np.pi / 2 * ramps) ** 2  # with no corners, which would be steps in speed


WORK = Work(find, apply)
