"""What a job's lists say: its settings, what is not to be searched for, and the damage."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from restore_cli.audio.chunks import Chunked
from restore_cli.audio.recording import Recording
from restore_cli.audio.wave import regions
from restore_cli.basics.errors import RestoreError, UsageError
from restore_cli.basics.textfiles import check_size
from restore_cli.batch.inputs import open_input
from restore_cli.batch.job import CONTAINERS, Job
from restore_cli.batch.list_files import ALBUM_ROLES, FOUND_ROLES, TEXT_ROLES, ListFile, Role
from restore_cli.batch.originals import Originals
from restore_cli.batch.sidecars import named_in_full
from restore_cli.damage.doubts import check_doubts
from restore_cli.damage.entries import GapList, Shape
from restore_cli.damage.lists import read_gap_list
from restore_cli.damage.markers import regions_list
from restore_cli.damage.masks import has_length, read_mask
from restore_cli.damage.track_list import TrackList
from restore_cli.dsp.arrays import Flags
from restore_cli.pipeline.damage_map import DamageMap
from restore_cli.records.record import Fingerprint, fingerprint
from restore_cli.settings.options import FINISHING, overlaid
from restore_cli.stages import KINDS
from restore_cli.streaming.source import read_sound, shape_of


def with_lists_saved_since(job: Job) -> Job:
    """Adds the list that a review may have saved beside the output while a long run was on its way to this job."""
    path = job.output and named_in_full(job.output)
    if path and os.path.isfile(path) and not Originals(job.sources).find(path):  # noqa: PTH113 (it may be too long)
        return replace(job, lists=(*job.lists, ListFile(Role.OUTPUT_SIDECAR, path)))
    return job


def list_fingerprints(job: Job, roles: tuple[Role, ...] = (Role.MASK, *TEXT_ROLES)) -> dict[ListFile, Fingerprint]:
    """Embedded markers need none, being part of the input."""
    files = [file for file in job.lists if file.role in roles]
    for file in files:
        if not file.path.is_file():
            raise UsageError(
                f"{file.path} is not a file; check the name, or save the list first if it comes from a pipe"
            )
        if not file.is_mask:
            check_size(file.path)
    return {file: fingerprint(file.path, job.anchor) for file in files}


class Lists:
    """A job's lists, read. Gap lists are read at once, for their settings.

    Masks and embedded markers hold no settings, and are read by `damage`, when the audio is open.
    """

    def __init__(self, files: Iterable[ListFile], source: Path | None, output: Path | None = None) -> None:
        self._files: list[ListFile] = []
        self._texts: dict[ListFile, GapList] = {}
        self.empty: set[ListFile] = set()  # sidecars that say nothing about it; `damage` adds masks that mark nothing
        for file in dict.fromkeys(each for each in files if each.role not in ALBUM_ROLES):
            beside = output if file.role is Role.OUTPUT_SIDECAR else source
            if file.doubt and output:
                raise _not_inherited(file.doubt, output)
            if file.is_text:
                text = read_gap_list(file.path)
                if output and file.is_for_another_format(output) and (own := text.settings.keys() & set(FINISHING)):
                    raise _not_inherited(
                        f"{file.path} is about this recording, but sets {', '.join(sorted(own))} for another format",
                        output,
                    )
                is_anothers = source and beside and file.rivals and not _is_meant_for(source, file, text, beside)
                says_nothing = not (text.entries or text.settings or text.settles or text.tracks)
                if is_anothers or (file.role in FOUND_ROLES and says_nothing):
                    self.empty.add(file)
                if is_anothers:
                    continue
                self._texts[file] = text
            elif file.role in FOUND_ROLES and (_has_no_bytes(file.path) or (source and _is_rivals_mask(source, file))):
                self.empty.add(file)
                continue
            self._files.append(file)

    @property
    def settings(self) -> dict[str, Any]:
        return overlaid(*(text.settings for text in self._texts.values()))

    @property
    def settles(self) -> set[str]:
        """The stages that are not to search, since a list says that it has all their damage."""
        return {name for text in self._texts.values() for name in text.settles}

    @property
    def tracks(self) -> TrackList | None:
        """Those of the last list that has any."""
        return next((text.tracks for text in reversed(self._texts.values()) if text.tracks), None)

    def over(self, job: Job) -> Job:
        """The job with the lists' settings in place of its own. A later list wins."""
        own = self.settings
        names = " and ".join(text.name for text in self._texts.values() if text.settings)
        if job.output and own.get("format") not in (None, CONTAINERS[job.output.suffix.lower()]):
            raise UsageError(
                f"{names}: a list cannot set format {own['format']}, since that would rename {job.output}; "
                "delete it there, and give --format to the command"
            )
        try:
            settings = job.settings.with_values(own)
        except UsageError as error:
            raise UsageError(f"{names}: {error}") from None
        overridden = {name: value for name, value in job.settings.as_json().items() if name in own}
        return replace(job, settings=settings, overridden=overridden)

    def damage(
        self, recording: Recording, default_kind: str, is_kind_stated: bool, chosen: Sequence[int] = ()
    ) -> DamageMap:
        """All that the lists mark. It can be called only once, since it frees their entries.

        Unless the user stated --kind, it refuses an entry of no kind that would replace real sound in the `chosen`
        channels (by default, in any).
        """
        damage, shape, kind = DamageMap(), shape_of(recording), KINDS[default_kind]
        for file in self._files:
            if file.is_mask:
                damage.add_flags(self._flags(file, shape), kind)
                continue
            text = _embedded(recording, file.path) if file.role is Role.EMBEDDED else self._texts[file]
            damage.add_listed(text.spans(shape, kind))
            if not is_kind_stated:
                check_doubts(text, shape, partial(read_sound, recording), chosen or range(shape.channels))
            text.entries.clear()  # they take far more memory than their spans
        return damage

    def _flags(self, mask: ListFile, shape: Shape) -> Iterator[Flags]:
        marks_any = False
        for flags in read_mask(mask.path, shape):
            marks_any = marks_any or bool(flags.any())
            yield flags
        if mask.role in FOUND_ROLES and not marks_any:
            self.empty.add(mask)


