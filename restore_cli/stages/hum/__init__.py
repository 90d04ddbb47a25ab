"""Mains hum and its harmonics."""

from restore_cli.basics.declarations import Figure, Kind, Measure, Stage
from restore_cli.stages.noise_options import NoiseOptions

HUM_HZ = Figure("hum_hz", "at {:.2f} Hz")
HUM = Kind("hum", figure=HUM_HZ, aliases=("buzz", "mains"))

FREQUENCY, LEVEL = Measure(HUM_HZ.name, "Hum, Hz", 2), Measure("hum_dbfs", "Hum, dBFS")

STAGE = Stage(__name__, (HUM,), (NoiseOptions,), measures=(FREQUENCY, LEVEL))
