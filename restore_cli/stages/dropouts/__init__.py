"""Dropouts. Digital ones are runs of zeros or of a held sample, filled as gaps are. Analogue ones are dips, raised."""

from restore_cli.basics.declarations import Kind, Measure, Stage

DROPOUT = Kind("dropout", "dropout", "#d99a2b", is_absent=True, is_event=True)
# A run too long to estimate. It may be a redaction, so only a person can have it filled.
SILENCE = Kind("found-silence", "silence", is_absent=True, is_event=True)
DIP = Kind("dip", "dip", "#a8842f", is_event=True)

DROPOUTS = Measure(
    "dropouts", "Dropouts", 0, meaning="Places where the sound stops or dips. From 2 is moderate, and from 20 severe."
)

STAGE = Stage(__name__, (SILENCE, DIP), measures=(DROPOUTS,))
