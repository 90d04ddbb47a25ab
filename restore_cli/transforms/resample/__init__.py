"""`--speed` and `--rate`, which together make one resampling."""

import re
from dataclasses import dataclass
from fractions import Fraction

from restore_cli.basics.declarations import Transform
from restore_cli.basics.options import Section, checked_text, number, option
from restore_cli.basics.speed import speed_of


def _hertz(text: str) -> float:
    kilohertz = re.fullmatch(r"(\d{1,3}(?:[.,]\d{1,3})?) ?k(?:hz)?", text.strip().lower())
    whole = str(1000 * Fraction(kilohertz[1].replace(",", "."))) if kilohertz else text
    return number(int, 1000, 768_000, "hz")(whole)


@dataclass(frozen=True, kw_only=True)
class Options:
    speed: str | None = option(
        None,
        "RATIO|PLAYED:TRUE",
        checked_text(speed_of),
        "Change speed and pitch: 1.02 is 2% faster, and 45:78 corrects a 78 that was played at 45.",
        section=Section.PLAYBACK,
    )
    rate: int | None = option(None, "HZ", _hertz, "The output's sample rate.", section=Section.OUTPUT)


TRANSFORM = Transform(__name__, Options)
