"""One gain for the whole recording, which brings its programme to a stated loudness."""

from dataclasses import dataclass

from restore_cli.basics.declarations import Transform
from restore_cli.basics.options import Section, number, option

HIGHEST_PEAK_DBTP = -1


@dataclass(frozen=True, kw_only=True)
class Options:
    loudness: float | None = option(
        None,
        "LUFS",
        number(float, -70, 0, "lufs"),
        f"Bring the recording to this loudness, such as -18, as far as peaks of {HIGHEST_PEAK_DBTP} dBTP allow.",
        section=Section.PLAYBACK,
    )


TRANSFORM = Transform(__name__, Options)
