"""Mains hum and its harmonics."""

from restore_cli.basics.declarations import Figure, Kind, Stage

HUM_HZ = Figure("hum_hz", "at {:.2f} Hz")
HUM = Kind("hum", figure=HUM_HZ, aliases=("buzz", "mains"))

STAGE = Stage(__name__, (HUM,))
