"""The keys under which a record holds its lists: the list's role, numbered from the second on, as in `gaps 2`."""

from collections import Counter
from collections.abc import Iterable


def record_keys(roles: Iterable[str]) -> list[str]:
    seen, keys = Counter[str](), []
    for role in roles:
        seen[role] += 1
        keys.append(f"{role} {seen[role]}" if seen[role] > 1 else str(role))
    return keys


def role_in(record_key: str) -> str:
    """Plain text, since a newer version may have written a role that this one does not know."""
    return record_key.partition(" ")[0]
