"""What a survey says of one recording. Nothing numeric is imported here."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from restore_cli.basics.declarations import Measure
from restore_cli.settings.options import as_options
from restore_cli.stages import STAGES
from restore_cli.surveying.advice import ADVICE

SECONDS = Measure("seconds", "Length", 2)
BANDWIDTH_HZ = Measure(
    "bandwidth_hz", "Band, Hz", 0, "Band Hz", meaning="The highest frequency that the recording holds."
)
LOUDNESS_LUFS = Measure(
    "loudness_lufs",
    "Loudness, LUFS",
    brief="LUFS",
    meaning="How loud it seems overall. Broadcasts aim at \N{MINUS SIGN}23.",
)
TRUE_PEAK_DBTP = Measure(
    "true_peak_dbtp", "True peak, dBTP", brief="dBTP", meaning="The highest peak. Over 0, a player may distort."
)
OFFSET_PERCENT = Measure(
    "offset_percent", "DC offset, %", 2, meaning="How far the waveform is off centre. Over 0.5 clicks at an edit."
)
BITS_USED = Measure("bits_used", "Bits used", 0, meaning="How many bits of each sample carry anything.")
MEASURES = (
    SECONDS,
    *(measure for stage in STAGES for measure in stage.measures),
    *(BANDWIDTH_HZ, LOUDNESS_LUFS, TRUE_PEAK_DBTP, OFFSET_PERCENT, BITS_USED),
)
STATES = ("failed", "severe", "marked", "slight", "clean")  # worst first


def state_of(severity: float) -> str:
    return STATES[-1 - int(severity)]


class Remark(NamedTuple):
    """What a survey says of one kind of damage, or of one fault."""

    name: str | None  # None for a failure that has no name
    severity: float
    words: str

    @property
    def advice(self) -> str:
        return ADVICE.get(self.name or "", "")


@dataclass(frozen=True)
class Survey:
    severity: float  # 0 if it is clean; from 1 slight, from 2 marked, from 3 severe, and from 4 it cannot be read
    found: list[str] = field(default_factory=list)  # names that --remove takes, in the order of the work
    faults: list[str] = field(default_factory=list)  # of the file, which no repair mends
    measures: dict[str, float | None] = field(default_factory=lambda: dict.fromkeys(each.name for each in MEASURES))
    remarks: list[Remark] = field(default_factory=list)  # on each of those, worst first
    settings: dict[str, Any] = field(default_factory=dict)  # to repair it with
    probabilities: dict[str, float] = field(default_factory=dict)  # of each kind that was suspected, found or not
    doubted: list[str] = field(default_factory=list)  # those of them that were too unlikely to believe
    programme: list[tuple[float, float]] = field(default_factory=list)  # where it starts and ends, in seconds

    @classmethod
    def of_failure(cls, message: str, fault: str | None) -> "Survey":
        severity = len(STATES) - 1
        return cls(severity, faults=[fault] if fault else [], remarks=[Remark(fault, severity, message)])

    @property
    def state(self) -> str:
        return state_of(self.severity)

    @property
    def words(self) -> list[str]:
        return [remark.words for remark in self.remarks]

    @property
    def advice(self) -> dict[str, str]:
        return {name: ADVICE[name] for name in self.faults}

    @property
    def suggested(self) -> list[str]:
        return as_options(self.settings)
