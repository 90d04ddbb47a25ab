"""Repair damaged recordings. See `fix` and `find_damage`."""

from typing import TYPE_CHECKING

from restore_cli.basics.errors import RestoreError, UsageError
from restore_cli.basics.version import __version__
from restore_cli.settings.options import Settings

if TYPE_CHECKING:
    from restore_cli.api import Gap, Result, find_damage, fix

__all__ = ["Gap", "RestoreError", "Result", "Settings", "UsageError", "__version__", "find_damage", "fix"]


def __getattr__(name: str) -> object:
    """Load the numeric libraries on first use, so that the command starts without them."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from restore_cli import api

    return getattr(api, name)
