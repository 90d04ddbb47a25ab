"""One of two channels that was connected the wrong way round, or not at all."""

from restore_cli.basics.declarations import Figure, Kind, Measure, Stage

WIRING_PROBABILITY = Figure("wiring_probability", "")
WIRING = Kind("wiring", figure=WIRING_PROBABILITY, mends=("inverted-channel", "silent-channel"))

PROBABILITY = Measure(
    WIRING_PROBABILITY.name, "Wiring fault, probability", 2, meaning="That a channel is inverted or dead, from 0 to 1."
)

STAGE = Stage(__name__, (WIRING,), measures=(PROBABILITY,), moves_samples=True)
