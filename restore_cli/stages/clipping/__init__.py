"""Clipped peaks, of which only a bound is left, and peaks that wrapped round to the other polarity."""

from restore_cli.basics.declarations import Kind, Measure, Stage

CLIPPED = Kind("clipped", "clipped peak", "#6a8d5b", aliases=("clipping", "declip", "overload"))
WRAPPED = Kind("wrapped", "wrapped peak", "#3f7d6b", aliases=("wrap", "overflow"))

CLIPPED_PERCENT = Measure(
    "clipped_percent",
    "Clipped, %",
    5,
    meaning="Samples that an overload cut flat. From 0.1 is moderate, and from 2 severe.",
)

STAGE = Stage(__name__, (CLIPPED, WRAPPED), measures=(CLIPPED_PERCENT,))
