"""What a survey says of one recording. Nothing numeric is imported here."""

from dataclasses import dataclass, field
from typing import Any

from restore_cli.basics.declarations import Measure
from restore_cli.settings.options import as_options
from restore_cli.stages import STAGES

SECONDS = Measure("seconds", "Length", 2)
BANDWIDTH_HZ = Measure("bandwidth_hz", "Band, Hz", 0, "Band Hz")
LOUDNESS_LUFS = Measure("loudness_lufs", "Loudness, LUFS", brief="LUFS")
TRUE_PEAK_DBTP = Measure("true_peak_dbtp", "True peak, dBTP", brief="dBTP")
OFFSET_PERCENT = Measure("offset_percent", "DC offset, %", 2)
BITS_USED = Measure("bits_used", "Bits used", 0)
MEASURES = (
    SECONDS,
    *(measure for stage in STAGES for measure in stage.measures),
    *(BANDWIDTH_HZ, LOUDNESS_LUFS, TRUE_PEAK_DBTP, OFFSET_PERCENT, BITS_USED),
)
STATES = ("failed", "severe", "marked", "slight", "clean")  # worst first


@dataclass(frozen=True)
class Survey:
    severity: float  # 0 if it is clean; from 1 slight, from 2 marked, from 3 severe, and from 4 it cannot be read
    found: list[str] = field(default_factory=list)  # names that --remove takes, in the order of the work
    faults: list[str] = field(default_factory=list)  # of the file, which no repair mends
    measures: dict[str, float | None] = field(default_factory=lambda: dict.fromkeys(each.name for each in MEASURES))
    words: list[str] = field(default_factory=list)  # on each of those, worst first
    settings: dict[str, Any] = field(default_factory=dict)  # to repair it with
    probabilities: dict[str, float] = field(default_factory=dict)  # of each kind that was suspected, found or not

    @classmethod
    def of_failure(cls, message: str, fault: str | None) -> "Survey":
        return cls(len(STATES) - 1, faults=[fault] if fault else [], words=[message])

    @property
    def state(self) -> str:
        return STATES[-1 - int(self.severity)]

    @property
    def suggested(self) -> list[str]:
        return as_options(self.settings)
