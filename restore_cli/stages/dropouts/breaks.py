"""Breaks in a digital stream that leave no silence: stale buffers and lost samples. Both are filled as gaps."""

from collections.abc import Sequence

from restore_cli.analysis.events import Events, believed_events
from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import Spans, join, make_spans, overlapping, select, starts_in
from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.context import Context
from restore_cli.stages import ABSENT
from restore_cli.stages.dropouts import DROPOUT, STAGE
from restore_cli.stages.dropouts.copies import find_stale_buffers
from restore_cli.stages.dropouts.jumps import JOIN_MS, find_jumps


def breaks_in(samples: Floats, origin: int, block: range, rate: int) -> tuple[Spans, Events]:
    """The stale buffers and the suspected jumps that start in the block. The samples have margins around it."""
    own, reach, buffers, jumps = range(block.start - origin, block.stop - origin), frames_in(JOIN_MS, rate), [], []
    for channel, x in enumerate(samples):
        starts, ends = find_stale_buffers(x, rate)
        buffers.append(make_spans(starts + origin, ends + origin, channel, DROPOUT))
        places, evidence = find_jumps(x, own, rate)
        jumps.append(Events(make_spans(places + origin - reach, places + origin + reach, channel, DROPOUT), evidence))
    stale = join(*buffers)
    return select(stale, starts_in(stale, block)), Events.joined(jumps)


def believed_breaks(found: Sequence[tuple[Spans, Events]], holes: Spans, context: Context) -> Spans:
    """The edges of holes, of listed gaps and of stale buffers are jumps too, and are left to those."""
    known = join(holes, context.damage.near(0, context.input.frames, *ABSENT))
    stale = join(*(spans for spans, _ in found))
    stale = select(stale, ~overlapping(stale, known))
    jumps = Events.joined([events for _, events in found])
    jumps = jumps.only(~overlapping(jumps.spans, join(known, stale)))
    return join(stale, believed_events("jump", jumps, context.input.rate, STAGE.name in context.settings.named))
