"""Gaps as they are filled, and the lengths that decide how."""

from restore_cli.damage.spans import Spans, is_longer, is_of, make_spans, merge, of_kind, overlapping
from restore_cli.dsp.arrays import Flags
from restore_cli.engines.windows.plan import LONGEST_GAP_MS
from restore_cli.pipeline.damage_map import DamageMap
from restore_cli.stages import ABSENT
from restore_cli.stages.gaps import GAPS, MISSING

LONGEST_SYNTHESIS_MS = 2000
TOO_LONG_REASON = f"it is longer than {LONGEST_SYNTHESIS_MS // 1000} s"
NO_FILL_REASON = "the audio around it gives no plausible fill"


def absent_near(damage: DamageMap, start: int, stop: int) -> Spans:
    """Every span with no music in it. A dropout that touches a gap is one gap with it."""
    spans = damage.near(start, stop, *ABSENT)
    if not all(kind in damage for kind in GAPS):
        return spans
    missing = of_kind(spans, MISSING)
    widened = make_spans(missing["start"] - 1, missing["end"] + 1, missing["channel"], MISSING)
    spans["kind"][is_of(spans, *GAPS) & overlapping(spans, widened)] = MISSING.code
    return merge(spans)


def is_estimable(spans: Spans, rate: int) -> Flags:
    return is_of(spans, *GAPS) & ~is_longer(spans, LONGEST_GAP_MS, rate)
