"""All that a run knows and has been told. The driver hands it to every stage."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

from restore_cli.analysis.judge import Judge, Row
from restore_cli.analysis.measurements import Measurements
from restore_cli.damage.track_list import TrackList
from restore_cli.pipeline.damage_map import DamageMap
from restore_cli.pipeline.finding import Finding
from restore_cli.pipeline.ledger import Ledger
from restore_cli.pipeline.pickup import Pickup
from restore_cli.settings.options import Settings
from restore_cli.streaming.blocks import overlaps, with_margins
from restore_cli.streaming.source import Source
from restore_cli.streaming.workers import LIGHT_BYTES, Item, Result, Workers

if TYPE_CHECKING:
    from restore_cli.pipeline.assessment import Assessment


class Purpose(Enum):
    REPAIR = auto()
    DRY_RUN = auto()  # the same findings and entries, with no audio made
    SURVEY = auto()  # only how bad each kind of damage is, which excerpts may show well enough


@dataclass(frozen=True)
class Context:
    measured: Measurements  # of the input, before any repair
    settings: Settings
    workers: Workers
    damage: DamageMap = field(default_factory=DamageMap)  # what is listed, and what the stages so far have found
    listed_tracks: TrackList | None = None  # for the setting `split`; without them, the pauses decide
    purpose: Purpose = Purpose.REPAIR
    open_settings: Collection[str] = ()  # those that the run may choose for itself, as under `--profile auto`
    speaker_mask: int | None = None  # as in WAV, if the input states one
    stretch: range | None = None  # the only frames that need be right, as in a preview
    known: Mapping[str, Finding] = field(default_factory=dict)  # from an earlier run, by stage; not searched for again
    judge: Judge = field(default_factory=Judge)
    summaries: dict[str, Row] = field(default_factory=dict)  # of each earlier stage's suspects, for the judge
    pickup: Pickup = field(default_factory=Pickup)
    ledger: Ledger = field(default_factory=Ledger)
    assessments: dict[str, "Assessment"] = field(default_factory=dict)  # by stage, in a survey and under `auto`

    @classmethod
    def of(cls, source: Source, settings: Settings, workers: Workers, **others: Any) -> "Context":
        return cls(Measurements(source, workers), settings, workers, **others)

    @property
    def input(self) -> Source:
        return self.measured.source

    @property
    def is_assessing(self) -> bool:
        return self.purpose is Purpose.SURVEY or bool(self.open_settings)

    def needed(self, grid: list[range], margin_frames: int = 0) -> list[range]:
        """The blocks that a search must look at: all of them, or those in and around `stretch`."""
        if self.stretch is None:
            return grid
        return [block for block in grid if overlaps(block, with_margins(self.stretch, margin_frames, grid[-1].stop))]

    def repairs(
        self, label: str, work: Callable[[Item], Result], items: Sequence[Item], held_bytes: int = LIGHT_BYTES
    ) -> Iterator[Result]:
        """`Workers.map`, for a pass that makes new audio. In a dry run it yields nothing."""
        return self.workers.map(label, work, items if self.purpose is Purpose.REPAIR else (), held_bytes)
