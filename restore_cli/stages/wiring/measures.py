"""How bad a wiring fault is. There are no degrees of it."""

from restore_cli.pipeline.assessment import MARKED, Assessment
from restore_cli.pipeline.finding import Finding
from restore_cli.stages.wiring import PROBABILITY, WIRING_PROBABILITY
from restore_cli.streaming.source import Source


def assess(finding: Finding, source: Source, sound_power: float) -> Assessment:
    if not finding.arrays:
        return Assessment()
    return Assessment({PROBABILITY: finding.figures[WIRING_PROBABILITY.name]}, MARKED, "a wiring fault")
