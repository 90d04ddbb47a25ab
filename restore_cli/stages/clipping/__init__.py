"""Clipped peaks, of which only a bound is left."""

from restore_cli.basics.declarations import Kind, Stage

CLIPPED = Kind("clipped", "clipped peak", "#6a8d5b", raises_peaks=True, aliases=("clipping", "declip", "overload"))

STAGE = Stage(__name__, (CLIPPED,))
