"""How bad the clicks are."""

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import NO_SPANS, overlapping
from restore_cli.pipeline.assessment import SLIGHT, Assessment, Grades, event_starts, place_in_words
from restore_cli.pipeline.finding import Finding
from restore_cli.records.wording import counted
from restore_cli.stages.clicks import BURST, CLICK, CLICK_RATE, STATIC, THUMP, THUMPS
from restore_cli.stages.clicks.thumps import TAIL_MS
from restore_cli.streaming.source import Source, read_sound

PER_MINUTE = Grades(1, 120, 2400)
LOUD_EVENTS = Grades(1, 2, 20)  # bursts or slow thumps, however long the recording, since each is heard
# A drum or a struck note is taken for a click now and then. With fewer than this in every minute, one must stand out.
LEAST_IN_A_MINUTE = 8
LEAST_THUMPS = 3  # a crack comes round again; one or two may be a bass drum
AROUND_MS, RINGING_MS, STANDING_OUT = 40, 3, 3.0


def clicks_per_minute(finding: Finding, source: Source) -> float:
    """In each channel."""
    return finding.damage.count(source, CLICK) * 60 * source.rate / (source.frames * source.channels)


def assess(finding: Finding, source: Source, sound_power: float) -> Assessment:
    clicks, bursts = _assess_clicks(finding, source, sound_power), event_starts(finding, source, BURST, STATIC)
    starts, noun = (bursts, "burst") if len(bursts) else (event_starts(finding, source, THUMP), "thump")
    has_slow_thumps = finding.damage.longest[THUMP] > frames_in(TAIL_MS, source.rate)
    if not len(bursts) and (clicks.words or not has_slow_thumps):
        return clicks
    words = counted(len(starts), noun) + place_in_words(starts, source) + f", and {clicks.words}" * bool(clicks.words)
    return Assessment(clicks.measures, max(clicks.severity, LOUD_EVENTS.severity(len(starts))), words)


def _assess_clicks(finding: Finding, source: Source, sound_power: float) -> Assessment:
    damage, rate = finding.damage, clicks_per_minute(finding, source)
    starts, thumps = event_starts(finding, source, CLICK), len(event_starts(finding, source, THUMP))
    measures = {CLICK_RATE: rate, THUMPS: thumps}
    in_a_minute = starts.searchsorted(starts + 60 * source.rate) - np.arange(len(starts))
    tails = damage.near(0, source.frames, THUMP) if thumps < LEAST_THUMPS else NO_SPANS
    spans = (span for table in damage.tables(source, CLICK) for span in table[~overlapping(table, tails)].tolist())
    is_rare = in_a_minute.max(initial=0) < LEAST_IN_A_MINUTE
    if is_rare and not any(_stands_out(source, sound_power, *span[:3]) for span in spans):
        return Assessment(measures)
    words = f"{rate:,.0f} clicks a minute" if rate >= 10 and len(starts) >= 10 else counted(len(starts), "click")
    words += place_in_words(starts, source) + f", with {counted(thumps, 'thump')}" * bool(thumps)
    return Assessment(measures, max(SLIGHT, PER_MINUTE.severity(rate)), words)


def _stands_out(source: Source, sound_power: float, start: int, end: int, channel: int) -> bool:
    """Whether it is loud, unlike a mouth's noise, and far steeper than both sides, unlike an attack."""
    around, ringing = frames_in(AROUND_MS, source.rate), frames_in(RINGING_MS, source.rate)
    slopes = np.abs(np.diff(read_sound(source, start - around, end + around)[channel]))
    near = around - ringing
    is_inside = start >= around and end + around <= source.frames  # a file may begin or end with a cut
    needed = max(STANDING_OUT * max(slopes[:near].max(), slopes[-near:].max()), np.sqrt(sound_power))
    return is_inside and bool(slopes[near:-near].max() > needed)
