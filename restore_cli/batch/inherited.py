"""Lists that lie beside another output of the same recording, and so apply to this one too.

A review saves its decisions under the output's name, as in `a.mp3.gaps.yaml`. That name changes with --format, and when
the input is renamed or moved. The other output's record says which recording the decisions are about.
"""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from restore_cli.batch.list_files import ListFile, Role
from restore_cli.batch.originals import Originals, folded, identity, real
from restore_cli.batch.sidecars import SIDECAR_NAME, is_named_in_full, is_sidecar, subject_of
from restore_cli.batch.tree import has_audio_suffix, is_hidden, is_record_name, readable_record
from restore_cli.records.list_keys import role_in
from restore_cli.records.record import Fingerprint, Record, record_path, relative, sha256_of


class _Owner(NamedTuple):
    """An output that has lists beside it. It may have been deleted since."""

    output: Path
    input: Fingerprint | None  # None if its record is gone too
    lists: list[Path]

    @property
    def input_path(self) -> Path | None:
        return self.input.location(record_path(self.output)) if self.input else None

    @property
    def has_lost_input(self) -> bool:
        return not (self.input and self.input_path and self.input.looks_like(self.input_path))

    def was_made_from(self, source: Path) -> bool:
        return bool(self.input and self.input.path == relative(source, record_path(self.output)))


def _title(name: str) -> str:
    """What `a.wav`, `a.ogg` and `a.mp3.wav` have in common."""
    path = Path(name)
    while has_audio_suffix(path):
        path = Path(path.stem)
    return folded(path.name)


def _lists_beside_output(record: Record, output: Path) -> list[Path]:
    used = (known for key, known in record.lists.items() if role_in(key) == Role.OUTPUT_SIDECAR)
    return [known.location(record_path(output)) for known in used]


def _owners_in(folder: Path) -> dict[str, list[_Owner]]:
    """By title. Only the records of titles that have a list are read."""
    try:
        names = os.listdir(folder)  # noqa: PTH208
    except OSError:
        return {}
    if not any(map(SIDECAR_NAME.fullmatch, names)):
        return {}
    paths = [folder / name for name in sorted(names) if not is_hidden(name)]
    lists, outputs = defaultdict(list), defaultdict(set)
    for path in filter(is_sidecar, paths):
        lists[_title(subject_of(path))].append(path)
    for path in filter(is_record_name, paths):
        outputs[_title(path.stem)].add(path.with_suffix(""))
    owners = defaultdict(list)
    for title, candidates in lists.items():
        named = {folder / subject for subject in map(subject_of, candidates) if has_audio_suffix(Path(subject))}
        for output in sorted(outputs[title] | named):
            record = readable_record(record_path(output))
            if record is None and os.path.lexists(output):
                continue  # it is an input, whose lists are its own
            used = Originals(_lists_beside_output(record, output) if record else ())
            if own := [path for path in candidates if is_named_in_full(path, output) or used.find(path)]:
                owners[title].append(_Owner(output, record.input if record else None, own))
    return owners


def _folders_in(tree: Path) -> Iterator[Path]:
    for folder, below, _ in os.walk(tree):
        below[:] = sorted(name for name in below if not is_hidden(name))
        yield Path(folder)


