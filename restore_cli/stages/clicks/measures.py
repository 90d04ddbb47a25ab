"""How bad the clicks are."""

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import NO_SPANS, overlapping
from restore_cli.pipeline.assessment import SLIGHT, Assessment, Evidence, Scale
from restore_cli.records.wording import counted
from restore_cli.stages.clicks import CLICK, CLICK_RATE, THUMP, THUMPS
from restore_cli.streaming.source import read_sound

PER_MINUTE = Scale(1, 120, 2400)
# A drum or a struck note is taken for a click now and then. With fewer than this in every minute, one must stand out.
LEAST_IN_A_MINUTE = 8
LEAST_THUMPS = 3  # a crack comes round again; one or two may be a bass drum
AROUND_MS, RINGING_MS, STANDING_OUT = 40, 3, 3.0
WORN_SETTINGS = {"sensitivity": 0.6}  # as for shellac


def assess(evidence: Evidence[None]) -> Assessment:
    source, damage, rate = evidence.source, evidence.context.damage, evidence.per_minute(CLICK)
    starts, thumps = evidence.starts(CLICK), len(evidence.starts(THUMP))
    measures = {CLICK_RATE: rate, THUMPS: thumps}
    in_a_minute = starts.searchsorted(starts + 60 * source.rate) - np.arange(len(starts))
    tails = damage.near(0, source.frames, THUMP) if thumps < LEAST_THUMPS else NO_SPANS
    spans = (span for table in damage.tables(source, CLICK) for span in table[~overlapping(table, tails)].tolist())
    if in_a_minute.max(initial=0) < LEAST_IN_A_MINUTE and not any(_stands_out(evidence, *span[:3]) for span in spans):
        return Assessment(measures)
    words = f"{rate:,.0f} clicks a minute" if rate >= 10 and len(starts) >= 10 else counted(len(starts), "click")
    words += evidence.place_in_words(starts) + f", with {counted(thumps, 'thump')}" * bool(thumps)
    severity = max(SLIGHT, PER_MINUTE.severity(rate))
    return Assessment(measures, severity, words, WORN_SETTINGS if rate >= PER_MINUTE.severe else {})


def _stands_out(evidence: Evidence[None], start: int, end: int, channel: int) -> bool:
    """Whether it is loud, unlike a mouth's noise, and far steeper than both sides, unlike an attack."""
    source = evidence.source
    around, ringing = frames_in(AROUND_MS, source.rate), frames_in(RINGING_MS, source.rate)
    slopes = np.abs(np.diff(read_sound(source, start - around, end + around)[channel]))
    near = around - ringing
    is_inside = start >= around and end + around <= source.frames  # a file may begin or end with a cut
    needed = max(STANDING_OUT * max(slopes[:near].max(), slopes[-near:].max()), np.sqrt(evidence.power))
    return is_inside and bool(slopes[near:-near].max() > needed)
