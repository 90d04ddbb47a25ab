"""Finding dropouts in a whole recording, and raising the analogue ones."""

import numpy as np

from restore_cli.analysis.events import Events
from restore_cli.analysis.judge import Evidence, joined
from restore_cli.basics.times import clock, frames_in
from restore_cli.damage.spans import Spans, is_longer, join, make_spans, overlapping, select, starts_in
from restore_cli.engines.windows.plan import LONGEST_GAP_MS
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.entering import enter_changes, enter_left
from restore_cli.pipeline.finding import Finding
from restore_cli.pipeline.work import Work
from restore_cli.records.repairs import Outcome
from restore_cli.stages import ABSENT
from restore_cli.stages.dropouts import DIP, DROPOUT, SILENCE
from restore_cli.stages.dropouts.breaks import believed_breaks, breaks_in
from restore_cli.stages.dropouts.lifted import leave_long_dips, raise_dips, suspected_dips
from restore_cli.stages.dropouts.runs import LONGEST_DROPOUT_MS, find_dropouts
from restore_cli.stages.dropouts.silence_evidence import in_context, silence_evidence
from restore_cli.streaming.blocks import blocks, held_for, with_margins
from restore_cli.streaming.source import Source, block_frames, read_sound

REASON = "it is a silence too long to estimate, and may be meant; list it as a gap to have it synthesised"


def find(source: Source, context: Context, search: bool) -> Finding:
    finding, margin = Finding(), frames_in(LONGEST_DROPOUT_MS + 100, source.rate)
    if not search:
        return finding

    def runs_in(block: range) -> tuple[Spans, Evidence, tuple[Spans, Events]]:
        wide, places, rows = with_margins(block, margin, source.frames), [], []
        listed = context.damage.near(block.start, block.stop + margin, *ABSENT)
        samples = read_sound(source, wide.start, wide.stop)
        for channel, x in enumerate(samples):
            starts, ends = find_dropouts(x, source.rate)
            spans = make_spans(starts + wide.start, ends + wide.start, channel, DROPOUT)
            is_own = starts_in(spans, block) & ~overlapping(spans, listed)
            places.append(select(spans, is_own))
            rows.append(silence_evidence(x, source.rate, starts[is_own], ends[is_own]))
        return join(*places), joined(rows), breaks_in(samples, wide.start, block, source.rate)

    frames = max(block_frames(source), 4 * margin)
    grid, held_bytes = context.needed(blocks(source, frames), margin), held_for(source, frames + 2 * margin, 32)
    by_block, evidence, breaks = zip(*context.workers.map("finding dropouts", runs_in, grid, held_bytes))
    holes = join(*by_block)
    holes["kind"][is_longer(holes, LONGEST_GAP_MS, source.rate)] = SILENCE.code
    finding.suspects["silence"] = context.judge.weigh("silence", holes, joined(evidence), in_context)
    finding.suspects["dip"] = suspected_dips(source, context, holes)
    for suspects in finding.suspects.values():
        # Each sort needs one likely case that no player could have made. They have different causes.
        if np.any((suspects.log_odds > 0) & np.equal(suspects.evidence.get("_could_be_played", 0), 0)):
            finding.damage.add(select(suspects.weighed_spans, suspects.are_plausible))
    finding.add_settled(believed_breaks(breaks, holes, context))
    return finding


def apply(source: Source, _: Finding, context: Context) -> Source:
    """Raise the dips. Digital dropouts are left to the step that fills gaps."""
    leave_long_dips(source, context)
    _tell_of_silences(source, context)
    if DIP not in context.damage:
        return source
    layer = raise_dips(source, context)
    enter_changes(layer, context, DIP)
    return layer


def _tell_of_silences(source: Source, context: Context) -> None:
    for spans in context.damage.tables(source, SILENCE):
        enter_left(spans, context, Outcome.UNLISTED, REASON)
    # A meant silence must not fail a nightly run for ever, so it gets a note and no failure.
    starts = sorted(set(context.damage.near(0, source.frames, SILENCE)["start"].tolist()))
    if starts:
        more = f" and {len(starts) - 1:,} more" * (len(starts) > 1)
        context.ledger.notes.append(
            f"the silence at {clock(starts[0], source.rate)}{more} may be meant, so nothing was synthesised; "
            "list it as a gap to have it filled"
        )


WORK = Work(find, apply)
