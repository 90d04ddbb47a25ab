"""How bad the dropouts are."""

from restore_cli.pipeline.assessment import Assessment, Grades, event_starts, place_in_words
from restore_cli.pipeline.finding import Finding
from restore_cli.records.wording import counted
from restore_cli.stages.dropouts import DIP, DROPOUT, DROPOUTS, SILENCE
from restore_cli.streaming.source import Source

COUNT = Grades(1, 2, 20)  # however long the recording, since each is heard


def assess(finding: Finding, source: Source, sound_power: float) -> Assessment:
    starts = event_starts(finding, source, DROPOUT, SILENCE, DIP)
    if not len(starts):
        return Assessment({DROPOUTS: 0})
    words = counted(len(starts), "dropout") + place_in_words(starts, source)
    return Assessment({DROPOUTS: len(starts)}, COUNT.severity(len(starts)), words)
