"""Bringing the records of earlier releases to today's shape. Other code sees only that shape."""

from typing import Any

from msgspec import Struct, convert

from restore_cli.records.list_keys import record_keys, role_in

# The defaults and built-in profiles of release 0.1. They describe stored records, so never edit them.
_FIRST_DEFAULTS = {
    "method": "ml",
    "effort": "normal",
    "sensitivity": 0.5,
    "reduction": 15.0,
    "kind": "missing",
    "seed": 0,
}
_FIRST_PROFILES: dict[str, dict[str, Any]] = {
    "gentle": {"remove": ["clicks"], "sensitivity": 0.25},
    "shellac": {"remove": ["clicks", "hum"], "sensitivity": 0.6},
    "tape": {"remove": ["dropouts", "clipping", "hum", "hiss"], "reduction": 12.0},
    "vinyl": {"remove": ["clicks", "hum"], "sensitivity": 0.5},
}


class _FirstRecord(Struct):
    """The fields of a record of release 0.1 that the upgrade reads."""

    settings: dict[str, Any]
    lists: dict[str, Any] = {}


def upgraded(fields: Any) -> Any:
    """A record's JSON, with what its release left out filled in. What is no record is left for the caller to refuse."""
    if not isinstance(fields, dict):
        return fields
    if fields.get("replaces"):
        fields = fields | {"replaces": upgraded(fields["replaces"])}
    if fields.get("asked") is None:
        first = convert(fields, _FirstRecord)
        # Release 0.1 could skip a number in these keys.
        lists = dict(zip(record_keys(map(role_in, first.lists)), first.lists.values()))
        fields = fields | {"asked": _inferred_request(first), "lists": lists}
    return fields


def _inferred_request(record: _FirstRecord) -> dict[str, Any]:
    """Release 0.1 stored neither the profile nor what was typed, so each profile that it had is a possibility."""

    def typed_over(profile: dict[str, Any]) -> dict[str, Any]:
        supplied = _FIRST_DEFAULTS | profile
        return {name: value for name, value in record.settings.items() if not is_same_value(value, supplied.get(name))}

    has_named_lists = any(role_in(key) in ("gaps", "mask", "embedded") for key in record.lists)
    return {
        "chosen_by": "name" if has_named_lists else "folder",
        "settings": typed_over({}),
        "possible_profiles": {name: typed_over(profile) for name, profile in _FIRST_PROFILES.items()},
    }


def is_same_value(one: object, other: object) -> bool:
    """Compare two values of a setting. Releases have stored `remove` in different orders, so order is ignored."""
    if isinstance(one, list) and isinstance(other, list):
        return sorted(map(str, one)) == sorted(map(str, other))
    return one == other