def _not_inherited(reason: str, output: Path) -> UsageError:
    force = ", and give --force once" * os.path.lexists(output)
    return UsageError(
        f"{reason}; copy what applies to {named_in_full(output)}, or leave that empty if nothing does{force}"
    )


def _embedded(recording: Recording, path: Path) -> GapList:
    if not isinstance(recording.container, Chunked) or recording.container.file_type == "aiff":
        raise UsageError("--gaps embedded reads a WAV's regions, and this is no WAV; export its markers to a file")
    return regions_list(regions(recording.container), str(path))


def _is_meant_for(source: Path, sidecar: ListFile, text: GapList, beside: Path) -> bool:
    """Whether `side.gaps.yaml` is for this recording, where there are both `side.wav` and `side.mp3`.

    Its `audio` line decides. Without one, this raises unless its positions mean the same in them all.
    """
    if (shape := _shape_of_file(source)) is None:
        return True  # the job is about to fail, and say why
    others = {rival: _shape_of_file(rival) for rival in sidecar.rivals}
    if text.audio:
        return text.fits(shape) or not any(other and text.fits(other) for other in others.values())
    for rival, other in others.items():
        if not (other and _positions_agree(text, shape, other)):
            raise UsageError(
                f"{sidecar.path} may be meant for {rival.name}, which differs in rate or length; "
                f"name it after its recording in full, as in {named_in_full(beside).name}"
            )
    return True


def _is_rivals_mask(source: Path, mask: ListFile) -> bool:
    """The name `side.mask.npy` fits both `side.wav` and `side.mp3`. Its length says which it is for."""

    def fits(recording: Path) -> bool:
        shape = _shape_of_file(recording)
        return shape is not None and has_length(mask.path, shape.frames)

    return any(map(fits, mask.rivals)) and not fits(source)


def _has_no_bytes(path: Path) -> bool:
    return os.path.isfile(path) and not path.stat().st_size  # noqa: PTH113


def _shape_of_file(path: Path) -> Shape | None:
    try:
        with open_input(path) as given:
            return shape_of(given.recording)
    except (RestoreError, OSError):
        return None


def _positions_agree(text: GapList, one: Shape, other: Shape) -> bool:
    """Lossless copies of one transfer agree in length within 1 ms. A lossy coder's delay adds tens of ms."""
    lasts_as_long = abs(one.frames / one.rate - other.frames / other.rate) < 0.001
    return not (text.entries or text.tracks) or (
        lasts_as_long and (one.rate == other.rate or not text.counts_samples(one))
    )
