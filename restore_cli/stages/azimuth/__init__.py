"""The delay between the two channels of a mono recording, from a tape head or a cartridge that stood askew."""

from restore_cli.basics.declarations import Figure, Kind, Measure, Stage

AZIMUTH_US = Figure("azimuth_us", "of {:+.1f} microseconds")  # by which the right channel is late, on average
AZIMUTH = Kind("azimuth", figure=AZIMUTH_US)

DELAY = Measure(
    AZIMUTH_US.name, "Azimuth, µs", meaning="How late the right channel is. From 20, a mix to mono loses treble."
)

STAGE = Stage(__name__, (AZIMUTH,), measures=(DELAY,), moves_samples=True)
