"""What a folder holds: its files, which of them are audio, and which of those this tool wrote."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from restore_cli.audio import ffmpeg_formats
from restore_cli.basics.errors import RestoreError
from restore_cli.basics.platforms import IS_WINDOWS
from restore_cli.batch.job import CONTAINERS
from restore_cli.batch.originals import identity, real
from restore_cli.records.record import OUTPUT, Record, part_role, path_beside, read_record, record_path

# Some of these cannot be read. They fail by name, since passing them over would hide them.
_OTHER_AUDIO = (
    ".aa3 .aac .ac3 .adts .alac .amb .amr .ape .au .caf .dff .ds2 .dsf .dss .dts .eac3 .gsm .m4b .m4p .mka .mp1 "
    ".mp2 .mp3 .mpa .mpc .ofr .oga .ogg .oma .paf .ra .sd2 .shn .snd .sph .spx .tak .tta .voc .weba .wma .wv "
    ".3ga .aax .awb .ec3 .f4a .m4r .mlp .thd"
)
_VIDEO = (
    ".3g2 .3gp .3gpp .asf .avi .divx .dv .f4v .flv .m2t .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mxf .ogm .ogv .qt .rm "
    ".rmvb .vob .webm .wmv"
)
# Videos of camcorders, broadcasts and Video CDs. Source code and other data have these extensions too.
_SOMETIMES_VIDEO = (".dat", ".mod", ".mts", ".tod", ".ts")
AUDIO_SUFFIXES = {*CONTAINERS, *_OTHER_AUDIO.split()}
_EXTENSION = re.compile(r"\.[a-z][a-z0-9_~-]*", re.IGNORECASE)
_AUDIO_MAGIC = re.compile(
    rb"(RIFF|RIFX|RF64|BW64)....WAVE|FORM....AIF[FC]|riff\x2e\x91|fLaC|OggS|ID3[\2-\4]", re.DOTALL
)
# `.trash` and `._a.wav` are hidden. `...And Justice for All` and `.38 Special` are titles.
_HIDDEN = re.compile(r"\.[^\W\d]")
_JUNCTION_TAG = 0xA0000003  # IO_REPARSE_TAG_MOUNT_POINT
# Bins, thumbnails and snapshots of Synology, QNAP, Windows, macOS and Linux.
_SYSTEM_FOLDERS = {
    *("#recycle", "#snapshot", "@eadir", "@recycle", "@recently-snapshot", "$recycle.bin"),
    *("system volume information", "__macosx", "network trash folder", "lost+found"),
}


class Skip(StrEnum):
    """Why something was passed over, in the summary's words."""

    NOT_AUDIO = "not audio"
    HIDDEN = "hidden or the system's"
    EXCLUDED = "excluded"
    OWN_OUTPUT = "written by restore"
    SEEN = "reached by another name"


class Found(NamedTuple):
    """A file, a linked folder, or a folder that is not entered."""

    path: Path
    is_folder: bool = False
    is_link: bool = False
    skip: Skip | None = None
    error: str | None = None


def is_hidden(name: str) -> bool:
    return bool(_HIDDEN.match(name)) or name.lower() in _SYSTEM_FOLDERS


def has_audio_suffix(path: Path) -> bool:
    """False for a video, so that `talk.mp4` competes with `talk.wav` for neither its list nor its output's name."""
    return path.suffix.lower() in AUDIO_SUFFIXES


def is_audio(path: Path) -> bool:
    """Audio or video, by its extension. A name that does not tell, like `Take 1.2`, is judged by the first bytes."""
    if _EXTENSION.fullmatch(path.suffix) and path.suffix.lower() not in _SOMETIMES_VIDEO:
        return has_audio_suffix(path) or path.suffix.lower() in _VIDEO.split()
    try:
        if path.exists() and not path.is_file():
            return False
        with path.open("rb") as file:
            head = file.read(ffmpeg_formats.HEAD_BYTES)
        return bool(
            _AUDIO_MAGIC.match(head) or ffmpeg_formats.recognised(head) or ffmpeg_formats.recognised_capture(head)
        )
    except OSError:  # it may be a link to a whole disk that is not mounted, so let it fail by name
        return True


