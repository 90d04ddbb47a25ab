"""A constant offset. A toy that the tests add to a copy of the package, and the shortest whole stage."""

from dataclasses import dataclass

from restore_cli.basics.declarations import Figure, Kind, Stage
from restore_cli.basics.options import number, option

LEVEL = Figure("offset_level", "of {:.2f}", "Offset")
OFFSET = Kind("offset", figure=LEVEL)


@dataclass(frozen=True, kw_only=True)
class Options:
    least_offset: float = option(0.01, "0..1", number(float, 0, 1), "A smaller offset is left.")


STAGE = Stage(__name__, (OFFSET,), (Options,))
