"""Every other frame, from a given one on. A toy transform that changes the rate, the length and the timing."""

from dataclasses import dataclass

from restore_cli.basics.declarations import Transform
from restore_cli.basics.options import number, option


@dataclass(frozen=True, kw_only=True)
class Options:
    halve_from: int | None = option(None, "FRAME", number(int, 0, 10**9), "Keep every other frame from this one.")


TRANSFORM = Transform(__name__, Options)
