"""From the scored peaks of a whole recording to its clicks: first peak by peak, and then stretch by stretch."""

from functools import partial

import numpy as np

from restore_cli.analysis.judge import Row, as_columns
from restore_cli.damage.spans import Spans, join, make_spans, select, starts_in, touching
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.finding import Finding
from restore_cli.stages.clicks import CLICK
from restore_cli.stages.clicks.evidence import STRETCH_SECONDS, AroundPeaks, in_context, stretch_evidence
from restore_cli.stages.clicks.finder import Judged
from restore_cli.stages.clicks.thumps import tails_after
from restore_cli.stages.clicks.verdict import LOG_ODDS_PER_SENSITIVITY, NEIGHBOURHOOD_SECONDS, accepted, are_breaks
from restore_cli.streaming.blocks import equal_blocks
from restore_cli.streaming.source import Source
from restore_cli.streaming.spill import SpillStore

STRETCHES_AT_ONCE = 4  # so that little of the work goes on the neighbourhood around them


def chosen_clicks(peaks: SpillStore, source: Source, context: Context, sensitivity: float) -> Finding:
    """`peaks` holds the columns of `Judged` and of `AroundPeaks`. Thumps follow some of the clicks."""
    grid = context.needed(equal_blocks(source.frames, max(1, round(source.frames / source.rate / STRETCH_SECONDS))))
    groups = [grid[first : first + STRETCHES_AT_ONCE] for first in range(0, len(grid), STRETCHES_AT_ONCE)]
    chosen, places, rows = SpillStore(), list[Spans](), list[Row]()
    results = context.workers.map("choosing clicks", partial(_choose, peaks, source, sensitivity), groups)
    for place, (stretch, clicks, breaks, by_channel) in enumerate(each for group in results for each in group):
        chosen.put(stretch.start, stretch.stop, clicks, breaks)
        places.append(make_spans([stretch.start] * len(by_channel), stretch.stop, list(by_channel), CLICK))
        for row in by_channel.values():
            row["_change_share"] /= len(grid) * source.channels
            row["in_both_channels"] = row["in_both_channels"] if source.channels > 1 else np.nan
            rows.append(row | {"_place": place, "_places": len(grid)})
    suspects = context.judge.weigh("click", join(*places), as_columns(rows), in_context)
    suspects = suspects._replace(log_odds=suspects.log_odds + LOG_ODDS_PER_SENSITIVITY * (sensitivity - 0.5))
    finding, all_breaks = Finding(suspects={"click": suspects}), []
    believed = select(suspects.spans, suspects.are_plausible)
    for stretch, (clicks, breaks) in chosen.entries():
        channels = touching(believed, stretch)["channel"]
        finding.damage.add(select(clicks, np.isin(clicks["channel"], channels)))
        all_breaks.append(select(breaks, np.isin(breaks["channel"], channels)))
    finding.damage.add(tails_after(join(*all_breaks), source))
    return finding


def _choose(
    peaks: SpillStore, source: Source, sensitivity: float, stretches: list[range]
) -> list[tuple[range, Spans, Spans, dict[int, Row]]]:
    """For each stretch: its clicks, those of them that begin a thump, and the evidence of each channel that has any."""
    reach, columns = NEIGHBOURHOOD_SECONDS * source.rate, len(Judged._fields)
    parts = [arrays for _, arrays in peaks.get(stretches[0].start - reach, stretches[-1].stop + reach)]
    nearby = Judged.joined([Judged(*part[:columns]) for part in parts])
    around = np.concatenate([part[columns:] for part in parts], axis=1)
    wanted = accepted(nearby, source.rate, source.frames, sensitivity)
    is_break, results = are_breaks(nearby, wanted, sensitivity), []
    for stretch in stretches:
        mine = starts_in(nearby.spans, stretch)
        own, is_click, music = nearby.only(mine), (wanted | is_break)[mine], AroundPeaks(*around[:, mine])
        clicks, seconds = select(own.spans, is_click), len(stretch) / source.rate
        channels = np.unique(clicks["channel"]).tolist()
        rows = {channel: stretch_evidence(own, music, is_click, channel, seconds, source.rate) for channel in channels}
        results.append((stretch, clicks, select(own.spans, is_break[mine]), rows))
    return results
