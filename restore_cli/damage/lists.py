"""A gap list of any kind, told apart by its content rather than its name."""

import re
from pathlib import Path

from restore_cli.basics.errors import UsageError
from restore_cli.basics.textfiles import read_text
from restore_cli.damage.entries import GapList
from restore_cli.damage.markers import parse_markers
from restore_cli.damage.yaml_list import parse_yaml_list

_YAML_LINE = re.compile(
    r"""^[ \t]*(- |\[|\{|["']?(gaps|keep|settles|settings|tags?|tracks)["']?\s*:)""", re.MULTILINE | re.IGNORECASE
)


def read_gap_list(path: Path) -> GapList:
    return parse_gap_list(read_text(path), str(path))


def parse_gap_list(text: str, name: str) -> GapList:
    is_yaml = bool(_YAML_LINE.search(text[:100_000]))
    if markers := parse_markers(text, name, is_yaml):
        return markers
    if not is_yaml and re.search(r'^"?\d', text[:100_000], re.MULTILINE):
        raise UsageError(f"{name} has no header row; name its columns start and end (or length), and perhaps channel")
    return parse_yaml_list(text, name)
