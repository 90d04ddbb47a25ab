"""The first pass: finding damage, before any sample is changed."""

from restore_cli.damage.spans import Kind
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.source import Source, block_frames, blocks, is_corrupt


def survey(source: Source, context: Context, remove: tuple[str, ...]) -> None:
    """Add what is found to the context's damage."""
    if source.is_float:
        grid = blocks(source, block_frames(source))
        flags = context.workers.map("reading", lambda block: is_corrupt(source.read(block.start, block.stop)), grid)
        context.damage.add_flags(flags, Kind.MISSING)
