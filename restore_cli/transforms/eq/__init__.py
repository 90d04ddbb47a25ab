"""`--eq`: applies a disc's playback curve, after undoing the one that the preamplifier applied, if any."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from restore_cli.basics.declarations import Transform
from restore_cli.basics.errors import shown
from restore_cli.basics.options import Section, choose, option


class PlaybackCurve(NamedTuple):
    """Time constants in microseconds, with zero for a corner that the curve lacks."""

    shelf_us: float  # t1: below this corner the bass stops rising
    turnover_us: float  # t2: below this corner the bass rises
    rolloff_us: float  # t3: above this corner the treble falls


FLAT = PlaybackCurve(0, 0, 0)
# docs/finishing.md names the source of each.
CURVES = {
    "riaa": PlaybackCurve(3180, 318, 75),
    "columbia-lp": PlaybackCurve(1590, 318, 100),
    "teldec": PlaybackCurve(3180, 318, 50),
    "iec-78": PlaybackCurve(3180, 450, 50),
    "columbia-78": PlaybackCurve(0, 530, 100),
    "decca-78": PlaybackCurve(0, 531, 25),
    "european-78": PlaybackCurve(0, 636, 0),
    "blumlein-300": PlaybackCurve(0, 531, 0),
    "flat-500": PlaybackCurve(0, 318, 0),
    "flat": FLAT,
}
LONGEST_SHELF_US, LONGEST_TURNOVER_US = 20_000, 2000


def curves_of(text: str) -> tuple[PlaybackCurve, PlaybackCurve]:
    """The curve that the transfer was made with, and the one that is wanted."""
    *used, wanted = text.split(":")
    if len(used) > 1:
        raise ValueError(f"{shown(text)} names more than two curves; write CURVE or USED:WANTED")
    return _curve(used[0]) if used else FLAT, _curve(wanted)


def _curve(text: str) -> PlaybackCurve:
    if "/" not in text:
        try:
            return CURVES[choose(re.sub("[ _]", "-", text.strip()), CURVES)]
        except ValueError as error:
            raise ValueError(f"{error}; or give microseconds, like 1590/318/100") from None
    parts = [part.strip().replace(",", ".") for part in text.split("/")]
    if len(parts) == 3 and all(re.fullmatch(r"-|[0-9]{1,6}(\.[0-9]+)?", part) for part in parts):
        shelf, turnover, rolloff = curve = PlaybackCurve(*(float(part.replace("-", "0")) for part in parts))
        has_valid_shelf = not shelf or 0 < turnover < shelf <= LONGEST_SHELF_US
        if has_valid_shelf and rolloff <= (turnover or LONGEST_TURNOVER_US) <= LONGEST_TURNOVER_US:
            return curve
    raise ValueError(
        f"{shown(text)} is not a curve; write three falling time constants in microseconds, like 1590/318/100, with - "
        f"for one that it lacks. The first is at most {LONGEST_SHELF_US}, and the second {LONGEST_TURNOVER_US}"
    )


def _checked(text: str) -> str:
    curves_of(text)
    return text.strip().lower()


@dataclass(frozen=True, kw_only=True)
class Options:
    eq: str | None = option(
        None,
        "CURVE|USED:WANTED",
        _checked,
        f"A disc's playback curve: {', '.join(CURVES)}, or microseconds like 1590/318/100. "
        "With USED:WANTED, the preamplifier's curve is undone first.",
        CURVES,
        section=Section.PLAYBACK,
    )


TRANSFORM = Transform(__name__, Options, names_preamplifier=True)
