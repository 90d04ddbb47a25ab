"""Wow and flutter: the wobble in speed of an off-centre or warped disc, or of a tape's wheels."""

from restore_cli.basics.declarations import Figure, Kind, Measure, Stage

WOW_PERCENT = Figure("wow_percent", "of {:.2f}%")
WOW_HZ = Figure("wow_hz", "at {:.2f} Hz")
WOW = Kind("wow", figure=WOW_PERCENT, details=(WOW_HZ,), aliases=("flutter",))

DEPTH = Measure(
    WOW_PERCENT.name, "Wow, %", 3, meaning="How far the speed wobbles. From 0.2 is moderate, and from 0.6 severe."
)
RATE = Measure(WOW_HZ.name, "Wow, Hz", 3, meaning="How often it wobbles in a second. Over 4 is called flutter.")

STAGE = Stage(__name__, (WOW,), measures=(DEPTH, RATE), moves_samples=True)
