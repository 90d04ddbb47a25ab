"""Gaps as they are filled, and the lengths that decide how."""

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import Spans, inside, is_longer, is_of, lanes, make_spans, merge, of_kind, overlapping
from restore_cli.dsp.arrays import Flags
from restore_cli.engines.windows.plan import LONGEST_GAP_MS
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.damage_map import DamageMap
from restore_cli.stages import ABSENT
from restore_cli.stages.gaps import GAPS, MISSING, TEXTURE_MS

SHORTEST_REFILL_MS = 0.9
# Gaps are crowded if more than this many start within CROWD_MS of one, on either side. One by one they would be slow.
MOST_NEIGHBOURS, CROWD_MS = 2, 150
LONGEST_SYNTHESIS_MS = 2000
TOO_LONG_REASON = f"it is longer than {LONGEST_SYNTHESIS_MS // 1000} s"
NO_FILL_REASON = "the audio around it gives no plausible fill"


def absent_near(damage: DamageMap, start: int, stop: int) -> Spans:
    """Every span with no music in it. A dropout that touches a gap is one gap with it."""
    spans = damage.near(start, stop, *ABSENT)
    if MISSING not in damage or sum(kind in damage for kind in GAPS) < 2:
        return spans
    missing = of_kind(spans, MISSING)
    widened = make_spans(missing["start"] - 1, missing["end"] + 1, missing["channel"], MISSING)
    spans["kind"][is_of(spans, *GAPS) & overlapping(spans, widened)] = MISSING.code
    return merge(spans)


def is_estimable(spans: Spans, rate: int) -> Flags:
    return is_of(spans, *GAPS) & ~is_longer(spans, LONGEST_GAP_MS, rate)


def is_worth_refill(spans: Spans, nearby: Spans, rate: int) -> Flags:
    """Which spans get the second pass. `nearby` has them all, and their neighbours."""
    is_wanted = is_of(spans, *GAPS) & is_longer(spans, SHORTEST_REFILL_MS, rate)
    if is_wanted.any():
        gaps, reach = of_kind(nearby, *GAPS), frames_in(CROWD_MS, rate)
        starts, own = np.sort(lanes(gaps) + gaps["start"]), lanes(spans) + spans["start"]
        neighbours = starts.searchsorted(own + reach) - starts.searchsorted(own - reach) - 1
        is_wanted &= (neighbours <= MOST_NEIGHBOURS) | is_longer(spans, TEXTURE_MS[0], rate)
    return is_wanted


def texture_amount(gap: Spans, context: Context, rate: int) -> float:
    """The gain of the texture in the spans of one gap. Only what a person listed gets any."""
    is_found = ~is_of(gap, MISSING) | inside(gap, context.damage.unlisted_gaps)
    if (is_found & ~is_longer(gap, LONGEST_GAP_MS, rate)).any():
        return 0.0
    length_ms = 1000 * (int(gap["end"][0] - gap["start"][0]) - 1) / rate  # rounding outwards may have added a frame
    return float(np.sqrt(context.settings.texture * np.interp(length_ms, TEXTURE_MS, (0, 1))))
