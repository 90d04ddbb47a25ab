"""The recordings of a collection that have no record yet, such as one that is still being copied."""

import os
from pathlib import Path

from restore_cli.batch.discovery import Request, discover
from restore_cli.batch.originals import real
from restore_cli.batch.tree import readable_record
from restore_cli.report.table import FileRow

WORDS = "it has no output yet: it is still being copied, came after the last run, or was excluded from it"


def waiting_rows(records: list[Path], folder: Path) -> list[FileRow]:
    """The input folders are known from the records that a folder run wrote."""
    known, mirrors = set[Path](), dict[Path, Path]()
    for path in records:
        if record := readable_record(path):
            known.add(source := record.input.location(path))
            if record.asked.chosen_by == "folder":
                root, below = _mirrored(source.parent, Path(os.path.relpath(path.parent, folder)))
                mirrors[root] = below
    names = {
        os.fspath(below / each.below)
        for root, below in mirrors.items()
        if root.is_dir()
        for each in discover(Request((str(root),), None, str(folder))).chosen
        if real(each.path.parent) / each.path.name not in known
    }
    return [FileRow(name, "waiting", WORDS, {}) for name in sorted(names)]


def _mirrored(inputs: Path, outputs: Path) -> tuple[Path, Path]:
    """The top of an input tree, and its mirror below the collection, from one folder of each.

    It stops one level short of the collection's top. A run with several input folders mirrors each under its own
    name, and their parent is no input. If the parent is one, a file that lies directly in it shows that.
    """
    while len(outputs.parts) > 1 and inputs.name == outputs.name:
        inputs, outputs = inputs.parent, outputs.parent
    return inputs, outputs
