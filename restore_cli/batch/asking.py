"""What the user asked for, as a record keeps it."""

import json
from typing import Any

from restore_cli.records.record import Asked, ChosenBy
from restore_cli.settings.profiles import profile_files


def asked_for(
    profile: str | None, supplied: dict[str, Any], typed: dict[str, Any], chosen_by: ChosenBy = "name"
) -> Asked:
    """What the profile `supplied` counts as typed if the profile is the user's own."""
    is_own = bool(profile_files(profile))
    given = (supplied if is_own else {}) | typed
    built_in = None if is_own else profile and profile.lower()
    return Asked(chosen_by, built_in, json.loads(json.dumps(given)))  # in the types that a record reads back
