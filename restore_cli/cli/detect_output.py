"""What `restore detect` writes: a gap list, labels or a mask, as the output's name asks."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from restore_cli.basics.errors import UsageError
from restore_cli.batch.tree import has_audio_suffix
from restore_cli.damage.entries import Shape
from restore_cli.damage.markers import audacity_lines
from restore_cli.damage.masks import MASK_SUFFIXES, mask_bytes
from restore_cli.damage.spans import Spans, is_of, select
from restore_cli.damage.track_list import ListedTrack
from restore_cli.damage.yaml_list import yaml_lines
from restore_cli.stages import KINDS, KINDS_BY_CODE
from restore_cli.tracks.sheets import label_lines

# A mask names no kind, and whatever it marks is rebuilt. That suits these kinds, but would destroy music under hum.
_MASKED_KINDS = ("missing", "dropout", "click", "burst", "static", "clipped", "wrapped")
_OTHER_ARRAY_SUFFIXES = (".npz", ".mat", ".h5", ".hdf5", ".pkl", ".pickle", ".pt", ".pth", ".safetensors", ".mask")
_MASK_WORD = re.compile(r"(?:^|[\W_])masks?$", re.IGNORECASE)


def style_for(target: Path | None, asked: str | None) -> str:
    """`yaml`, `audacity` or `mask`. What --format `asked` for wins, unless the name cannot hold it."""
    suffix = target.suffix.lower() if target else ""
    is_called_mask = bool(target and _MASK_WORD.search(target.stem)) and suffix in MASK_SUFFIXES
    style = asked or ("mask" if suffix == ".npy" or is_called_mask else "audacity" if suffix == ".txt" else "yaml")
    if target is None:
        return style
    if style != "mask" and has_audio_suffix(target):
        raise UsageError(
            f"detect writes a list, and {target} is a name for audio; "
            "end it in .yaml or .txt, or in .mask.wav for a mask"
        )
    if suffix in _OTHER_ARRAY_SUFFIXES or (style == "mask" and suffix not in MASK_SUFFIXES):
        raise UsageError(f"detect cannot write a mask as {target}; end it in one of {', '.join(MASK_SUFFIXES)}")
    if style != "mask" and suffix == ".npy":
        raise UsageError(f"--format {style} and -o {target} disagree; leave --format out, or choose another name")
    return style


@dataclass
class DetectOutput:
    style: str
    target: Path | None  # None: standard output, which gets a mask as text
    left_out: set[str] = field(default_factory=set)  # once it is written: the kinds that a mask could not hold

    def encode(
        self, tables: Iterable[Spans], shape: Shape, settles: Iterable[str], tracks: Sequence[ListedTrack]
    ) -> Iterator[bytes]:
        if self.style == "mask":
            return mask_bytes(map(self._maskable, tables), shape, self.target.suffix.lower() if self.target else ".txt")
        if self.style == "audacity":
            lines = label_lines(tracks, shape.rate) if tracks else audacity_lines(tables, shape, settles)
        else:
            lines = yaml_lines(tables, shape, settles, tracks)
        return (line.encode() for line in lines)

    def _maskable(self, spans: Spans) -> Spans:
        fits = is_of(spans, *(KINDS[word] for word in _MASKED_KINDS))
        self.left_out |= {KINDS_BY_CODE[code].word for code in set(spans["kind"][~fits].tolist())}
        return select(spans, fits)
