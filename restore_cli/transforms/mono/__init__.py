"""One channel from a mono groove or tape that was transferred in stereo."""

from dataclasses import dataclass

from restore_cli.basics.declarations import Transform
from restore_cli.basics.options import Section, choice

# Of left and right. A stylus moves the two in step for a lateral cut, and against each other for a vertical one.
WEIGHTS = {"left": (1.0, 0.0), "right": (0.0, 1.0), "sum": (0.5, 0.5), "vertical": (0.5, -0.5)}


@dataclass(frozen=True, kw_only=True)
class Options:
    mono: str | None = choice(
        None,
        (*WEIGHTS, "best"),
        "Make one channel of two. best is the mix with the least noise; vertical suits hill-and-dale cuts.",
        Section.PLAYBACK,
    )


TRANSFORM = Transform(__name__, Options)
