"""Finding dropouts in a whole recording, and raising the analogue ones."""

from restore_cli.basics.times import clock, frames_in
from restore_cli.damage.spans import Spans, join, make_spans, overlapping, select, starts_in
from restore_cli.pipeline.accounts import enter_changes, enter_foreseen
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.work import Work
from restore_cli.records.repairs import Outcome
from restore_cli.stages import ABSENT
from restore_cli.stages.dropouts import DIP, DROPOUT, SILENCE
from restore_cli.stages.dropouts.lifted import leave_long_dips, mark_dips, raise_dips
from restore_cli.stages.dropouts.runs import LONGEST_DROPOUT_MS, find_dropouts
from restore_cli.stages.gaps.lengths import is_long
from restore_cli.streaming.blocks import blocks, held_for
from restore_cli.streaming.source import Source, block_frames, read_sound

REASON = "it is a silence too long to estimate, and may be meant; list it as a gap to have it synthesised"


def find(source: Source, context: Context, search: bool) -> None:
    margin = frames_in(LONGEST_DROPOUT_MS + 100, source.rate)

    def found(block: range) -> Spans:
        start = max(0, block.start - margin)
        samples = read_sound(source, start, min(source.frames, block.stop + margin))
        each = enumerate(find_dropouts(x, source.rate) for x in samples)
        spans = join(*(make_spans(starts + start, ends + start, channel, DROPOUT) for channel, (starts, ends) in each))
        spans["kind"][is_long(spans, source.rate)] = SILENCE.code
        listed = context.damage.near(block.start, block.stop + margin, *ABSENT)
        return select(spans, starts_in(spans, block) & ~overlapping(spans, listed))

    frames = max(block_frames(source), 4 * margin)
    grid = blocks(source, frames) if search else []
    for spans in context.workers.map("finding dropouts", found, grid, held_for(source, frames + 2 * margin, 16)):
        context.damage.add(spans)
    leave_long_dips(source, context)
    if search:
        mark_dips(source, context)


def apply(source: Source, _: None, context: Context) -> Source:
    _tell_of_silences(source, context)
    if DIP not in context.damage:
        return source
    layer = raise_dips(source, context)
    enter_changes(layer, context, DIP)
    return layer


def foresee(source: Source, context: Context) -> None:
    _tell_of_silences(source, context)
    enter_foreseen(source, context, DIP)


def _tell_of_silences(source: Source, context: Context) -> None:
    enter_foreseen(source, context, SILENCE, outcome=Outcome.UNLISTED, reason=REASON)
    # A meant silence must not fail a nightly run for ever, so it is only told of.
    starts = sorted(set(context.damage.near(0, source.frames, SILENCE)["start"].tolist()))
    if starts:
        more = f" and {len(starts) - 1:,} more" * (len(starts) > 1)
        context.ledger.notes.append(
            f"the silence at {clock(starts[0], source.rate)}{more} may be meant, so nothing was synthesised; "
            "list it as a gap to have it filled"
        )


WORK = Work(find, apply, foresee)