class OtherOutputs:
    """Looks in an output's own folder, and for a renamed input in all of `tree`. Each folder is listed once."""

    def __init__(self, tree: Path | None = None) -> None:
        self._tree = tree
        self._owners_in, self._orphans_below = cache(_owners_in), cache(self._find_orphans)

    def lists_for(self, source: Path, output: Path, found: list[ListFile], force: bool) -> list[ListFile]:
        """The lists to read besides those that were `found` by name.

        An output keeps those that it was made with. It takes on others only while it has no list in its own full name.
        """
        record = readable_record(record_path(output))
        record = record if record and record.state != "failed" else None
        known = Originals(file.path for file in found)
        has_own = any(file.is_text and is_named_in_full(file.path, output) for file in found)
        kept = [] if not record or (has_own and force) else list(self._used_before(source, output, record, known))
        known = Originals(file.path for file in (*found, *kept))
        return kept if has_own else kept + self._new(source, output, record, known)

    def _new(self, source: Path, output: Path, record: Record | None, known: Originals) -> list[ListFile]:
        owners = [
            owner._replace(lists=unread)
            for owner in dict(self._of_same_recording(source, output, record)).values()
            if (unread := [path for path in owner.lists if not known.find(path)])
        ]
        if not owners:
            return [] if record else self._doubtful(source, output, known)
        owners = [owner for owner in owners if owner.output.suffix.lower() == output.suffix.lower()] or owners
        doubt = None
        if len({_contents(owner) for owner in owners}) > 1:
            names = " and ".join(str(path) for owner in owners for path in owner.lists)
            doubt = f"{names} are about this recording, and differ"
        return [ListFile(Role.OUTPUT_SIDECAR, path, (), owners[0].output, doubt) for path in owners[0].lists]

    def _used_before(self, source: Path, output: Path, record: Record, known: Originals) -> Iterator[ListFile]:
        for path in _lists_beside_output(record, output):
            if known.find(path) or not (is_sidecar(path) and os.path.lexists(path)):
                continue
            owners = self._owners_in(path.parent).get(_title(subject_of(path)), ())
            owner = next((each for each in owners if is_named_in_full(path, each.output)), None)
            is_for_another_recording = (
                owner and owner.input and owner.input.sha256 != record.input.sha256 and not owner.was_made_from(source)
            )
            if not is_for_another_recording:
                yield ListFile(Role.OUTPUT_SIDECAR, path, (), owner.output if owner else None)

    def _of_same_recording(self, source: Path, output: Path, record: Record | None) -> Iterator[tuple[Path, _Owner]]:
        """The same input's outputs in other formats, and the outputs of a lost input that had the same bytes."""
        for owner in self._owners_in(output.parent).get(_title(output.name), ()):
            if owner.output != output and owner.was_made_from(source):
                yield real(owner.output), owner
        with suppress(OSError):  # the job fails by itself if the input cannot be read
            orphans = self._orphans_below(self._tree or output.parent).get(source.stat().st_size)
            if not (orphans and source.is_file()):
                return
            earlier = record and record.input.location(record_path(output))
            is_hashed = record and record.input.looks_like(source)
            digest = record.input.sha256 if record and is_hashed else sha256_of(source)
            for owner in (each for each in orphans if each.input and each.input.sha256 == digest):
                # Outputs that one input was given under different titles are separate attempts, each with its lists.
                if not (owner.input_path == earlier or owner.was_made_from(source)):
                    yield real(owner.output), owner

    def _find_orphans(self, root: Path) -> dict[int, list[_Owner]]:
        """Outputs whose input is no longer in its place, by that input's size."""
        orphans = defaultdict(list)
        for folder in _folders_in(root) if self._tree else [root]:
            for owner in (owner for owners in self._owners_in(folder).values() for owner in owners):
                if owner.input and owner.has_lost_input:
                    orphans[owner.input.size].append(owner)
        return orphans

    def _doubtful(self, source: Path, output: Path, known: Originals) -> list[ListFile]:
        """Lists with a new output's title, where nothing is left to show which recording they are about."""
        return [
            ListFile(Role.OUTPUT_SIDECAR, path, (), owner.output, f"{path} may be about this recording")
            for owner in self._owners_in(output.parent).get(_title(output.name), ())
            if not os.path.lexists(owner.input_path or source.with_name(owner.output.name))
            for path in owner.lists
            if not known.find(path)
        ]


def _contents(owner: _Owner) -> frozenset[object]:
    try:
        return frozenset(sha256_of(path) if path.is_file() else identity(path) for path in owner.lists)
    except OSError:
        return frozenset(owner.lists)
