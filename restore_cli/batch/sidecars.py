"""Gap lists that lie beside their audio: `song.wav.gaps.yaml` for that file, `song.gaps.yaml` for any `song`."""

import os
import re
from collections import defaultdict
from pathlib import Path

from restore_cli.batch.list_files import ListFile, Role
from restore_cli.batch.originals import folded
from restore_cli.batch.tree import has_audio_suffix, record_of_own

_SUFFIXES = (".gaps.yaml", ".gaps.yml")
_SIDECAR = re.compile(r"(.+)\.gaps\.ya?ml", re.IGNORECASE | re.DOTALL)


def is_sidecar(path: Path) -> bool:
    return bool(_SIDECAR.fullmatch(path.name))


class Sidecars:
    """Lists each folder once."""

    def __init__(self) -> None:
        self._owners: dict[Path, dict[str, list[str]]] = {}
        self._lists: dict[Path, dict[str, list[str]]] = {}

    def of(self, source: Path) -> list[ListFile]:
        folder = source.parent
        self._index(folder)
        if folder in self._lists:
            names = self._lists[folder].get(folded(source.name), [])
        else:  # the folder may be entered, but not listed
            guesses = dict.fromkeys(name + suffix for name in (source.stem, source.name) for suffix in _SUFFIXES)
            return [ListFile(Role.SIDECAR, folder / name) for name in guesses if os.path.lexists(folder / name)]
        found = []
        for name in dict.fromkeys(names):
            owners = self._owners[folder][name]
            own_name = source.name if source.name in owners else self._as_listed(source, owners)
            if own_name:
                others = [folder / owner for owner in owners if owner != own_name]
                rivals = tuple(each for each in others if has_audio_suffix(each) and not record_of_own(each))
                found.append(ListFile(Role.SIDECAR, folder / name, rivals))
        return found

    def is_orphan(self, sidecar: Path, recordings: set[Path]) -> bool:
        self._index(sidecar.parent)
        owners = self._owners.get(sidecar.parent, {}).get(sidecar.name, [])
        return not any(sidecar.parent / owner in recordings for owner in owners)

    def _as_listed(self, source: Path, owners: list[str]) -> str | None:
        """The name may have been typed in another case, on a disk that ignores it."""
        if os.path.lexists(source) and source.name not in os.listdir(source.parent):  # noqa: PTH208
            return next((owner for owner in owners if folded(owner) == folded(source.name)), None)
        return None

    def _index(self, folder: Path) -> None:
        if folder in self._lists:
            return
        try:
            names = sorted(os.listdir(folder))  # noqa: PTH208
        except OSError:
            return
        owners, lists = self._owners.setdefault(folder, {}), self._lists.setdefault(folder, {})
        subjects = {name: match[1] for name in names if (match := _SIDECAR.fullmatch(name))}
        by_subject = defaultdict(list)
        for name in names if subjects else ():
            for subject in {name, Path(name).stem}:
                by_subject[folded(subject)].append((subject, name))
        for sidecar, subject in subjects.items():
            alike = by_subject[folded(subject)]
            exact = [name for spelling, name in alike if spelling == subject]
            is_settled = any(has_audio_suffix(Path(name)) for name in exact)
            owners[sidecar] = exact if is_settled else [name for _, name in alike]
            for owner in owners[sidecar]:
                lists.setdefault(folded(owner), []).append(sidecar)
