"""A job with --split: where its tracks come from, and the name, tags and cover of each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from restore_cli.audio.conversion import Described, only_tags
from restore_cli.audio.recording import Recording
from restore_cli.audio.tagging import with_tags
from restore_cli.audio.tags import single_valued
from restore_cli.basics.errors import UsageError
from restore_cli.basics.textfiles import check_size
from restore_cli.batch.list_files import ALBUM_ROLES, ListFile, Role
from restore_cli.damage.track_list import TrackList
from restore_cli.records.record import Track
from restore_cli.tracks.sheets import read_labels_beside, read_sheet

MOST_COVER_BYTES = 15 * 2**20  # FLAC holds no more, and each track gets a copy


@dataclass
class Album:
    tracks: TrackList | None = None  # None: the pauses decide
    tags: dict[str, str] = field(default_factory=dict)  # from the sheet
    cover: bytes | None = None
    notes: list[str] = field(default_factory=list)


def read_album(files: Sequence[ListFile], source: Path | None, in_list: TrackList | None) -> Album:
    """A list's tracks win over a sheet's. The sheet still gives the album's own tags."""
    album, sheet = Album(in_list), None
    for file in (each for each in files if each.role in ALBUM_ROLES):
        if file.role is Role.COVER:
            check_size(file.path, MOST_COVER_BYTES)
            album.cover = file.path.read_bytes()
        elif sheet is None:
            is_meant = file.role is Role.TRACKS or file.path.name.lower().endswith((".cue", ".tracks.txt"))
            sheet = read_sheet(file.path, source) if is_meant else read_labels_beside(file.path)
    if sheet:
        album.tracks, album.tags = in_list or sheet, sheet.tags
        if in_list:
            album.notes.append(f"the tracks in {Path(in_list.name).name} win over those in {Path(sheet.name).name}")
    return album


def check_splittable(output: Path | None) -> None:
    if output is None:
        raise UsageError("--split writes a file for each track, which a pipe cannot take; give -o a folder")


def tagged_tracks(
    recording: Recording, album: Album, tracks: Sequence[Track], stated: Mapping[str, str]
) -> list[Recording]:
    """The recording under each track's tags. The track's own win over those `stated`, and those over the sheet's."""
    audio = Described(recording.format, recording.frames, recording.extras.speakers)
    own = single_valued(only_tags(recording, audio).fields)
    shared = {"album": own.get("album") or own.get("title", "")} | album.tags | dict(stated)
    is_counted = [track.number for track in tracks if track.number] == list(range(1, tracks[-1].number + 1))
    shared.setdefault("tracktotal", str(tracks[-1].number) if is_counted else "")
    if any(track.artist for track in tracks) and (artist := shared.get("artist", own.get("artist"))):
        shared.setdefault("albumartist", own.get("albumartist", artist))  # or players would part the album by artist
    side = with_tags(recording, shared, album.cover)
    return [
        with_tags(
            side,
            {"title": each.title, "tracknumber": str(each.number)} | ({"artist": each.artist} if each.artist else {}),
        )
        for each in tracks
    ]
