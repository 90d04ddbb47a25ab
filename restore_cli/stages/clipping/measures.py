"""How bad the clipping is."""

from restore_cli.pipeline.assessment import SLIGHT, Assessment, Evidence, Scale
from restore_cli.stages.clipping import CLIPPED, CLIPPED_PERCENT

PERCENT = Scale(0.001, 0.1, 2)
LEAST_SECONDS = 0.001  # in all; less is a peak or two that touched full scale, and is not heard


def assess(evidence: Evidence[None]) -> Assessment:
    source = evidence.source
    tables = evidence.context.damage.tables(source, CLIPPED)
    samples = sum(int((spans["end"] - spans["start"]).sum()) for spans in tables)
    percent = 100 * samples / (source.frames * source.channels)
    if samples < LEAST_SECONDS * source.rate:
        return Assessment({CLIPPED_PERCENT: percent})
    share = f"{percent:.3g}%" if percent >= 0.01 else f"{samples:,}"
    words = f"clipping of {share} {'of ' * (percent >= 0.01)}samples{evidence.place_in_words(evidence.starts(CLIPPED))}"
    return Assessment({CLIPPED_PERCENT: percent}, max(SLIGHT, PERCENT.severity(percent)), words)
