"""Finding corrupt samples."""

from restore_cli.damage.spans import paint
from restore_cli.dsp.arrays import Flags
from restore_cli.pipeline.accounts import enter_foreseen
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.damage_map import whole_runs
from restore_cli.pipeline.work import Work
from restore_cli.records.repairs import Outcome
from restore_cli.stages import ABSENT
from restore_cli.stages.corrupt import CORRUPT
from restore_cli.stages.gaps import MISSING
from restore_cli.stages.gaps.lengths import is_long
from restore_cli.streaming.blocks import blocks
from restore_cli.streaming.source import Source, block_frames, is_corrupt

REASON = "it holds no valid samples, and is too long to estimate; list it as a gap to have it synthesised"


def find(source: Source, context: Context, search: bool) -> None:
    def unlisted(block: range) -> Flags:
        listed = paint(context.damage.near(block.start, block.stop, *ABSENT), source.channels, block.start, block.stop)
        return is_corrupt(source.read(block.start, block.stop)) & ~listed

    grid = blocks(source, block_frames(source)) if source.is_float else []
    for spans in whole_runs(context.workers.map("reading", unlisted, grid), MISSING):
        spans["kind"][is_long(spans, source.rate)] = CORRUPT.code
        context.damage.add(spans)


def foresee(source: Source, context: Context) -> None:
    enter_foreseen(source, context, CORRUPT, outcome=Outcome.TOO_LONG, reason=REASON)


WORK = Work(find, foresee=foresee)
