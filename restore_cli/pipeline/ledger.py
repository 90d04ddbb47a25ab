"""The account of one run: its totals, its notes, what was left alone, and the rows of its table of repairs."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from restore_cli.damage.spans import Spans
from restore_cli.pipeline.finding import Finding
from restore_cli.pipeline.layer import Replacement
from restore_cli.records.record import LeftAlone, Totals, Track
from restore_cli.records.repairs import UNREPAIRED, Outcome, Repairs
from restore_cli.stages import KINDS_BY_CODE

MOST_NAMED = 100  # of the spans that were left alone; the table of repairs has them all
KEPT_REASON = "it is in a keep stretch"


@dataclass
class Ledger:
    totals: Totals = field(default_factory=Totals)
    left_alone: list[LeftAlone] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    findings: dict[str, Finding] = field(default_factory=dict)  # by stage: those that are to be stored
    chosen_settings: dict[str, Any] = field(default_factory=dict)  # by `auto`
    kept: tuple[int, int] | None = None  # the frames of the input that trimming leaves, as a start and an end
    tracks: list[Track] = field(default_factory=list)
    on_rows: Callable[[Repairs], object] | None = None
    on_tracks: Callable[[list[Track]], object] | None = None  # is told before the long work
    on_spread: Callable[[Replacement], object] | None = None  # is told each estimate's standard deviation
    on_time: Callable[[Spans, float], object] | None = None  # is told the CPU seconds that went into filling spans
    _channels: list[int] | None = None  # where each channel that is entered lies in the input

    def for_channels(self, indices: list[int]) -> "Ledger":
        """The same account, for stages that see only these channels."""
        tell = self.on_spread
        on_spread = tell and (lambda spread: tell(spread._replace(channel=indices[spread.channel])))
        return replace(self, on_spread=on_spread, _channels=indices)

    def enter(self, repairs: Repairs, reason: str = "") -> None:
        """`reason` says why any of the spans was left, other than for a keep stretch."""
        spans, outcomes = repairs.spans, repairs.outcomes
        if not len(spans):
            return
        if self._channels:
            spans = spans.copy()
            spans["channel"] = np.take(self._channels, spans["channel"])
        if self.on_rows:
            self.on_rows(repairs._replace(spans=spans))
        done = outcomes <= Outcome.SYNTHESISED
        counts = {KINDS_BY_CODE[code].word: int(n) for code, n in enumerate(np.bincount(spans["kind"][done])) if n}
        self.totals.repairs = dict(Counter(self.totals.repairs) + Counter(counts))
        self.totals.textured += int(np.count_nonzero(outcomes == Outcome.TEXTURED))
        self.totals.synthesised += int(np.count_nonzero(outcomes == Outcome.SYNTHESISED))
        self.totals.unrepaired += int(np.count_nonzero(np.isin(outcomes, UNREPAIRED)))
        for index in np.flatnonzero(~done)[: MOST_NAMED - len(self.left_alone)]:
            start, end, channel, _, _ = spans[index].item()
            why = KEPT_REASON if outcomes[index] == Outcome.KEPT else reason
            self.left_alone.append(LeftAlone(start, end, channel + 1, why))

    @contextmanager
    def timing(self, spans: Spans) -> Iterator[None]:
        began = time.thread_time()
        yield
        if self.on_time:
            self.on_time(spans, time.thread_time() - began)

    def enter_finding(self, stage_name: str, finding: Finding) -> None:
        """Of a stage that goes on to repair."""
        self.notes.extend(finding.notes)
        for name, value in finding.figures.items():
            setattr(self.totals, name, value)
        if finding.arrays:
            self.findings[stage_name] = finding
