"""Wow and flutter: the wobble in speed of an off-centre or warped disc, or of a tape's wheels."""

from restore_cli.basics.declarations import Figure, Kind, Measure, Stage

WOW_PERCENT = Figure("wow_percent", "of {:.2f}%")
WOW_HZ = Figure("wow_hz", "at {:.2f} Hz")
WOW = Kind("wow", figure=WOW_PERCENT, details=(WOW_HZ,), aliases=("flutter",))

DEPTH, RATE = Measure(WOW_PERCENT.name, "Wow, %", 3), Measure(WOW_HZ.name, "Wow, Hz", 3)

STAGE = Stage(__name__, (WOW,), measures=(DEPTH, RATE), moves_samples=True)
