"""A change of speed, as a person writes it."""

import re
from fractions import Fraction

from restore_cli.basics.errors import shown

FASTEST = 16  # a duplicator's master runs at 16 times the cassette's speed
_AMOUNT = re.compile(r"(\d{0,6}\.?\d{1,12})(?:[ +-](\d)/([1-9]))?(?: ?(?:rpm|ips|x))?", re.ASCII)


def speed_of(text: str | None) -> Fraction:
    """How many times faster the output runs."""
    parts = [_AMOUNT.fullmatch(part.strip()) for part in (text or "1").lower().replace(",", ".").split(":")]
    amounts = [Fraction(part[1]) + Fraction(int(part[2] or 0), int(part[3] or 1)) for part in parts if part]
    if len(amounts) == len(parts) <= 2 and all(amounts):
        speed = amounts[-1] / (amounts[0] if len(amounts) == 2 else 1)
        if 1 / FASTEST <= speed <= FASTEST:
            return speed
    raise ValueError(
        f"{shown(text or '')} is not a speed from 1/{FASTEST} to {FASTEST}; "
        "write a ratio like 1.02, or PLAYED:TRUE like 45:78 or '33 1/3:78'"
    )
