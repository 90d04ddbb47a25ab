"""Gaps, where nothing is left of the music. Short ones are estimated, and longer ones synthesised."""

from restore_cli.basics.declarations import Kind, Stage
from restore_cli.stages.dropouts import DROPOUT

MISSING = Kind("missing", "gap", "#c8553d", is_absent=True, aliases=("gap", "hole", "lost"))
GAPS = (MISSING, DROPOUT)

STAGE = Stage(__name__, GAPS, is_optional=False)
