"""The sections of `--help`."""

import re

import pytest

from restore_cli.cli.main import restore
from tests.support import run


def sections(command):
    """The long options under each heading, in their order."""
    parts = re.split(r"^(\S.*):\n(?=  -)", run(command, "--help").stdout.decode(), flags=re.MULTILINE)
    return {
        heading: re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE)
        for heading, text in zip(parts[1::2], parts[2::2])
    }


def test_the_common_options_of_fix_come_first_and_the_engines_last():
    (heading, common), *_, (_, rare) = sections("fix").items()
    assert heading == "Common options" and {"--output", "--profile", "--remove", "--sensitivity"} <= set(common)
    assert "--burn-in" in rare


@pytest.mark.parametrize("name", ["fix", "detect", "survey", "compare"])
def test_each_option_is_listed_once_in_a_short_section(name):
    declared = [each.opts[0] for each in restore.commands[name].params if each.opts[0].startswith("--")]
    listed = sections(name).values()
    assert sorted(flag for flags in listed for flag in flags) == sorted([*declared, "--help"])
    assert max(map(len, listed)) < 10
