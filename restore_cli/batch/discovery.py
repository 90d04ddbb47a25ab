"""From the names on the command line to recordings. Whatever is not taken is counted, with the reason."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from restore_cli.batch.originals import Originals, identity, real
from restore_cli.batch.sidecars import Sidecars, is_sidecar, unmatched_message
from restore_cli.batch.tree import (
    Found,
    Skip,
    is_audio,
    is_hidden,
    is_record_name,
    readable_record,
    record_of_own,
    record_of_track,
    walk,
)
from restore_cli.records.record import OUTPUT, PIPE, ChosenBy, path_beside, record_path


@dataclass(frozen=True)
class Request:
    """The inputs and the output as the command line names them."""

    inputs: tuple[str, ...]
    listed: tuple[str, ...] | None  # from --files-from
    output: str | None
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    @property
    def folders(self) -> list[Path]:
        return [Path(name) for name in self.inputs if name != PIPE and _is_folder(name)]

    @property
    def is_single(self) -> bool:
        return self.listed is None and len(self.inputs) == 1 and not self.folders

    @property
    def output_folder(self) -> Path | None:
        if self.output in (None, PIPE):
            return None
        named_as_folder = self.output.endswith(("/", os.sep)) or _is_folder(self.output)
        return Path(self.output) if named_as_folder or not self.is_single else None

    def excludes(self, below: Path, is_folder: bool = False) -> bool:
        """Whether --include or --exclude leaves out this path, which is relative to its input folder."""

        def matches(patterns: tuple[str, ...]) -> bool:
            names = (below.as_posix(), *below.parts, *(parent.as_posix() for parent in below.parents[:-1]))
            return any(fnmatch(name.lower(), pattern.lower().rstrip("/")) for pattern in patterns for name in names)

        is_left_out = bool(self.include) and not is_folder and not matches(self.include)
        return is_left_out or (bool(self.exclude) and matches(self.exclude))


class ChosenInput(NamedTuple):
    """A recording that the run takes."""

    path: Path
    below: Path  # its path below the output folder, before the extension is changed
    by: ChosenBy


@dataclass
class Discovery:
    """All that was met on the way to the recordings."""

    chosen: list[ChosenInput] = field(default_factory=list)
    skipped: dict[Path, Skip] = field(default_factory=dict)
    faults: dict[Path, str] = field(default_factory=dict)  # unreadable folders, and lists that match no recording
    reached: list[Path] = field(default_factory=list)  # all that was named or linked to; --force spares what is there
    sidecars: Sidecars = field(default_factory=Sidecars)


def discover(request: Request) -> Discovery:
    found, outputs = Discovery(), request.output_folder
    for folder in request.folders:
        _add_folder(found, request, folder, outputs)
    named = list(_named(request))
    found.reached += [*request.folders, *(each.path for each in named)]
    named_inputs, outputs_identity = Originals(each.path for each in named), outputs and identity(outputs)

    def is_output_of_this_run(path: Path) -> bool:
        """A shell's `*.wav` and `find` name the last run's outputs along with their inputs."""
        of_track = record_of_track(path)
        record = readable_record(of_track) if of_track else record_of_own(path)
        return record is not None and (
            named_inputs.find(record.input.location(of_track or record_path(path))) is not None
            or bool(outputs_identity and outputs_identity in map(identity, real(path).parents))
        )

    for each in named:
        if request.excludes(each.below):
            found.skipped[each.path] = Skip.EXCLUDED
        elif each.by == "list" and (skip := _reason_to_skip_listed(each)):
            found.skipped[each.path] = skip
        elif is_output_of_this_run(each.path):
            found.skipped[each.path] = Skip.OWN_OUTPUT
        else:
            found.chosen.append(each)
    return found


def _is_folder(name: str | Path) -> bool:
    return os.path.isdir(name)  # noqa: PTH112 (Path.is_dir raises for a name that is too long or forbidden)


def _named(request: Request) -> Iterator[ChosenInput]:
    for name in request.inputs:
        if not _is_folder(name):
            yield ChosenInput(Path(name), Path(Path(name).name), "name")
    here = Path.cwd()
    for path in map(Path, request.listed or ()):
        whole = Path(os.path.abspath(path))  # noqa: PTH100 (resolve() would follow links out of the tree)
        if not _is_folder(path):  # `find` prints folders as well as their files
            yield ChosenInput(path, whole.relative_to(here if whole.is_relative_to(here) else whole.anchor), "list")


def _reason_to_skip_listed(listed: ChosenInput) -> Skip | None:
    """Names in --files-from mostly come from `find`, so hidden files and other non-audio are skipped as in a folder."""
    if not os.path.lexists(listed.path):
        return None
    if any(map(is_hidden, listed.path.parts if listed.below == listed.path else listed.path.parts[-1:])):
        return Skip.HIDDEN
    return None if is_audio(listed.path) else Skip.NOT_AUDIO


def _written_with_outputs(files: set[Path]) -> set[Path]:
    """Parts and removed audio have no record of their own, but a record among the `files` lists them."""
    written = set()
    for path in filter(is_record_name, files):
        for role, known in record.written.items() if (record := readable_record(path)) else ():
            place = path_beside(path, role) or Path(os.path.normpath(path.parent / known.path))
            with suppress(OSError):
                if role != OUTPUT and place in files and is_audio(place) and known.is_still(place):
                    written.add(place)
    return written


def _add_folder(found: Discovery, request: Request, folder: Path, outputs: Path | None) -> None:
    entries = list(walk(folder, outputs))
    found.reached += [each.path for each in entries if each.is_link]
    files = {each.path for each in entries if not (each.is_folder or each.skip)}
    recordings, written = set(filter(is_audio, files)), _written_with_outputs(files)
    prefix = Path(real(folder).name if len(request.inputs) > 1 else "")

    def reason_to_skip(entry: Found, below: Path) -> Skip | None:
        if entry.skip:
            return entry.skip
        if not (entry.error or entry.path in recordings):
            return Skip.NOT_AUDIO
        if request.excludes(below, entry.is_folder):
            return Skip.EXCLUDED
        is_own = entry.path in written or (record_path(entry.path) in files and record_of_own(entry.path))
        return Skip.OWN_OUTPUT if is_own else None

    for entry in entries:
        path, below = entry.path, entry.path.relative_to(folder)
        if path in files and is_sidecar(path):
            if found.sidecars.is_orphan(path, recordings) and not request.excludes(below):
                found.faults[path] = unmatched_message(path)
        elif entry.is_folder and not (entry.skip or entry.error):
            continue
        elif skip := reason_to_skip(entry, below):
            found.skipped[path] = skip
        elif entry.error:
            found.faults[path] = entry.error
        else:
            found.chosen.append(ChosenInput(path, prefix / below, "folder"))
