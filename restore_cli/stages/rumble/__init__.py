"""Rumble: the low noise of bearings, warps and the groove itself."""

from restore_cli.basics.declarations import Figure, Kind, Measure, Stage

RUMBLE_DBFS = Figure("rumble_dbfs", "at {:.0f} dBFS", "Rumble, dBFS")
RUMBLE = Kind("rumble", figure=RUMBLE_DBFS)

LEVEL = Measure(RUMBLE_DBFS.name, "Rumble, dBFS")

STAGE = Stage(__name__, (RUMBLE,), measures=(LEVEL,))
