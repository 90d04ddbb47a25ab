"""Writing MP3 and Ogg Vorbis. libsndfile does the coding, and the tags are put in afterwards."""

import base64
import shutil
import tempfile
from collections.abc import Iterable
from typing import IO, NamedTuple

import numpy as np
import soundfile

from restore_cli.audio import id3, ogg
from restore_cli.audio.samples import SampleFormat
from restore_cli.audio.speakers import VORBIS_ORDERS
from restore_cli.audio.spool import Decoder, Excerpt
from restore_cli.audio.tags import COMMENT_NAME, Tags, is_stale_in_new_encoding
from restore_cli.basics.errors import RestoreError


class Coding(NamedTuple):
    name: str
    options: dict[str, object]  # libsndfile's
    most_channels: int
    rates: range | tuple[int, ...]


# LAME's V2 and Vorbis's quality 6 both come to about 190 kbit/s in stereo.
CODINGS = {
    "mp3": Coding(
        "MP3",
        {"format": "MP3", "subtype": "MPEG_LAYER_III", "bitrate_mode": "VARIABLE", "compression_level": 0.2},
        2,
        (8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000),
    ),
    "ogg": Coding("Ogg", {"format": "OGG", "subtype": "VORBIS", "compression_level": 0.4}, 8, range(8000, 192_001)),
}
_PIECE_FRAMES = 2**14  # libvorbis copies each write to the stack, which a large one would overflow


def nearest_rate(file_type: str, rate: int) -> int:
    """`rate` if the format allows it. Otherwise MP3's next higher rate, or else 44.1 or 48 kHz."""
    if file_type not in CODINGS or rate in CODINGS[file_type].rates:
        return rate
    return next((each for each in CODINGS["mp3"].rates if each > rate), 48_000 if rate % 44_100 else 44_100)


def check(file_type: str, wanted: SampleFormat) -> None:
    name, _, most_channels, rates = CODINGS[file_type]
    if wanted.channels > most_channels:
        raise RestoreError(f"{name} cannot hold its {wanted.channels} channels, only {most_channels}; write .wav")
    if wanted.rate not in rates:
        remedy = f"give --rate {nearest_rate(file_type, wanted.rate)}"
        raise RestoreError(f"{name} cannot be written at {wanted.rate} Hz; {remedy}, or leave --rate out")


def fitted(file_type: str, tags: Tags) -> tuple[Tags, list[str]]:
    """The tags that stay true and that the container can hold, and the names of those that it cannot."""
    fields = [each for each in tags.fields if not is_stale_in_new_encoding(each)]
    unfit = {name for name, _ in fields if file_type == "ogg" and not COMMENT_NAME.fullmatch(name)}
    kept = Tags([each for each in fields if each[0] not in unfit], tags.pictures, id3=tags.id3)
    copied = id3.copied_names(tags.id3) if file_type == "mp3" else set()
    return kept, [*(each for each in tags.others if each not in copied), *(f"tag {name}" for name in sorted(unfit))]


def encode(spool: IO[bytes], file_type: str, wanted: SampleFormat, blocks: Iterable[bytes]) -> float:
    """Encode `blocks` into an empty file. Returns the peak after decoding, which may be higher than the input's."""
    name, options, _, _ = CODINGS[file_type]
    order = np.argsort(VORBIS_ORDERS[wanted.channels][1]) if wanted.channels > 2 else slice(None)
    try:
        with soundfile.SoundFile(spool.fileno(), "w", wanted.rate, wanted.channels, closefd=False, **options) as coder:
            for raw in blocks:
                samples = wanted.decode(raw)[:, order]
                for start in range(0, len(samples), _PIECE_FRAMES):
                    coder.write(samples[start : start + _PIECE_FRAMES])
        with Decoder(Excerpt(spool, 0, spool.seek(0, 2))) as decoder:
            peak = 0.0
            while len(decoded := decoder.read(_PIECE_FRAMES, "float32")):
                peak = max(peak, float(np.abs(decoded).max()))
    except (soundfile.LibsndfileError, AssertionError) as error:  # soundfile asserts that all was written
        raise RestoreError(f"{name} encoding failed ({error}); check that {tempfile.gettempdir()} has room") from None
    return peak


def write_tagged(out: IO[bytes], spool: IO[bytes], file_type: str, tags: Tags) -> None:
    if file_type == "ogg":
        comments = [f"{name.upper()}={value}".encode() for name, value in tags.fields]
        comments += [b"METADATA_BLOCK_PICTURE=" + base64.b64encode(each) for each in tags.pictures]
        ogg.copy_with_comments(out, spool, comments)
        return
    out.write(id3.new_tag(tags))
    spool.seek(0)
    shutil.copyfileobj(spool, out)
