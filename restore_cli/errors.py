"""Faults that are the user's to mend. Each carries its message and the command's exit status."""


class RestoreError(Exception):
    """A file could not be repaired."""

    exit_status = 1


class UsageError(RestoreError, ValueError):
    """An option, gap list, mask or profile is wrong."""

    exit_status = 2


class TruncatedError(RestoreError):
    """A file is shorter than its header says."""


class ChangedError(RestoreError):
    """A file changed while it was read."""


class LockedError(RestoreError):
    """Another run is writing the same output."""

    exit_status = 75


def shown(value: str) -> str:
    """A user's value as a message quotes it: short, and with control characters escaped."""
    return repr(value if len(value) <= 60 else value[:57] + "...")
