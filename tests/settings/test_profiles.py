"""Profiles, as people write them."""

from pathlib import Path

import pytest

from restore_cli import Settings, UsageError
from restore_cli.settings.profiles import built_in_profiles, read_profile


def test_profiles():
    assert set(built_in_profiles()) == {
        "auto",
        "gentle",
        "shellac",
        "tape",
        "vinyl",
        "access-shellac",
        "access-tape",
        "access-vinyl",
    }
    assert all(Settings(**read_profile(name)).remove for name in built_in_profiles())
    Path("mine.yaml").write_text("Remove: Hiss, clicks\nburn-in: 010\nsensitivity: 0,7\nreduction: 9 dB\norder:\n")
    assert read_profile("mine.yaml") == {
        "remove": ("clicks", "hiss"),
        "burn_in": 10,
        "sensitivity": 0.7,
        "reduction": 9,
    }
    Path("mine.yaml").write_text("method: ml\nsensitivity: 7\n")
    with pytest.raises(UsageError, match="line 2: sensitivity: '7' is not a number from 0 to 1"):
        read_profile("mine.yaml")
