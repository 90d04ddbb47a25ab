"""Where windows lie: on the damage, reaching as far as the signal stays stationary.

A window's core is the damage that it repairs, and the rest is context. Damage is grouped into cores by the cells of
a fixed grid, so that editing one entry of a list moves no distant window.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Flags, Ints, runs
from restore_cli.engines.windows.changes import FRAME_MS

LONGEST_GAP_MS = 100  # that is filled together with its neighbours, or without a person having listed it
CELL_MS = 200
LONE_MS = 70  # a gap this far from other damage gets windows of its own
HIGHEST_ORDER = 4096
SAMPLES_PER_TAP = 5  # of intact context; fewer, and the fit follows noise
# A change cannot be placed more finely than this, so one this near to a gap may be inside it.
GUARD_MS = 1.3 * FRAME_MS


class Scale(NamedTuple):
    """A size of window: the model's order, the context on each side, and how often the model is fitted."""

    order_ms: float
    reach_ms: float
    passes: int
    neighbours: int = HIGHEST_ORDER  # caps the order, so that it spans this many damaged samples on average


class Scales(NamedTuple):
    """The windows that each pattern of damage gets. Their fills are averaged."""

    clicks: tuple[Scale, ...]
    crowded: tuple[Scale, ...]
    short_gap: tuple[Scale, ...]
    long_gap: tuple[Scale, ...]


SCALES = {
    "fast": Scales((Scale(1.5, 6, 1, 24),), (Scale(6, 12, 1, 24),), (Scale(12, 35, 2),), (Scale(23, 70, 2),)),
    "normal": Scales(
        (Scale(10, 14, 1, 80),), (Scale(10, 13, 1, 64),), (Scale(23, 70, 2),), (Scale(23, 70, 2), Scale(46, 186, 2))
    ),
    "best": Scales(
        (Scale(6, 20, 2, 100), Scale(18, 50, 2, 250)),
        (Scale(10, 25, 1, 100), Scale(28, 70, 1, 250)),
        (Scale(23, 420, 2),),
        (Scale(23, 470, 2),),
    ),
}
CROWDED_RUNS = 5  # this many gaps in and near one core, none longer than SHORT_GAP_MS, are `crowded`
SHORT_GAP_MS = 3


class Placement(NamedTuple):
    """A window on one channel. Frames are counted as in the arrays given to `place_windows`."""

    start: int
    core_start: int
    core_stop: int
    stop: int
    order: int
    passes: int
    is_sparse: bool = False  # its gaps are few enough to be worked on one by one
    steady: tuple[int, int] = (0, 0)  # the stationary stretch that the core is in


