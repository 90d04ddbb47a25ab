"""What the user asked for, as a record keeps it."""

import json
from typing import Any

from restore_cli.records.record import Asked, ChosenBy
from restore_cli.settings.options import overlaid
from restore_cli.settings.profiles import profile_files


def asked_for(
    profile: str | None, supplied: dict[str, Any], typed: dict[str, Any], chosen_by: ChosenBy = "name"
) -> Asked:
    """`supplied` holds the profile's settings, and `typed` those of the command line.

    A built-in profile is stored by name, since its settings may change with the version. The settings of the user's
    own profile are stored as if they had been typed.
    """
    is_own = bool(profile_files(profile))
    given = overlaid(supplied if is_own else {}, typed)
    built_in = None if is_own else profile and profile.lower()
    return Asked(chosen_by, built_in, json.loads(json.dumps(given)))  # tuples become lists, as in a record that is read
