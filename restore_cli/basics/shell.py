"""Quoting commands so that a person can paste them into a shell."""

import os
import re
import shlex
from collections.abc import Iterable

from restore_cli.basics.errors import printable
from restore_cli.basics.platforms import IS_WINDOWS

_PLAIN = set(range(32, 127)) - set(b"'\\!")  # bytes that need no escape inside $'...'


def command_line(words: Iterable[str]) -> str:
    return " ".join(map(_quoted_for_windows if IS_WINDOWS else _quoted, words))


def _quoted(word: str) -> str:
    if printable(word) == word and "\N{NO-BREAK SPACE}" not in word:  # a browser would copy that as a plain space
        return shlex.quote(word)
    escaped = (chr(byte) if byte in _PLAIN else f"\\x{byte:02x}" for byte in os.fsencode(word))
    return f"$'{''.join(escaped)}'"


def _quoted_for_windows(word: str) -> str:
    """Double quotes serve both cmd and PowerShell. The few characters that PowerShell acts on there get its escape."""
    if re.fullmatch(r"[\w.,:/\\=+-]+", word):
        return word
    return '"' + re.sub('[$`"\u201c-\u201e]', r"`\g<0>", printable(word)) + '"'
