"""How far apart the channels are."""

import numpy as np

from restore_cli.pipeline.assessment import Assessment, Grades
from restore_cli.pipeline.finding import Finding
from restore_cli.stages.azimuth import AZIMUTH_US, DELAY
from restore_cli.streaming.source import Source

MICROSECONDS = Grades(5, 20, 50)  # in the channels' sum: 0.2 dB lost at 15 kHz, 4.6 dB lost there, nothing at 10 kHz


def assess(finding: Finding, source: Source, sound_power: float) -> Assessment:
    if not finding.arrays:
        return Assessment()
    mean, ((_, (delays,)),) = finding.figures[AZIMUTH_US.name], finding.arrays.get()
    # By their RMS, since a delay that wanders may have a mean of nothing.
    severity = MICROSECONDS.severity(1e6 * float(np.sqrt(np.mean(delays**2))))
    return Assessment({DELAY: mean}, severity, f"azimuth of {mean:+.1f} microseconds")
