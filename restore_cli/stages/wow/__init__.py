"""Wow and flutter: the wobble in speed of an off-centre or warped disc, or of a tape's wheels."""

from restore_cli.basics.declarations import Figure, Kind, Stage

WOW_PERCENT = Figure("wow_percent", "of {:.2f}%")
WOW_HZ = Figure("wow_hz", "at {:.2f} Hz")
WOW = Kind("wow", figure=WOW_PERCENT, details=(WOW_HZ,), aliases=("flutter",))

STAGE = Stage(__name__, (WOW,), moves_samples=True)
