"""Gaps, where nothing is left of the music. They are estimated, and texture makes up what an estimate lacks."""

from dataclasses import dataclass

from restore_cli.basics.declarations import Kind, Stage
from restore_cli.basics.options import number, option
from restore_cli.stages.clicks import BURST
from restore_cli.stages.dropouts import DROPOUT

MISSING = Kind("missing", "gap", "#c8553d", is_absent=True, aliases=("gap", "hole", "lost"))
GAPS = (MISSING, DROPOUT, BURST)
TEXTURE_MS = (20, 30)  # texture sets in over these lengths; the ear bridges a shorter dip in level


@dataclass(frozen=True, kw_only=True)
class Options:
    texture: float = option(
        1.0,
        "0..1",
        number(float, 0, 1),
        "How much plausible sound to add in a listed gap over 20 ms: 1 leaves no hole, 0 gives the least error.",
    )


STAGE = Stage(__name__, GAPS, (Options,), is_optional=False)
