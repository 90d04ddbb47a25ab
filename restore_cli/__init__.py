"""Repair damaged recordings. See `survey` and `fix_file` for files, and `fix` and `find_damage` for arrays."""

from importlib import import_module
from typing import TYPE_CHECKING

from restore_cli.basics.errors import LockedError, RestoreError, UsageError
from restore_cli.basics.telemetry import disable_telemetry
from restore_cli.basics.version import __version__
from restore_cli.settings.options import Settings

if TYPE_CHECKING:
    from restore_cli.api import Gap, Result, find_damage, fix
    from restore_cli.file_api import FileResult, fix_file, survey
    from restore_cli.settings.profiles import load_profile
    from restore_cli.surveying.result import Survey

__all__ = [
    "FileResult",
    "Gap",
    "LockedError",
    "RestoreError",
    "Result",
    "Settings",
    "Survey",
    "UsageError",
    "__version__",
    "find_damage",
    "fix",
    "fix_file",
    "load_profile",
    "survey",
]
_MODULES = {
    "FileResult": "file_api",
    "fix_file": "file_api",
    "load_profile": "settings.profiles",
    "survey": "file_api",
    "Survey": "surveying.result",
}  # the rest are in api

disable_telemetry()  # here, because the command, Python programs and every kind of worker import this first


def __getattr__(name: str) -> object:
    """Load the numeric libraries on first use, so that the command starts without them."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'api')}"), name)
