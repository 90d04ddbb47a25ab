"""How bad the dropouts are."""

from restore_cli.pipeline.assessment import Assessment, Evidence, Scale
from restore_cli.records.wording import counted
from restore_cli.stages.dropouts import DIP, DROPOUT, DROPOUTS, SILENCE

COUNT = Scale(1, 2, 20)  # however long the recording, since each is heard


def assess(evidence: Evidence[None]) -> Assessment:
    starts = evidence.starts(DROPOUT, SILENCE, DIP)
    if not len(starts):
        return Assessment({DROPOUTS: 0})
    words = counted(len(starts), "dropout") + evidence.place_in_words(starts)
    return Assessment({DROPOUTS: len(starts)}, COUNT.severity(len(starts)), words)
