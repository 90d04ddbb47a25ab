"""Clipped peaks, of which only a bound is left, and peaks that wrapped round to the other polarity."""

from restore_cli.basics.declarations import Kind, Measure, Stage

CLIPPED = Kind("clipped", "clipped peak", "#6a8d5b", aliases=("clipping", "declip", "overload"))
WRAPPED = Kind("wrapped", "wrapped peak", "#3f7d6b", aliases=("wrap", "overflow"))

CLIPPED_PERCENT = Measure("clipped_percent", "Clipped, %", 5)

STAGE = Stage(__name__, (CLIPPED, WRAPPED), measures=(CLIPPED_PERCENT,))
