"""The checksums that came with a recording: finding them, and comparing the file with them.

They are in a file named after the recording (`a.md5`, `a.wav.sha256`), or in a list that gives its path and lies in
its folder or one above (`MD5SUMS`, `album.md5`, a BagIt bag's `manifest-sha512.txt`).
"""

import hashlib
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from restore_cli.basics.errors import ChecksumError, RestoreError
from restore_cli.basics.textfiles import read_text
from restore_cli.batch.checksum_lists import ALGORITHMS, ListedChecksum, parse_checksums
from restore_cli.batch.originals import folded, real

_ALGORITHM = f"(?:{'|'.join(ALGORITHMS.values())})"
_NAMED_AFTER = re.compile(rf"(?P<subject>.+)\.{_ALGORITHM}(?:sums?)?(?:\.txt)?", re.IGNORECASE | re.DOTALL)
_MANIFEST = re.compile(rf"manifest-{_ALGORITHM}\.txt", re.IGNORECASE)
_GENERAL_LIST = re.compile(rf"(?:{_ALGORITHM}(?:sums?)?|checksums?)(?:\.txt)?", re.IGNORECASE)


class Checksum(NamedTuple):
    file: Path  # that states it
    line: int = 0
    digest: str = ""
    rivals: tuple[Path, ...] = ()  # other files that it may be for, since it names none: `a.md5` fits `a.zip` too
    fault: str | None = None  # why the file could not be read

    @property
    def algorithm(self) -> str | None:
        return ALGORITHMS.get(len(self.digest))

    def __str__(self) -> str:
        """As a record holds it."""
        return f"{self.algorithm}:{self.digest}"


