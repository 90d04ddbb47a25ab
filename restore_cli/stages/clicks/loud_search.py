"""The search of a whole recording for bursts and slow thumps."""

from restore_cli.analysis.events import NEAR_SECONDS, Events, believed_events
from restore_cli.basics.declarations import Kind
from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import Spans, join, overlapping
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.finding import Finding
from restore_cli.stages import ABSENT
from restore_cli.stages.clicks import BURST, STAGE, THUMP
from restore_cli.stages.clicks.bursts import by_repair, with_true_ends
from restore_cli.stages.clicks.loud_events import MARGIN_MS, loud_events
from restore_cli.stages.clicks.thumps import lengthened, tails_after
from restore_cli.stages.clicks.verdict import LOG_ODDS_PER_SENSITIVITY
from restore_cli.streaming.blocks import blocks, with_margins
from restore_cli.streaming.source import Source, block_frames, read_sound


def add_loud_damage(finding: Finding, source: Source, context: Context) -> None:
    """Add to what the search for clicks has found."""

    def search(block: range) -> dict[Kind, Events]:
        wide = with_margins(block, frames_in(MARGIN_MS, source.rate), source.frames)
        own = range(block.start - wide.start, block.stop - wide.start)
        return loud_events(read_sound(source, wide.start, wide.stop), own, wide.start, source.rate)

    grid = context.needed(blocks(source, max(block_frames(source), 2 * source.rate)), NEAR_SECONDS * source.rate)
    found, absent = (
        list(context.workers.map("finding bursts", search, grid)),
        context.damage.near(0, source.frames, *ABSENT),
    )
    eased_log_odds = LOG_ODDS_PER_SENSITIVITY * (context.settings.sensitivity - 0.5)

    def believed(kind: Kind) -> Spans:
        events = Events.joined([each[kind] for each in found])
        events = events.only(~overlapping(events.spans, absent))
        return believed_events(kind.word, events, source.rate, STAGE.name in context.settings.named, eased_log_odds)

    bursts = by_repair(with_true_ends(believed(BURST), source), source)
    finding.add_settled(join(bursts, believed(THUMP)))
    for damage in (finding.damage, finding.settled):
        breaks = damage.near(0, source.frames, THUMP)
        damage.forget(THUMP)
        damage.add(lengthened(tails_after(breaks, source), source))