def walk(root: Path, outputs: Path | None = None) -> Iterator[Found]:
    """All that is below `root` but the folder `outputs`. Links to folders are followed last, and no folder twice."""
    seen, outputs_identity = set[Path](), outputs and identity(outputs)
    waiting = deque([root])
    while waiting:
        folder = waiting.popleft()
        if (place := real(folder)) in seen:
            yield Found(folder, is_folder=True, skip=Skip.SEEN)
            continue
        seen.add(place)
        if outputs_identity and identity(folder) == outputs_identity:
            yield Found(folder, is_folder=True, skip=Skip.OWN_OUTPUT)
            continue
        try:
            with os.scandir(folder) as listing:
                entries = [_judged(entry, folder) for entry in sorted(listing, key=lambda entry: entry.name)]
        except OSError as error:
            yield Found(folder, is_folder=True, error=f"the folder cannot be read: {error.strerror}")
            continue
        entered = [each for each in entries if each.is_folder and not each.skip]
        waiting.extend(each.path for each in entered if each.is_link)
        waiting.extendleft(each.path for each in reversed(entered) if not each.is_link)
        yield from (each for each in entries if each.is_link or each.skip or not each.is_folder)


def _judged(entry: os.DirEntry[str], folder: Path) -> Found:
    is_link = is_folder = is_special = False
    with suppress(OSError):  # a broken or looping link counts as a file, and fails when it is opened
        is_link = entry.is_symlink() or (IS_WINDOWS and _is_junction(entry))
        is_folder = entry.is_dir()
        is_special = not (is_folder or entry.is_file()) and bool(entry.stat())
    skip = Skip.HIDDEN if is_hidden(entry.name) else Skip.NOT_AUDIO if is_special else None
    return Found(folder / entry.name, is_folder, is_link, skip)


def _is_junction(entry: os.DirEntry[str]) -> bool:
    """Windows' usual kind of link to a folder."""
    return getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0) == _JUNCTION_TAG


def is_record_name(path: Path) -> bool:
    return path.suffix == ".json" and Path(path.stem).suffix.lower() in CONTAINERS


def find_records(path: Path) -> list[Path]:
    """The records in a folder, or where the record of one output is or should be."""
    if not path.is_dir():
        return [path if path.suffix == ".json" else record_of_track(path) or record_path(path)]
    entries = list(walk(path))
    if unreadable := next((each for each in entries if each.error), None):
        raise RestoreError(f"{unreadable.path}: {unreadable.error}")
    records = [each.path for each in entries if is_record_name(each.path) and not each.path.name.startswith("._")]
    return records + records_of_folder(path)


def records_of_folder(folder: Path) -> list[Path]:
    """If it is a folder of tracks, their records, which lie beside it. There is one for each format."""
    folder = folder if folder.name not in ("", "..") else real(folder)
    suffixes = (suffix for lower in CONTAINERS for suffix in (lower, lower.upper()))
    paths = (folder.parent / f"{folder.name}{suffix}.json" for suffix in suffixes)
    found = {identity(path): path for path in paths if (record := readable_record(path)) and record.parts}
    return list(found.values())


def record_of_track(path: Path) -> Path | None:
    """The record that lists this file as one of its tracks."""
    folder = path.parent if path.parent.name not in ("", "..") else real(path.parent)
    place = folder.parent / f"{folder.name}{path.suffix}.json"
    record = readable_record(place)
    return place if record and part_role(path.name) in record.written else None


def readable_record(path: Path) -> Record | None:
    with suppress(RestoreError):
        return read_record(path)
    return None


def record_of_own(output: Path) -> Record | None:
    """The record that shows `output` to be this tool's, unaltered. Its name alone shows nothing."""
    record = readable_record(record_path(output))
    with suppress(OSError):
        for each in (record, record and record.replaces):
            if each and each.output and each.output.is_still(output):
                return each
    return None


def has_restored_audio(record: Record, path: Path) -> bool:
    """Whether any of the audio of the record at `path` is still beside it."""
    return any(os.path.lexists(path_beside(path, role) or "") for role in (OUTPUT, *record.restored_audio))


def by_products(paths: Iterable[Path]) -> set[Path]:
    """What --removed wrote has no record of its own, but its output's record among `paths` names it."""
    removed = set()
    for path in filter(is_record_name, paths):
        if (record := readable_record(path)) and record.removed:
            place = Path(os.path.normpath(path.parent / record.removed.path))
            with suppress(OSError):
                if record.removed.is_still(place):
                    removed.add(place)
    return removed


def files_named_by(records: Iterable[Path]) -> list[Path]:
    """The records, and every file that they describe."""
    files = []
    for path in records:
        record = readable_record(path)
        files += [path, *(known.location(path) for known in (record.fingerprints() if record else ()))]
    return files
