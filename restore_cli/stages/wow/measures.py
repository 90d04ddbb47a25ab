"""How deep the wow is."""

from restore_cli.pipeline.assessment import Assessment, Grades
from restore_cli.pipeline.finding import Finding
from restore_cli.stages.wow import DEPTH, RATE, WOW_HZ, WOW_PERCENT
from restore_cli.streaming.source import Source

PERCENT = Grades(0.04, 0.2, 0.6)  # a good turntable stays under the first
FLUTTER_HZ = 4


def assess(finding: Finding, source: Source, sound_power: float) -> Assessment:
    if not finding.damage:
        return Assessment()
    percent, hertz = finding.figures[WOW_PERCENT.name], finding.figures[WOW_HZ.name]
    words = f"{'flutter' if hertz > FLUTTER_HZ else 'wow'} of {percent:.2f}% at {hertz:.2f} Hz"
    return Assessment({DEPTH: percent, RATE: hertz}, PERCENT.severity(percent), words)
