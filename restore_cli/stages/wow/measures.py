"""How deep the wow is."""

from restore_cli.pipeline.assessment import Assessment, Evidence, Scale
from restore_cli.stages.wow import DEPTH, RATE, WOW_HZ, WOW_PERCENT

PERCENT = Scale(0.04, 0.2, 0.6)  # a good turntable stays under the first
FLUTTER_HZ = 4


def assess(evidence: Evidence[object]) -> Assessment:
    percent, hertz = (getattr(evidence.context.ledger.totals, figure.name) for figure in (WOW_PERCENT, WOW_HZ))
    if percent is None:
        return Assessment()
    words = f"{'flutter' if hertz > FLUTTER_HZ else 'wow'} of {percent:.2f}% at {hertz:.2f} Hz"
    return Assessment({DEPTH: percent, RATE: hertz}, PERCENT.severity(percent), words)
