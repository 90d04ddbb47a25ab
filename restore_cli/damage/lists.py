"""A gap list of any kind, told apart by its content rather than its name."""

import re
from pathlib import Path

from restore_cli.damage.entries import GapList
from restore_cli.damage.markers import parse_markers
from restore_cli.damage.yaml_list import parse_yaml_list
from restore_cli.errors import UsageError
from restore_cli.textfiles import read_text

_YAML_LINE = re.compile(r"""^\s*(- |\[|\{|["']?(gaps|keep)["']?\s*:)""", re.MULTILINE | re.IGNORECASE)


def read_gap_list(path: Path) -> GapList:
    return parse_gap_list(read_text(path), str(path))


def parse_gap_list(text: str, name: str) -> GapList:
    if markers := parse_markers(text, name):
        return markers
    if name.lower().endswith((".csv", ".tsv")) and text.strip() and not _YAML_LINE.search(text[:10_000]):
        raise UsageError(f"{name} has no header row; name its columns start and end (or length), and perhaps channel")
    return parse_yaml_list(text, name)