@dataclass(frozen=True)
class Layout:
    """The settings that shape windows. `order` and `length` are in frames; None leaves them to the planner."""

    rate: int
    effort: str
    order: int | None = None
    length: int | None = None

    @property
    def cell(self) -> int:
        return max(1, self.length // 2) if self.length else frames_in(CELL_MS, self.rate)

    @property
    def reach(self) -> int:
        """The farthest that a window extends from its core."""
        return max(
            frames_in(SCALES[self.effort].long_gap[-1].reach_ms, self.rate), 3 * (self.order or 0), self.length or 0
        )

    def has_two_windows(self, gap_frames: int) -> bool:
        """Whether a lone gap's fill is the mean of a small and a large window's."""
        is_planned = not (self.order or self.length)
        return is_planned and len(SCALES[self.effort].long_gap) > 1 and gap_frames > frames_in(SHORT_GAP_MS, self.rate)


class _Runs:
    """Sorted spans as plain lists. For single numbers, numpy is slower, and releases the GIL at a cost."""

    def __init__(self, starts: Ints, ends: Ints) -> None:
        self.starts: list[int] = starts.tolist()
        self.ends: list[int] = ends.tolist()
        self.lengths: list[int] = (ends - starts).tolist()

    def lengths_in(self, start: int, stop: int) -> list[int]:
        first, last = bisect_right(self.ends, start), bisect_left(self.starts, stop)
        if lengths := self.lengths[first:last]:
            lengths[0] -= max(0, start - self.starts[first])
            lengths[-1] -= max(0, self.ends[last - 1] - stop)
        return lengths

    def frames(self, start: int, stop: int) -> int:
        return sum(self.lengths_in(start, stop))


def place_windows(
    wanted: Flags, missing: Flags, changes: Ints, unfilled: Flags, origin: int, layout: Layout, provisional: Flags
) -> Iterator[Placement]:
    """Windows for the `wanted` samples of one channel whose first frame is `origin` in the file.

    No window enters `unfilled`, the damage that this pass leaves, or goes far past one of `changes`. Gaps that
    are `provisional` will be filled again in their largest window, so they get only their smallest.
    """
    (starts, ends), guard = runs(wanted), frames_in(GUARD_MS, layout.rate)
    # Clicks that run through several cells are cut at their borders. Gaps stay whole.
    borders = np.arange(-origin % layout.cell or layout.cell, len(wanted), layout.cell)
    borders = borders[wanted[borders] & wanted[borders - 1] & ~missing[borders]]
    starts, ends = np.sort(np.append(starts, borders)), np.sort(np.append(ends, borders))
    changes = changes[:0] if layout.length else _clear_of_long_gaps(changes, missing, guard)
    unfilled_starts, unfilled_ends = runs(unfilled)
    stretch = np.searchsorted(unfilled_starts, starts, "right")
    segment = np.searchsorted(changes, starts, "right")
    lone = frames_in(LONE_MS, layout.rate)
    is_new = np.diff((origin + starts) // layout.cell + stretch + segment, prepend=-1) > 0
    is_new[1:] |= (starts[1:] - ends[:-1] > lone) & (missing[starts[1:]] | missing[starts[:-1]])
    groups = is_new.nonzero()[0]
    gaps, wanted_runs = _Runs(*runs(missing)), _Runs(starts, ends)
    stretch_starts, stretch_stops = [0, *unfilled_ends.tolist()], [*unfilled_starts.tolist(), len(missing)]
    segment_starts, segment_stops = (
        [0, *(changes + guard * 3 // 4).tolist()],
        [*(changes - guard * 3 // 4).tolist(), len(missing)],
    )
    lasts = np.append(groups[1:], len(starts))
    places = groups, lasts, stretch[groups], segment[groups], changes.searchsorted(ends[lasts - 1])
    for first, last, own_stretch, opening, closing in zip(*(each.tolist() for each in places)):
        core_start, core_stop = wanted_runs.starts[first], wanted_runs.ends[last - 1]
        earliest = max(stretch_starts[own_stretch], min(segment_starts[opening], core_start - guard))
        latest = min(stretch_stops[own_stretch], max(segment_stops[closing], core_stop + guard))
        damaged, steady = wanted_runs.frames(core_start, core_stop), (earliest, latest)
        scales, is_sparse = _scales(gaps, core_start, core_stop, layout)
        if is_sparse and provisional[core_start:core_stop][missing[core_start:core_stop]].all():
            scales = scales[:1]
        if is_sparse and layout.effort == "best":  # trial gaps will judge what lies beyond a change
            earliest, latest = stretch_starts[own_stretch], stretch_stops[own_stretch]
        for scale in scales:
            order = layout.order or min(frames_in(scale.order_ms, layout.rate), HIGHEST_ORDER)
            if not layout.order:
                order = min(order, scale.neighbours * max(layout.cell, core_stop - core_start) // damaged)
            reach = max(frames_in(scale.reach_ms, layout.rate), 3 * (layout.order or 0))
            start, stop = core_start - reach, core_stop + reach
            if layout.length:
                start = core_start - max(0, layout.length - core_stop + core_start) // 2
                start = max(earliest, min(start, latest - layout.length))
                stop = max(start + layout.length, core_stop)
            start, stop = max(start, earliest), min(stop, latest)
            intact = stop - start - gaps.frames(start, stop)
            order = min(order, max(intact // (3 if layout.order else SAMPLES_PER_TAP), min(1, intact - 1)))
            whole = Placement(start, core_start, core_stop, stop, order, scale.passes, is_sparse, steady)
            yield from _with_lead(starts[first:last], ends[first:last], whole)


def _clear_of_long_gaps(changes: Ints, missing: Flags, guard: int) -> Ints:
    """The changes that are not at a gap. A gap at a change is best filled from both sides, so no window ends there."""
    near = [np.count_nonzero(missing[max(0, change - guard) : change + guard]) for change in changes]
    return changes[np.array(near) < guard // 4]


def _scales(gaps: _Runs, start: int, stop: int, layout: Layout) -> tuple[tuple[Scale, ...], bool]:
    """A core's windows, and whether its gaps are few enough to be worth working on one by one."""
    lengths, scales, lone = gaps.lengths_in(start, stop), SCALES[layout.effort], frames_in(LONE_MS, layout.rate)
    if not lengths:
        chosen = scales.clicks
    elif max(lengths) <= frames_in(SHORT_GAP_MS, layout.rate):
        chosen = scales.crowded if len(gaps.lengths_in(start - lone, stop + lone)) >= CROWDED_RUNS else scales.short_gap
    else:
        chosen = scales.long_gap
    return chosen[: 1 if layout.order or layout.length else None], chosen not in (scales.clicks, scales.crowded)


def _with_lead(starts: Ints, ends: Ints, whole: Placement) -> Iterator[Placement]:
    """A model needs `order` frames on one side of its core. Halve a core that leaves it neither."""
    core_start, core_stop = int(starts[0]), int(ends[-1])
    lead = max(core_start - whole.start, whole.stop - core_stop)
    if lead < whole.order and len(starts) > 1:
        middle = int(np.clip(np.searchsorted(starts, (core_start + core_stop) // 2), 1, len(starts) - 1))
        for half in (slice(middle), slice(middle, None)):
            yield from _with_lead(starts[half], ends[half], whole)
    elif min(whole.order, lead) > 0:
        yield whole._replace(core_start=core_start, core_stop=core_stop, order=min(whole.order, lead))
