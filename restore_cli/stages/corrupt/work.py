"""Finding corrupt samples. Short runs of them become gaps, and long ones are reported and left."""

import numpy as np

from restore_cli.damage.spans import is_longer, join, paint, select
from restore_cli.dsp.arrays import Flags, expand, runs
from restore_cli.engines.windows.plan import LONGEST_GAP_MS
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.damage_map import whole_runs
from restore_cli.pipeline.entering import enter_left
from restore_cli.pipeline.finding import Finding
from restore_cli.pipeline.work import Work
from restore_cli.records.repairs import Outcome
from restore_cli.stages import ABSENT
from restore_cli.stages.corrupt import CORRUPT
from restore_cli.stages.gaps import MISSING, TEXTURE_MS
from restore_cli.streaming.blocks import blocks, with_margins
from restore_cli.streaming.source import Source, block_frames, is_corrupt

REASON = "it holds no valid samples, and is too long to estimate; list it as a gap to have it synthesised"
# Read as floats, half of all random bit patterns are huge and the rest look like samples. So up to this many
# plausible values between two huge ones are taken to be corrupt too.
LONGEST_LUCKY_RUN = 12


def find(source: Source, context: Context, search: bool) -> Finding:
    def unlisted(block: range) -> Flags:
        wide = with_margins(block, LONGEST_LUCKY_RUN + 1, source.frames)
        samples = source.read(wide.start, wide.stop)
        flags = is_corrupt(samples)
        if flags.any():
            flags |= [_with_lucky_runs(row) for row in flags & ~np.isnan(samples)]
        listed = paint(context.damage.near(block.start, block.stop, *ABSENT), source.channels, block.start, block.stop)
        return flags[:, block.start - wide.start : block.stop - wide.start] & ~listed

    finding = Finding()
    if source.is_float:
        grid = context.needed(blocks(source, block_frames(source)), source.rate)
        for spans in whole_runs(context.workers.map("reading", unlisted, grid), MISSING, grid[0].start):
            spans["kind"][is_longer(spans, LONGEST_GAP_MS, source.rate)] = CORRUPT.code
            finding.damage.add(spans)
    return finding


def _with_lucky_runs(is_huge: Flags) -> Flags:
    starts, ends = runs(is_huge)
    is_brief = starts[1:] - ends[:-1] <= LONGEST_LUCKY_RUN
    is_huge[expand(ends[:-1][is_brief], starts[1:][is_brief])] = True
    return is_huge


def apply(source: Source, finding: Finding, context: Context) -> Source:
    found = finding.damage.tables(source, MISSING)
    context.damage.unlisted_gaps = join(
        *(select(spans, is_longer(spans, TEXTURE_MS[0], source.rate)) for spans in found)
    )
    for spans in context.damage.tables(source, CORRUPT):
        enter_left(spans, context, Outcome.TOO_LONG, REASON)
    return source


WORK = Work(find, apply)
