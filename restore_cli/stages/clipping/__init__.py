"""Clipped peaks, of which only a bound is left."""

from restore_cli.basics.declarations import Kind, Measure, Stage

CLIPPED = Kind("clipped", "clipped peak", "#6a8d5b", aliases=("clipping", "declip", "overload"))

CLIPPED_PERCENT = Measure("clipped_percent", "Clipped, %", 5)

STAGE = Stage(__name__, (CLIPPED,), measures=(CLIPPED_PERCENT,))
