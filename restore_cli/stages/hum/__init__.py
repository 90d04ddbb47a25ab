"""Mains hum and its harmonics."""

from restore_cli.basics.declarations import Figure, Kind, Measure, Stage
from restore_cli.stages.noise_options import NoiseOptions

HUM_HZ = Figure("hum_hz", "at {:.2f} Hz")
HUM = Kind("hum", trace="level lines", figure=HUM_HZ, aliases=("buzz", "mains"))

FREQUENCY = Measure(HUM_HZ.name, "Hum, Hz", 2, meaning="The pitch of the hum or whistle. The mains has 50 or 60.")
LEVEL = Measure(
    "hum_dbfs", "Hum, dBFS", meaning="Its level. Within 35 dB of the sound is moderate, and within 20 severe."
)

STAGE = Stage(__name__, (HUM,), (NoiseOptions,), measures=(FREQUENCY, LEVEL))
