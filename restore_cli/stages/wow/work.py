"""Finding wow block by block, and undoing it by resampling."""

from collections.abc import Sequence

import numpy as np

from restore_cli.analysis.judge import HOPELESS_LOG_ODDS, Row, as_columns
from restore_cli.damage.spans import make_spans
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
from restore_cli.stages.wow.evidence import in_context
from restore_cli.stages.wow.partials import RATE
from restore_cli.streaming.blocks import crossfade, equal_blocks, with_margins
from restore_cli.streaming.source import Source, block_frames, read_sound
from restore_cli.streaming.spill import SpillStore
from restore_cli.streaming.workers import MB

BLOCK_SECONDS = 24
MARGIN_SECONDS = 3  # on each side of a block
FADE_SECONDS = 2  # on each side of a border
SHORTEST_SECONDS = 2
HELD_BYTES = 36 * MB  # for a block, at any rate
NEIGHBOURS = 4  # blocks on each side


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
    seconds, measured = source.frames / source.rate, dict[range, tuple[Row, Wow | None] | None]()
    grid = equal_blocks(seconds, max(1, round(seconds / BLOCK_SECONDS)) * (seconds >= SHORTEST_SECONDS), round)

    def measure(label: str, expected_hz: dict[range, list[float]]) -> None:
        """Each curve goes to `curves`, so that a long recording does not fill the memory."""

        def work(block: range) -> tuple[Row, Wow | None] | None:
            def is_promising(evidence: Row) -> bool:
                return bool(expected_hz[block]) or context.judge.weigh_alone("wow", evidence) > HOPELESS_LOG_ODDS

            return measure_wow(_loudest_mix(source, block), is_promising, expected_hz[block])

        for result, block in zip(context.workers.map(label, work, list(expected_hz), HELD_BYTES), expected_hz):
            measured[block] = result
            if result and (wow := result[1]):
                curves.put(block.start, block.stop, wow.shift)
                measured[block] = result[0], wow._replace(shift=np.empty(0))

    def wow_in(some: list[range]) -> dict[range, Wow | None] | None:
        measure("finding wow", {block: [] for block in some if block not in measured})
        suspected = [(place, block, *result) for place, block in enumerate(some) if (result := measured[block])]
        starts, stops = (
            source.rate * np.array([(block.start, block.stop) for _, block, *_ in suspected]).reshape(-1, 2).T
        )
        rows = as_columns(evidence | {"_place": place, "_places": len(some)} for place, _, evidence, _ in suspected)
        suspects = finding.suspects["wow"] = context.judge.weigh(
            "wow", make_spans(starts, stops, 0, WOW), rows, in_context
        )
        believed = {block: wow for (_, block, _, wow), is_so in zip(suspected, suspects.are_plausible) if is_so and wow}
        return {block: believed.get(block) for block in some} if believed else None

    if not (looked_at := from_excerpts_first(context, grid, seconds, wow_in)):
        return finding
    # Beside blocks that have wow, a wobble at the same rate needs no more evidence.
    wows, found = list(looked_at.values()), {block: wow for block, wow in looked_at.items() if wow}
    expected = {block: _rates_near(place, wows) for place, block in enumerate(looked_at) if block not in found}
    measure("following wow", {block: rates_hz for block, rates_hz in expected.items() if rates_hz})
    found |= {
        block: result[1]
        for block, rates_hz in expected.items()
        if rates_hz and (result := measured[block]) and result[1]
    }
    for block in sorted(found, key=lambda each: each.start):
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


def _rates_near(place: int, wows: Sequence[Wow | None]) -> list[float]:
    return [hertz for wow in wows[max(0, place - NEIGHBOURS) : place + NEIGHBOURS + 1] if wow for hertz in wow.rates_hz]


def _faded(shift: Floats, block: range, seconds: int) -> tuple[int, Floats]:
    """The first point of a block's curve, and the curve with ramps that sum to one with its neighbours'."""
    shift = np.pad(shift, (0, 4), "reflect", reflect_type="odd")  # interpolation reads a little beyond the last point
    first, own = (
        max(0, block.start - MARGIN_SECONDS) * CURVE_RATE,
        range(block.start * CURVE_RATE, block.stop * CURVE_RATE),
    )
    points = range(first, first + len(shift))
    ramps = crossfade(np.ones(len(shift)), points, own, FADE_SECONDS * CURVE_RATE, seconds * CURVE_RATE)
    return first, shift * np.sin(np.pi / 2 * ramps) ** 2  # with no corners, which would be steps in speed


WORK = Work(find, apply)
