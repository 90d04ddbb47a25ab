"""The first passes: finding damage, before any sample is changed. Hum and hiss load slowly, so only on demand."""

from restore_cli.damage.spans import Kind
from restore_cli.pipeline import clicks, flats, thumps
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.source import Source, block_frames, blocks, is_corrupt


def survey(source: Source, context: Context, remove: tuple[str, ...]) -> None:
    """Add what is found to the context's damage."""
    if not source.frames:
        return
    if source.is_float:
        grid = blocks(source, block_frames(source))
        flags = context.workers.map("reading", lambda block: is_corrupt(source.read(block.start, block.stop)), grid)
        context.damage.add_flags(flags, Kind.MISSING)
    if "dropouts" in remove:
        flats.mark_dropouts(source, context)
    if "clipping" in remove:
        flats.mark_clipping(source, context)
    if Kind.POINT in context.damage:
        clicks.resolve_points(source, context)
    if "clicks" in remove:  # the corners of clipped peaks would pass for clicks
        clicks.mark_clicks(flats.declip_stage(source, context) if Kind.CLIPPED in context.damage else source, context)
    thumps.mark_listed_breaks(source, context)
    if "hum" in remove:
        from restore_cli.pipeline.hum import mark_hum

        mark_hum(source, context)
    if "hiss" in remove:
        from restore_cli.pipeline.hiss import mark_hiss

        mark_hiss(source, context)
