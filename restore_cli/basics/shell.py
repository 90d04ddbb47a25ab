"""Quoting commands so that a person can paste them into a shell."""

import os
import shlex
from collections.abc import Iterable

from restore_cli.basics.errors import printable

_PLAIN = set(range(32, 127)) - set(b"'\\!")  # bytes that need no escape inside $'...'


def command_line(words: Iterable[str]) -> str:
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    if printable(word) == word and "\N{NO-BREAK SPACE}" not in word:  # a browser would copy that as a plain space
        return shlex.quote(word)
    escaped = (chr(byte) if byte in _PLAIN else f"\\x{byte:02x}" for byte in os.fsencode(word))
    return f"$'{''.join(escaped)}'"
