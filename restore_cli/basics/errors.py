"""Errors that the user can remedy, which are shown without a traceback. Each carries the command's exit status."""

import re

# Control characters in a file name could drive the terminal, and undecodable bytes cannot be printed.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class RestoreError(Exception):
    """A file could not be repaired."""

    exit_status = 1
    fault: str | None = None  # the name under which a survey lists it, if the file itself is broken


class UsageError(RestoreError, ValueError):
    """An option, gap list, mask or profile is wrong."""

    exit_status = 2


class TruncatedError(RestoreError):
    """A file is shorter than its header says."""

    fault = "truncated"


class CorruptError(RestoreError):
    """A file's bytes are not those that were written."""

    fault = "corrupt"


class ChecksumError(CorruptError):
    """A file's stored checksum does not match its audio."""

    fault = "checksum"


class ChangedError(RestoreError):
    """A file changed while it was read."""


class LockedError(RestoreError):
    """Another run is writing the same output."""

    exit_status = 75


def printable(text: str) -> str:
    """The text with control characters and undecodable bytes written as hexadecimal escapes."""
    return _UNPRINTABLE.sub(lambda match: f"\\x{ord(match[0]) % 256:02x}", text)


def shown(value: str) -> str:
    """A user's value as a message quotes it: short, and with control characters escaped."""
    return repr(value if len(value) <= 60 else value[:57] + "...")
