"""What a job's lists say: its settings, what is not to be searched for, and the damage."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from restore_cli.audio.chunks import Chunked
from restore_cli.audio.recording import Recording
from restore_cli.audio.wave import regions
from restore_cli.basics.errors import RestoreError, UsageError
from restore_cli.batch.inputs import open_input
from restore_cli.batch.list_files import ListFile, Role
from restore_cli.damage.doubts import check_doubts
from restore_cli.damage.entries import GapList, Shape
from restore_cli.damage.lists import read_gap_list
from restore_cli.damage.markers import regions_list
from restore_cli.damage.masks import read_mask
from restore_cli.pipeline.damage_map import DamageMap
from restore_cli.pipeline.source import read_sound, shape_of
from restore_cli.settings.options import Settings
from restore_cli.stages import KINDS


class Lists:
    """Text is read at once. Masks and embedded markers need the audio, and hold no settings."""

    def __init__(self, files: Iterable[ListFile], source: Path | None) -> None:
        self._files: list[ListFile] = []
        self._texts: dict[ListFile, GapList] = {}
        for file in dict.fromkeys(files):
            if file.role in (Role.GAPS, Role.SIDECAR):
                text = read_gap_list(file.path)
                if source and file.rivals and not _is_meant_for(source, file, text):
                    continue
                self._texts[file] = text
            self._files.append(file)

    @property
    def settings(self) -> dict[str, Any]:
        return {name: value for text in self._texts.values() for name, value in text.settings.items()}

    @property
    def settles(self) -> set[str]:
        return {name for text in self._texts.values() for name in text.settles}

    def over(self, settings: Settings) -> Settings:
        return replace(settings, **self.settings) if self.settings else settings

    def damage(self, recording: Recording, default_kind: str, is_kind_stated: bool) -> DamageMap:
        damage, shape, kind = DamageMap(), shape_of(recording), KINDS[default_kind]
        for file in self._files:
            if file.role is Role.MASK:
                damage.add_flags(read_mask(file.path, shape), kind)
                continue
            text = _embedded(recording, file.path) if file.role is Role.EMBEDDED else self._texts[file]
            damage.add_listed(text.spans(shape, kind))
            if not is_kind_stated:
                check_doubts(text, shape, lambda start, stop: read_sound(recording, start, stop))
            text.entries.clear()  # they take far more memory than their spans
        return damage


def _embedded(recording: Recording, path: Path) -> GapList:
    if not isinstance(recording.container, Chunked) or recording.container.file_type == "aiff":
        raise UsageError("--gaps embedded reads a WAV's regions, and this is no WAV; export its markers to a file")
    return regions_list(regions(recording.container), str(path))


def _is_meant_for(source: Path, sidecar: ListFile, text: GapList) -> bool:
    """The name `side.gaps.yaml` fits both `side.wav` and `side.mp3`, but its positions may not."""
    if (shape := _shape_of_file(source)) is None:
        return True  # the job is about to fail, and say why
    others = {rival: _shape_of_file(rival) for rival in sidecar.rivals}
    if text.audio:
        return text.fits(shape) or not any(other and text.fits(other) for other in others.values())
    for rival, other in others.items():
        if not (other and _places_alike(text, shape, other)):
            raise UsageError(
                f"{sidecar.path} may be meant for {rival.name}, which differs in rate or length; "
                f"name it after its recording in full, as in {source.name}.gaps.yaml"
            )
    return True


def _shape_of_file(path: Path) -> Shape | None:
    try:
        with open_input(path) as given:
            return shape_of(given.recording)
    except (RestoreError, OSError):
        return None


def _places_alike(text: GapList, one: Shape, other: Shape) -> bool:
    """Copies of one transfer last equally long to the millisecond. A coder's delay adds tens of them."""
    lasts_as_long = abs(one.frames / one.rate - other.frames / other.rate) < 0.001
    return not text.entries or (lasts_as_long and (one.rate == other.rate or not text.counts_samples(one)))
