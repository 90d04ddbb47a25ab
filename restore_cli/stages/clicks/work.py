"""Finding clicks in a whole recording and at the points that a user marked, and removing them."""

from functools import partial

import numpy as np

from restore_cli.analysis.ceilings.finder import clipped_corners
from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import Spans, join, overlapping, paint, select, starts_in, touching
from restore_cli.dsp.arrays import Floats, runs
from restore_cli.engines.ar.head_start import start_compiling
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.finding import Finding
from restore_cli.pipeline.work import Disturbance, Work
from restore_cli.stages import ABSENT
from restore_cli.stages.clicks import CLICK, STATIC, THUMP
from restore_cli.stages.clicks.bursts import mark_bursts_among_clicks, subtract_static
from restore_cli.stages.clicks.candidates import CONTEXT_MS, PEAK_DEVIATIONS
from restore_cli.stages.clicks.choice import chosen_clicks
from restore_cli.stages.clicks.envelope import BANDS, click_precision
from restore_cli.stages.clicks.evidence import surroundings
from restore_cli.stages.clicks.finder import Judged, judge_peaks
from restore_cli.stages.clicks.loud_search import add_loud_damage
from restore_cli.stages.clicks.measures import PER_MINUTE, clicks_per_minute
from restore_cli.stages.clicks.thumps import mark_listed_breaks, subtract_thumps
from restore_cli.stages.clicks.verdict import NEIGHBOURHOOD_SECONDS
from restore_cli.streaming.blocks import blocks, held_for, with_margins
from restore_cli.streaming.source import Source, block_frames, read_sound
from restore_cli.streaming.spill import SpillStore

JUDGING_BYTES = 42  # held for each sample, of the pair of channels in hand and of the pair before it
POINT_REACH_MS = 15  # how far from its click a hand-placed marker may be
PILE_SHARES, PILE_RATIO = (0.996, 0.999), 1.04  # where these quantiles of the level are this close, peaks may be cut
FAST_DEVIATIONS = 5.2  # which halves the peaks to judge, and costs under 0.1 dB
POINT_DEVIATIONS = 2.0  # low enough that any stretch of sound has peaks
WORN_SENSITIVITY = 0.6  # as in the shellac profile


def find(source: Source, context: Context, search: bool) -> Finding:
    if not search:
        return Finding()
    if context.workers.threads > 1:
        start_compiling()
    peaks = _judged_peaks(context.pickup.signal(source), context)
    finding = chosen_clicks(peaks, source, context, context.settings.sensitivity)
    if context.is_assessing and clicks_per_minute(finding, source) >= PER_MINUTE.severe:
        if "sensitivity" in context.open_settings:
            finding = chosen_clicks(peaks, source, context, WORN_SENSITIVITY)
        finding.settings["sensitivity"] = WORN_SENSITIVITY
    add_loud_damage(finding, context.pickup.signal(source), context)
    return finding


def apply(source: Source, _: Finding, context: Context) -> Source:
    """The clicks themselves are removed by the step that fills gaps."""
    if len(context.damage.points):
        _resolve_points(context.pickup.signal(source), context)
    mark_bursts_among_clicks(context.pickup.signal(source), context)
    if STATIC in context.damage:
        source = context.pickup.repaired(source, partial(subtract_static, context=context))
    if THUMP not in context.damage:
        return source
    mark_listed_breaks(source, context)
    return context.pickup.repaired(source, partial(subtract_thumps, context=context))


def _grid(source: Source) -> list[range]:
    """Margins stay a small share of a block, however many channels there are."""
    return blocks(source, max(block_frames(source), source.rate))


def _judged_peaks(source: Source, context: Context) -> SpillStore:
    """The columns of `Judged` and of `Surroundings`, for each block."""
    grid, peaks = context.needed(_grid(source), NEIGHBOURHOOD_SECONDS * source.rate), SpillStore()
    deviations = FAST_DEVIATIONS if context.settings.effort == "fast" else PEAK_DEVIATIONS

    def measure(block: range) -> tuple[np.ndarray, ...]:
        samples, origin = _read(source, block)
        judged = _judge(samples, origin, source.rate, context, deviations=deviations)
        own = judged.only(starts_in(judged.spans, block))
        return *own, *surroundings(own.spans, samples, origin, source.rate)

    for columns, block in zip(context.workers.map("finding clicks", measure, grid, _held_bytes(source)), grid):
        peaks.put(block.start, block.stop, *columns)
    return peaks


