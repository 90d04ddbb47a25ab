"""Whether any samples are corrupt."""

from restore_cli.pipeline.assessment import MARKED, Assessment, event_starts, place_in_words
from restore_cli.pipeline.finding import Finding
from restore_cli.stages.corrupt import CORRUPT, CORRUPT_STRETCHES
from restore_cli.stages.gaps import MISSING
from restore_cli.streaming.source import Source


def assess(finding: Finding, source: Source, sound_power: float) -> Assessment:
    starts = event_starts(finding, source, CORRUPT, MISSING)
    if not len(starts):
        return Assessment()
    words = f"samples that are no numbers, or far too large{place_in_words(starts, source)}"
    return Assessment({CORRUPT_STRETCHES: len(starts)}, MARKED, words)
