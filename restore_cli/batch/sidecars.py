"""Sidecars: the gap lists and masks that lie beside an input or an output, and are found by their names.

The part of the name before `.gaps.yaml` or `.mask.npy` is the sidecar's subject. With the subject `song.wav` it is for
that file, and with `song` for any file of that stem. Here a mask counts as a list.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path

from restore_cli.batch.list_files import MASK_ENDING, ListFile, Role, is_mask_name
from restore_cli.batch.originals import Originals, folded
from restore_cli.batch.tree import has_audio_suffix, is_hidden, readable_record, record_of_own
from restore_cli.records.list_keys import role_in
from restore_cli.records.record import record_path

_LIST_ENDING = ".gaps.yaml"
_SUFFIXES = (MASK_ENDING, _LIST_ENDING, ".gaps.yml")
_SHEET_ENDINGS = (".cue", ".tracks.txt", ".labels.txt", ".txt")
_COVER_NAMES = [f"{stem}.{suffix}" for stem in ("cover", "folder", "front") for suffix in ("jpg", "jpeg", "png")]
SIDECAR_NAME = re.compile(r"(.+)\.(?:gaps\.ya?ml|mask\.npy)", re.IGNORECASE | re.DOTALL)
_LIKE_A_LIST = re.compile(r"\.(ya?ml(\.txt)?|masks?\.np[yz])$", re.IGNORECASE)


def is_sidecar(path: Path) -> bool:
    return bool(SIDECAR_NAME.fullmatch(path.name))


def unmatched_message(sidecar: Path) -> str:
    what, ending = ("mask", MASK_ENDING) if is_mask_name(sidecar.name) else ("list", _LIST_ENDING)
    return f"this {what} matches no recording; name it after one, as in song.wav{ending}"


def named_in_full(audio: Path) -> Path:
    """`song.wav.gaps.yaml`, which fits no other file, as `song.gaps.yaml` may."""
    return audio.with_name(audio.name + _LIST_ENDING)


def is_named_in_full(sidecar: Path, audio: Path) -> bool:
    return is_sidecar(sidecar) and folded(subject_of(sidecar)) == folded(audio.name) and sidecar.parent == audio.parent


def subject_of(sidecar: Path) -> str:
    return sidecar.name.rsplit(".", 2)[0]


def _unclaimed(paths: list[Path], files: Iterable[Path]) -> list[Path]:
    """The `paths` that are no sidecar of any of the `files`. `a.mp3.wav` may have the subjects `a` and `a.mp3` too."""
    names = (folded(file.name) + "." for file in (files if paths else ()) if has_audio_suffix(file))
    subjects = {name[:end] for name in names for end, letter in enumerate(name) if letter == "."}
    return [path for path in paths if not is_sidecar(path) or folded(subject_of(path)) not in subjects]


class _Folder:
    """One listing of a folder, indexed by subject."""

    def __init__(self, path: Path) -> None:
        self._path, self._is_listed = path, True
        try:
            self._names = sorted(os.listdir(path))  # noqa: PTH208
        except OSError:
            self._names, self._is_listed = [], False
        self._lists = defaultdict(list)
        for match in filter(None, map(SIDECAR_NAME.fullmatch, self._names)):
            self._lists[folded(match[1])].append(path / match[0])

    def lists_for(self, *subjects: str) -> list[Path]:
        """In the order of the subjects, and in any letter case."""
        if self._is_listed:
            return [path for subject in dict.fromkeys(map(folded, subjects)) for path in self._lists.get(subject, ())]
        guesses = (self._path / (subject + suffix) for subject in dict.fromkeys(subjects) for suffix in _SUFFIXES)
        return list(filter(os.path.lexists, guesses))  # a folder may let files be opened but not listed

    def files_named(self, names: Iterable[str]) -> list[Path]:
        """Those that exist, in any letter case."""
        found = (
            path
            for name in names
            for path in (self.fitting(name) if self._is_listed else [self._path / name])
            if folded(path.name) == folded(name)
        )
        return list(filter(os.path.isfile, found))

    def fitting(self, subject: str) -> list[Path]:
        """The files that a subject names, in any letter case."""
        return self._by_subject.get(folded(subject), [])

    def strays(self) -> list[Path]:
        """Files that look like lists, but are named after no audio here."""
        paths = [self._path / name for name in self._names if _LIKE_A_LIST.search(name) and not is_hidden(name)]
        return _unclaimed(paths, (self._path / name for name in self._names))

    @cached_property
    def _by_subject(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        for path in (self._path / name for name in self._names):
            for subject in {path.name, path.stem}:
                files[folded(subject)].append(path)
        return files


class Sidecars:
    """Finds sidecars, and lists each folder once. `song.gaps.yaml` is given before `song.wav.gaps.yaml`."""

    def __init__(self) -> None:
        self._folder = cache(_Folder)

    def of_input(self, source: Path) -> list[ListFile]:
        """If the input is itself an output of ours, the lists that it was made with are not applied a second time."""
        found = list(self._beside_input(source))
        record = record_of_own(source) if found else None
        lists = record.lists.items() if record else ()
        applied = {known.path for key, known in lists if role_in(key) == Role.OUTPUT_SIDECAR}
        return [file for file in found if file.path.name not in applied]

    def of_output(self, output: Path, source: Path | None) -> list[ListFile]:
        """The lists in the output's folder that are named after it, or after an input whose name it has kept."""
        namesake = source if source and output.stem in (source.stem, source.name) else None
        subjects = [*((namesake.stem, namesake.name) if namesake else ()), output.stem, output.name]
        paths = self._folder(output.parent).lists_for(*subjects)
        inputs_own = Originals(file.path for file in (self._beside_input(source) if source and paths else ()))
        found = []
        for path in (path for path in paths if not inputs_own.find(path)):
            subject = subject_of(path)
            # Other outputs, and other inputs, that the list's name fits as well.
            neighbours = [each for each in self._audio_fitting(output, subject) if subject != output.name]
            siblings = self._audio_fitting(namesake, subject) if namesake and subject != output.name else []
            exact = [each for each in (*neighbours, *siblings) if subject in (each.name, each.stem)]
            if any(each.name == subject for each in neighbours) or (exact and subject not in subjects):
                continue  # it is another file's
            others = dict.fromkeys(map(_input_of, exact if subject in subjects else (*neighbours, *siblings)))
            rivals = tuple(each for each in others if each.exists() and not Originals([source]).find(each))
            found.append(ListFile(Role.OUTPUT_SIDECAR, path, rivals))
        return found

    def of_album(self, source: Path, has_named_sheet: bool) -> list[ListFile]:
        """The files beside an input that may give its tracks, the likeliest first, and its cover."""
        folder, subjects = self._folder(source.parent), dict.fromkeys((source.name, source.stem))
        names = () if has_named_sheet else (subject + ending for ending in _SHEET_ENDINGS for subject in subjects)
        sheets = [ListFile(Role.SHEET, path) for path in folder.files_named(names)]
        return sheets + [ListFile(Role.COVER, path) for path in folder.files_named(_COVER_NAMES)[:1]]

    def is_orphan(self, sidecar: Path, recordings: set[Path]) -> bool:
        """True if it is named after none of the `recordings`."""
        return recordings.isdisjoint(self._owners(sidecar))

    def strays(self, folders: Iterable[Path], excluded: Iterable[Path]) -> list[Path]:
        """Files that look like lists, but are named neither after audio in their folder nor after the `excluded`."""
        return _unclaimed([path for folder in folders for path in self._folder(folder).strays()], excluded)

    def _beside_input(self, source: Path) -> Iterator[ListFile]:
        folder = self._folder(source.parent)
        for path in folder.lists_for(source.stem, source.name):
            owners = self._owners(path)
            if source in owners:
                others = [each for each in owners if each != source]
            elif source not in folder.fitting(source.name) and os.path.lexists(source):
                # The input is not in the listing: it was typed in another letter case, or the folder cannot be listed.
                others = [each for each in owners if folded(each.name) != folded(source.name)]
            else:
                continue
            rivals = tuple(each for each in others if has_audio_suffix(each) and not record_of_own(each))
            yield ListFile(Role.SIDECAR, path, rivals)

    def _owners(self, sidecar: Path) -> list[Path]:
        """The files that the sidecar is named after. Letter case counts only if some audio matches it exactly."""
        subject = subject_of(sidecar)
        alike = self._folder(sidecar.parent).fitting(subject)
        exact = [each for each in alike if subject in (each.name, each.stem)]
        return exact if any(map(has_audio_suffix, exact)) else alike

    def _audio_fitting(self, beside: Path, subject: str) -> list[Path]:
        fitting = self._folder(beside.parent).fitting(subject)
        return [each for each in fitting if each != beside and has_audio_suffix(each)]


def _input_of(audio: Path) -> Path:
    """The input of an output of ours, or else the file itself. A list's positions always refer to the input."""
    record = readable_record(record_path(audio))
    return record.input.location(record_path(audio)) if record else audio
