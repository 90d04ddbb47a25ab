"""The setting that the hum and hiss stages both read."""

from dataclasses import dataclass

from restore_cli.basics.options import checked_text, option, parse_stretch


@dataclass(frozen=True, kw_only=True)
class NoiseOptions:
    noise_from: str | None = option(
        None,
        "START-END",
        checked_text(parse_stretch),
        "Learn the hiss and hum from this stretch, which holds nothing else, such as 0:00-0:03.",
    )
