"""Only the programme: without the needle drop, lead-in, run-out or blank tape at the two ends."""

from dataclasses import dataclass

from restore_cli.basics.declarations import Transform
from restore_cli.basics.options import Section, checked_text, flag, option, parse_stretch


@dataclass(frozen=True, kw_only=True)
class Options:
    trim: bool | None = flag("Cut the needle drop, lead-in, run-out and blank tape from the two ends.", Section.TRACKS)
    trim_to: str | None = option(
        None,
        "START-END",
        checked_text(parse_stretch),
        "Keep just this stretch of the input, such as 0:05-22:10.",
        section=Section.TRACKS,
    )


TRANSFORM = Transform(__name__, Options)
