"""What the user asked for, as a record keeps it."""

import json
from typing import Any

from restore_cli.records.record import Asked
from restore_cli.settings.options import Settings
from restore_cli.settings.profiles import profile_files


def asked_for(profile: str | None, supplied: dict[str, Any], typed: dict[str, Any]) -> Asked:
    """What the profile `supplied` counts as typed if the profile is the user's own."""
    is_own = bool(profile_files(profile))
    given = (supplied if is_own else {}) | typed
    built_in = None if is_own else profile and profile.lower()
    return Asked("name", built_in, json.loads(json.dumps(given)))  # in the types that a record reads back


def changes_from_defaults(settings: Settings) -> dict[str, Any]:
    """What must have been asked for, where only the outcome is known."""
    defaults = Settings().as_json()
    return {name: value for name, value in settings.as_json().items() if value != defaults[name]}
