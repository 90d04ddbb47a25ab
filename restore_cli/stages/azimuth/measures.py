"""How far apart the channels are."""

import numpy as np

from restore_cli.pipeline.assessment import Assessment, Evidence, Scale
from restore_cli.pipeline.shifted import Shifts
from restore_cli.stages.azimuth import AZIMUTH, AZIMUTH_US, DELAY

MICROSECONDS = Scale(5, 20, 50)  # in the channels' sum: 0.2 dB lost at 15 kHz, 4.6 dB lost there, nothing at 10 kHz


def assess(evidence: Evidence[Shifts]) -> Assessment:
    source, shifts = evidence.source, evidence.finding
    if AZIMUTH not in evidence.context.damage:
        return Assessment()
    mean = getattr(evidence.context.ledger.totals, AZIMUTH_US.name)
    delays = shifts.points(0, int(source.frames / source.rate * shifts.rate))  # a wandering one has a mean of nothing
    severity = MICROSECONDS.severity(1e6 * float(np.sqrt(np.mean(delays**2))))
    return Assessment({DELAY: mean}, severity, f"azimuth of {mean:+.1f} microseconds")
