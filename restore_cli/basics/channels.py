"""Channels as people name them. They count from 1."""

import re

from restore_cli.basics.errors import shown

_WORDS = {"left": 1, "l": 1, "right": 2, "r": 2}
_ALL = ("all", "both")
_RANGE = re.compile(r"(\d{1,3})(?:-(\d{1,3}))?", re.ASCII)


def parse_channels(text: str) -> tuple[int, ...] | None:
    """Read `left`, `1,2` or `1-4`, into ascending numbers. None means all."""
    words, numbers = re.findall(r"[^\s,;+]+", re.sub(r" ?[-\u2013] ?", "-", text.lower())), set[int]()
    for word in (word for word in words or [""] if word not in _ALL):
        match = _RANGE.fullmatch(str(_WORDS.get(word, word)))
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= first <= last:
            raise ValueError(f"channel {shown(word)} is not left, right, all or a number from 1")
        numbers.update(range(first, last + 1))
    return None if set(words) & set(_ALL) else tuple(sorted(numbers))
