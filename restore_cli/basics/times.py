"""Times as people type them. They are kept as exact ratios until the sample rate is known."""

import re
from typing import NamedTuple

from restore_cli.basics.errors import shown

UNITS = {
    **dict.fromkeys(("seconds", "second", "secs", "sec", "s"), "seconds"),
    **dict.fromkeys(("ms", "msec", "milliseconds", "millisecond"), "ms"),
    **dict.fromkeys(("samples", "sample", "smp", "frames", "frame"), "samples"),
}
_TIME = re.compile(
    r"\+?(?:(?:(\d{1,4}):)?(\d{1,6}):)?(\d{0,18})(?:([.,])(\d{0,30}))?(?:e([+-]?\d{1,2}))?\s*([a-z]*)", re.ASCII
)


class Time(NamedTuple):
    numerator: int
    denominator: int  # 1 only for a number that was typed whole
    unit: str | None

    def in_frames(self, rate: int, default_unit: str) -> tuple[int, int]:
        """The exact position in frames, as a numerator and a denominator."""
        unit = self.unit or default_unit
        if unit == "samples":
            return self.numerator, self.denominator
        return self.numerator * rate, self.denominator * (1000 if unit == "ms" else 1)

    def nearest_frame(self, rate: int, default_unit: str) -> int:
        numerator, denominator = self.in_frames(rate, default_unit)
        return (2 * numerator + denominator) // (2 * denominator)


def parse_time(text: str) -> Time:
    """Read `12.34`, `12,34`, `1:23.5`, `4ms` or `441 samples`."""
    if text.isascii() and text.isdigit() and len(text) < 19:
        return Time(int(text), 1, None)
    whole, _, decimals = text.partition(".")
    if text.isascii() and whole.isdigit() and decimals.isdigit() and len(text) < 19:  # as below, but quicker
        return Time(int(whole + decimals) * 10, 10 ** (len(decimals) + 1), None)
    match = _TIME.fullmatch(text.strip().lower())
    if not match or not (match[3] or match[5]) or (match[7] and match[7] not in UNITS):
        fault = "is negative" if text.strip().startswith("-") else "is not a time"
        raise ValueError(f"{shown(text)} {fault}; write it like 12.34, 1:23.5, 4ms or 441 samples")
    hours, minutes, whole, point, decimals, exponent, unit = match.groups()
    # An extra zero keeps the denominator above 1, which marks a decimal, even for `3.` or `1e3`.
    decimals = (decimals or "") + ("0" if point or exponent else "")
    numerator, denominator = int(whole + decimals), 10 ** len(decimals)
    if exponent:
        numerator, denominator = numerator * 10 ** max(0, int(exponent)), denominator * 10 ** max(0, -int(exponent))
    if minutes is None:
        return Time(numerator, denominator, UNITS.get(unit))
    if numerator >= 60 * denominator or (hours and int(minutes) >= 60) or UNITS.get(unit, "seconds") != "seconds":
        raise ValueError(f"{shown(text)} is not a clock time; write minutes:seconds or hours:minutes:seconds")
    return Time(numerator + (int(hours or 0) * 60 + int(minutes)) * 60 * denominator, denominator, "seconds")


def clock(frame: int, rate: int) -> str:
    """A position as `1:23.500`."""
    minutes, milliseconds = divmod(frame * 1000 // rate, 60_000)
    head = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{head}:{milliseconds / 1000:06.3f}"


def frames_in(milliseconds: float, rate: int) -> int:
    """The whole number of frames nearest to a duration, at least one."""
    return max(1, round(milliseconds * rate / 1000))
