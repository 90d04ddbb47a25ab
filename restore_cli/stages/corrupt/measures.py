"""Whether any samples are corrupt."""

from restore_cli.pipeline.assessment import MARKED, Assessment, Evidence
from restore_cli.stages.corrupt import CORRUPT, CORRUPT_STRETCHES
from restore_cli.stages.gaps import MISSING


def assess(evidence: Evidence[None]) -> Assessment:
    starts = evidence.starts(CORRUPT, MISSING)
    if not len(starts):
        return Assessment()
    words = f"samples that are no numbers, or far too large{evidence.place_in_words(starts)}"
    return Assessment({CORRUPT_STRETCHES: len(starts)}, MARKED, words)
