"""How bad the clipping is."""

from restore_cli.pipeline.assessment import SLIGHT, Assessment, Grades, event_starts, place_in_words
from restore_cli.pipeline.finding import Finding
from restore_cli.records.wording import counted
from restore_cli.stages.clipping import CLIPPED, CLIPPED_PERCENT, WRAPPED
from restore_cli.streaming.source import Source

PERCENT = Grades(0.001, 0.1, 2)
WRAPS = Grades(1, 2, 20)  # however long the recording, since each is a crack at full scale
LEAST_SECONDS = 0.001  # in all; less is a peak or two that touched full scale, and is not heard


def assess(finding: Finding, source: Source, sound_power: float) -> Assessment:
    tables = finding.damage.tables(source, CLIPPED, WRAPPED)
    samples = sum(int((spans["end"] - spans["start"]).sum()) for spans in tables)
    percent = 100 * samples / (source.frames * source.channels)
    if len(wraps := event_starts(finding, source, WRAPPED)):
        words = counted(len(wraps), "wrapped peak") + place_in_words(wraps, source)
        return Assessment({CLIPPED_PERCENT: percent}, max(WRAPS.severity(len(wraps)), PERCENT.severity(percent)), words)
    if samples < LEAST_SECONDS * source.rate:
        return Assessment({CLIPPED_PERCENT: percent})
    share = f"{percent:.3g}%" if percent >= 0.01 else f"{samples:,}"
    place = place_in_words(event_starts(finding, source, CLIPPED), source)
    words = f"clipping of {share} {'of ' * (percent >= 0.01)}samples{place}"
    return Assessment({CLIPPED_PERCENT: percent}, max(SLIGHT, PERCENT.severity(percent)), words)