def _held_bytes(source: Source) -> int:
    return held_for(source, max(block_frames(source), source.rate), JUDGING_BYTES * min(source.channels, 4))


def _resolve_points(source: Source, context: Context) -> None:
    """Each marker becomes the likeliest click near it, and any other there that is likelier than not."""
    points, reach = context.damage.points, frames_in(POINT_REACH_MS, source.rate)
    points = select(points, ~context.damage.is_kept(points))
    is_stretch = points["end"] - points["start"] > reach
    _search_stretches(source, context, select(points, is_stretch))
    points = select(points, ~is_stretch)

    def likeliest(frame: int) -> Spans:
        samples, origin = _read(source, range(frame - reach, frame + reach))
        judged = _judge(samples, origin, source.rate, context, least_log_odds=-np.inf, deviations=POINT_DEVIATIONS)
        spans, channels = judged.spans, points["channel"][points["start"] == frame]
        near = (spans["start"] < frame + reach) & (spans["end"] > frame - reach) & np.isin(spans["channel"], channels)
        likely = near & (judged.log_odds > 0)
        if near.any():
            likely[np.where(near, judged.log_odds, -np.inf).argmax()] = True
        return select(spans, likely)

    found = join(*context.workers.map("finding marked clicks", likeliest, np.unique(points["start"]).tolist()))
    context.damage.add(found)


def _search_stretches(source: Source, context: Context, stretches: Spans) -> None:
    """Where a person heard clicks, every peak that is likelier a click than not is taken."""

    def likely(block: range) -> Spans:
        judged = _judge(*_read(source, block), source.rate, context, least_log_odds=0.0)
        is_inside = starts_in(judged.spans, block) & overlapping(judged.spans, stretches)
        return select(judged.spans, is_inside & (judged.log_odds > 0))

    grid = [block for block in _grid(source) if len(touching(stretches, block))]
    for found in context.workers.map("finding marked clicks", likely, grid, _held_bytes(source)):
        context.damage.add(found)


def _read(source: Source, block: range) -> tuple[Floats, int]:
    """The block with its margins, and the frame at which they begin."""
    wide = with_margins(block, frames_in(CONTEXT_MS, source.rate), source.frames)
    return read_sound(source, wide.start, wide.stop), wide.start


def _judge(samples: Floats, origin: int, rate: int, context: Context, **thresholds: float) -> Judged:
    stop = origin + samples.shape[1]
    excluded = paint(context.damage.near(origin, stop, *ABSENT), len(samples), origin, stop)
    groups = [group.channels for group in context.measured.channel_groups]
    judged = judge_peaks(samples, excluded, rate, origin, groups=groups, **thresholds)
    return Judged.joined([_without_corners(each, x, origin, rate) for each, x in zip(judged, samples)])


def _without_corners(judged: Judged, x: Floats, origin: int, rate: int) -> Judged:
    """Drop the corners of clipped music. Where most clipped peaks seem to be clicks, it is the clicks that clipped."""
    is_likely = judged.log_odds > 0
    high, highest = np.quantile(np.abs(x[::7]), PILE_SHARES)
    if not is_likely.any() or highest > PILE_RATIO * high:  # a quick sign that no peaks are piled at a ceiling
        return judged
    starts, ends = runs(clipped_corners(x, rate))
    first = ends.searchsorted(judged.spans["start"] - origin, "right")
    is_at_corner = first < starts.searchsorted(judged.spans["end"] - origin)
    suspects = len(np.unique(first[is_likely & is_at_corner]))
    return judged.only(~is_at_corner) if 2 * suspects < len(starts) else judged


WORK = Work(find, apply, Disturbance(CLICK, BANDS, click_precision))
