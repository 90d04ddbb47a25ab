"""Rumble: the low noise of bearings, warps and the groove itself."""

from restore_cli.basics.declarations import Figure, Kind, Measure, Stage

RUMBLE_DBFS = Figure("rumble_dbfs", "at {:.0f} dBFS", "Rumble, dBFS")
RUMBLE = Kind("rumble", trace="a band along the bottom", figure=RUMBLE_DBFS)

LEVEL = Measure(
    RUMBLE_DBFS.name,
    "Rumble, dBFS",
    meaning="The level of deep noise. Within 10 dB of the sound is moderate, and 5 over it severe.",
)

STAGE = Stage(__name__, (RUMBLE,), measures=(LEVEL,))
