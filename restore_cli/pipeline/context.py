"""What every stage shares: the damage, the settings, the threads, and the account of what was done."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import ABSENT, Kind, Spans
from restore_cli.dsp.arrays import Flags, Floats, Ints, expand
from restore_cli.engines.windows.plan import LONGEST_GAP_MS
from restore_cli.pipeline.damage_map import DamageMap
from restore_cli.pipeline.workers import Workers
from restore_cli.records.record import LeftAlone, Totals
from restore_cli.records.repairs import BAND_POINTS, UNREPAIRED, Outcome, Repairs, levels_db
from restore_cli.settings.options import Settings

LONGEST_SYNTHESIS_MS = 2000
MOST_NAMED = 100
BAND_DEVIATIONS = 1.96
REASONS = {
    Outcome.KEPT: "it is in a keep stretch",
    Outcome.TOO_LONG: f"it is longer than {LONGEST_SYNTHESIS_MS // 1000} s",
    Outcome.NO_FILL: "the audio around it gives no plausible fill",
}


@dataclass
class Ledger:
    totals: Totals = field(default_factory=Totals)
    left_alone: list[LeftAlone] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    on_rows: Callable[[Repairs], object] | None = None

    def enter(self, repairs: Repairs) -> None:
        spans, outcomes = repairs.spans, repairs.outcomes
        if not len(spans):
            return
        if self.on_rows:
            self.on_rows(repairs)
        done = outcomes <= Outcome.SYNTHESISED
        counts = {Kind(kind).word: int(count) for kind, count in enumerate(np.bincount(spans["kind"][done]))}
        self.totals.repairs = dict(Counter(self.totals.repairs) + Counter(counts))
        self.totals.synthesised += int(np.count_nonzero(outcomes == Outcome.SYNTHESISED))
        self.totals.unrepaired += int(np.count_nonzero(np.isin(outcomes, UNREPAIRED)))
        for index in np.flatnonzero(~done)[: MOST_NAMED - len(self.left_alone)]:
            start, end, channel, _, _ = spans[index].item()
            self.left_alone.append(LeftAlone(start, end, channel + 1, REASONS[Outcome(outcomes[index])]))


@dataclass(frozen=True)
class Context:
    damage: DamageMap
    settings: Settings
    workers: Workers
    ledger: Ledger = field(default_factory=Ledger)
    measurements: dict[Kind, object] = field(default_factory=dict)  # from the survey, for a stage to reuse


def is_long(spans: Spans, rate: int, limit_ms: int = LONGEST_GAP_MS) -> Flags:
    """Gaps that are beyond the engines. Rounding outwards may have added a sample."""
    is_absent = np.isin(spans["kind"], ABSENT, kind="table")
    return np.asarray(is_absent & (spans["end"] - spans["start"] > frames_in(limit_ms, rate) + 1))


def is_too_long(spans: Spans, rate: int) -> Flags:
    return is_long(spans, rate, LONGEST_SYNTHESIS_MS)


def span_samples(spans: Spans, origin: int, frames: int) -> tuple[Ints, Ints]:
    """Where the spans' samples are in a flattened array of channels by `frames`, and where each span's begin."""
    row = spans["channel"].astype(np.int64) * frames - origin
    lengths = spans["end"] - spans["start"]
    return expand(row + spans["start"], row + spans["end"]), np.cumsum(lengths) - lengths


def describe(
    spans: Spans, outcomes: np.ndarray | Outcome, peak_changes: Floats | float = 0.0, spreads: Floats | None = None
) -> Repairs:
    """Rows for the table. `spreads` holds every sample of every span in turn."""
    lengths = spans["end"] - spans["start"]
    band = np.empty((len(spans), 0))
    if spreads is not None:
        steps = np.rint(np.outer(lengths - 1, np.linspace(0, 1, BAND_POINTS))).astype(np.int64)
        band = BAND_DEVIATIONS * spreads[(np.cumsum(lengths) - lengths)[:, None] + steps]
    return Repairs(
        spans, np.full(len(spans), outcomes, np.uint8), levels_db(np.full(len(spans), peak_changes)), levels_db(band)
    )