class _Folder:
    """The checksum files of one folder, each read once however many recordings it serves."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._names = set(os.listdir(path))  # noqa: PTH208
        except OSError:
            self._names = set()
        self._by_path: dict[str, list[tuple[str, Checksum]]] = defaultdict(list)  # by folded absolute path
        self._by_subject: dict[str, list[tuple[str, ListedChecksum | None, Checksum]]] = defaultdict(list)
        self._by_stem: dict[str, list[str]] = defaultdict(list)  # the other files
        self._bag_faults: list[Checksum] = []
        for name in sorted(self._names):
            named_after = _NAMED_AFTER.fullmatch(name)
            if not (named_after or _MANIFEST.fullmatch(name) or _GENERAL_LIST.fullmatch(name)):
                self._by_stem[folded(name.rpartition(".")[0])].append(name)
            elif not name.startswith("._") and os.path.isfile(path / name):  # noqa: PTH113 (it may be forbidden)
                self._read(path / name, named_after["subject"] if named_after else None)

    def _read(self, file: Path, subject: str | None) -> None:
        is_manifest = "bagit.txt" in self._names and _MANIFEST.fullmatch(file.name)
        try:
            entries = parse_checksums(read_text(file), str(file))
        except RestoreError as error:
            if subject:
                self._by_subject[folded(subject)].append((subject, None, Checksum(file, fault=str(error))))
            elif is_manifest:
                self._bag_faults.append(Checksum(file, fault=str(error)))
            return
        named = [(entry.name, entry) for entry in entries if entry.name]
        if is_manifest:  # RFC 8493 escapes just these three, and many tools leave a plain % as it is
            named += [(unquote(name), entry) for name, entry in named if re.search("%(0A|0D|25)", name, re.IGNORECASE)]
        named += [(name.replace("\\", "/"), entry) for name, entry in named if "\\" in name]
        # A list of one folder's files may still give the folder in which it was made.
        origins = {posixpath.dirname(name) for name, _ in named if "\\" not in name}
        has_moved = len(origins) == 1 and not is_manifest and not os.path.isdir(self._path / origins.pop())  # noqa: PTH112
        for name, entry in named:
            path = os.path.normpath(self._path / (posixpath.basename(name) if has_moved else name))
            self._by_path[folded(path)].append((path, Checksum(file, entry.line, entry.digest)))
        if subject and len(entries) == 1:
            only = entries[0]
            self._by_subject[folded(subject)].append((subject, only, Checksum(file, only.line, only.digest)))

    @property
    def has_checksums(self) -> bool:
        return bool(self._by_path or self._by_subject or self._bag_faults)

    def checksums_of(self, recording: Path) -> Iterator[Checksum]:
        if recording.parent == self._path:
            yield from self._named_after(recording)
        yield from self._listing(recording)

    def _listing(self, recording: Path) -> Iterator[Checksum]:
        """From the lines that give the recording's path, in any letter case unless that is another file's."""
        for path, checksum in self._by_path.get(folded(recording), ()):
            if path == str(recording) or not _is_another_file(Path(path), recording):
                yield checksum
        if self._bag_faults and recording.is_relative_to(self._path / "data"):
            yield from self._bag_faults

    def _named_after(self, recording: Path) -> Iterator[Checksum]:
        """From files of one line, which gives no name, or a name that the recording had before it was renamed."""
        for own in dict.fromkeys((recording.name, recording.stem)):
            for subject, entry, checksum in self._by_subject.get(folded(own), ()):
                spelt_so = self._path / (subject + recording.name.removeprefix(own))
                if spelt_so != recording and _is_another_file(spelt_so, recording):
                    continue
                if entry and entry.name:
                    old = PurePosixPath(entry.name.replace("\\", "/"))
                    if folded(old.suffix) != folded(recording.suffix):
                        continue  # it is for a copy in another format
                    if own == recording.name or not _is_another_file(self._path / old.name, recording):
                        yield checksum
                else:
                    others = (name for name in self._by_stem.get(folded(own), ()) if name != recording.name)
                    yield checksum._replace(rivals=tuple(self._path / name for name in others))


def _is_another_file(path: Path, recording: Path) -> bool:
    try:
        return not path.samefile(recording)
    except (OSError, ValueError):
        return False


class Deliveries:
    """Finds the checksums of many recordings, and lists each folder once."""

    def __init__(self) -> None:
        self._folder, self._folders_over = cache(_Folder), cache(self._with_checksums_over)

    def checksums_of(self, recording: Path) -> tuple[Checksum, ...]:
        names = [Path(os.path.abspath(recording))]  # noqa: PTH100 (a link has the checksums at both of its ends)
        if os.path.islink(recording):  # noqa: PTH114
            names.append(real(recording))
        found = {
            (checksum.file, checksum.line, checksum.digest): checksum
            for name in names
            for folder, below in self._folders_over(name.parent)
            for checksum in folder.checksums_of(below / name.name)
        }
        # A pipe can be read only once, so it is not checked.
        return tuple(found.values()) if found and os.path.isfile(recording) else ()  # noqa: PTH113

    def _with_checksums_over(self, folder: Path) -> list[tuple[_Folder, Path]]:
        """Those at or above `folder` that have checksum files, each with the spelling of `folder` that is below it."""
        return [
            (above, path)
            for path in dict.fromkeys((folder, real(folder)))
            for above in map(self._folder, (path, *path.parents))
            if above.has_checksums
        ]


def compare(recording: Path, checksums: tuple[Checksum, ...]) -> None:
    """Raise unless the recording agrees with them all."""
    for each in checksums:
        if each.fault or not each.algorithm:
            fault = each.fault or f"{each.file}, line {each.line}: no checksum has {len(each.digest)} digits"
            raise RestoreError(f"its checksum cannot be checked: {fault}; mend that file, or move it away")
    digests = _digests(recording, checksums)
    for each in checksums:
        rivals = (_digests(rival, [each]) for rival in each.rivals if os.path.isfile(rival))  # noqa: PTH113
        if each.digest not in digests and not any(each.digest in theirs for theirs in rivals):
            raise ChecksumError(
                f"it does not match its {str(each.algorithm).upper()} checksum in {each.file}, line {each.line}, so it "
                "was damaged or changed; get a good copy, or if you changed it yourself, update or remove that line"
            )


def _digests(path: Path, checksums: Iterable[Checksum]) -> set[str]:
    """The file's digest by each of their algorithms, from one reading."""
    algorithms = {each.algorithm for each in checksums if each.algorithm}
    hashes = [hashlib.new(algorithm, usedforsecurity=False) for algorithm in algorithms]
    with path.open("rb") as file:
        while data := file.read(2**20):
            for each in hashes:
                each.update(data)
    return {each.hexdigest() for each in hashes}
