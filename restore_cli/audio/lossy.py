"""Writing MP3, Ogg Vorbis, Opus and M4A. libsndfile or FFmpeg does the coding, and the tags are put in afterwards."""

import base64
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, NamedTuple

import numpy as np
import soundfile

from restore_cli.audio import aac, bitrates, id3, mp4, ogg
from restore_cli.audio.samples import SampleFormat
from restore_cli.audio.speakers import VORBIS_ORDERS
from restore_cli.audio.spool import Decoder, Excerpt
from restore_cli.audio.tags import Tags, is_stale_in_new_encoding, picture_parts
from restore_cli.basics.errors import RestoreError
from restore_cli.basics.tag_values import COMMENT_NAME
from restore_cli.dsp.arrays import Singles


class Coding(NamedTuple):
    name: str
    most_channels: int
    rates: range | tuple[int, ...]


_USUAL_RATES = (8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000)
CODINGS = {
    "mp3": Coding("MP3", 2, _USUAL_RATES),
    "ogg": Coding("Ogg", 8, range(8000, 192_001)),
    "opus": Coding("Opus", 8, (48_000,)),  # players decode it at this rate, whatever it was made from
    "m4a": Coding("M4A", max(aac.LAYOUTS), _USUAL_RATES),  # AAC has higher rates, but not every phone plays them
}
_PIECE_FRAMES = 2**14  # libvorbis copies each write to the stack, which a large one would overflow
_OPUS_PACKET_FRAMES, _OPUS_DELAY_FRAMES = 960, 312


class Encoding(NamedTuple):
    """One lossy file that is to be written."""

    file_type: str
    format: SampleFormat  # of the samples that the encoder is given
    frames: int
    kbps: int | None = None  # None: the format's default

    @property
    def padding(self) -> int:
        """Frames of silence that fill Opus's last packet. libsndfile would shorten it, which garbles the last 6 ms."""
        return -(self.frames + _OPUS_DELAY_FRAMES) % _OPUS_PACKET_FRAMES if self.file_type == "opus" else 0


def nearest_rate(file_type: str, rate: int) -> int:
    """`rate` if the format allows it. Otherwise its next higher usual rate, or else 44.1 or 48 kHz."""
    if file_type not in CODINGS or rate in CODINGS[file_type].rates:
        return rate
    usual = [each for each in _USUAL_RATES if each in CODINGS[file_type].rates]
    return next((each for each in usual if each > rate), 44_100 if 44_100 in usual and not rate % 44_100 else 48_000)


def check(file_type: str, wanted: SampleFormat) -> None:
    name, most_channels, rates = CODINGS[file_type]
    if wanted.channels > most_channels:
        raise RestoreError(f"{name} cannot hold its {wanted.channels} channels, only {most_channels}; write .wav")
    if wanted.rate not in rates:
        remedy = f"give --rate {nearest_rate(file_type, wanted.rate)}"
        raise RestoreError(f"{name} cannot be written at {wanted.rate} Hz; {remedy}, or leave --rate out")
    if file_type == "m4a":
        aac.check_installed()


def bitrate_notes(file_type: str, wanted: SampleFormat, kbps: int | None) -> list[str]:
    """For the user, if the output will not have the bit rate that was asked for."""
    if kbps and file_type not in CODINGS:
        return [f"--bitrate is not used, since {file_type.upper()} is lossless"]
    if kbps and (given := bitrates.nearest(file_type, wanted, kbps)) != kbps:
        return [f"coded at {given} kbit/s, the nearest to {kbps} that {CODINGS[file_type].name} has for this audio"]
    return []


def fitted(file_type: str, tags: Tags) -> tuple[Tags, list[str]]:
    """The tags that stay true and that the container can hold, and the names of those that it cannot."""
    fields = [each for each in tags.fields if not is_stale_in_new_encoding(each)]
    unfit = {name for name, _ in fields if file_type in ("ogg", "opus") and not COMMENT_NAME.fullmatch(name)}
    pictures = [each for each in tags.pictures if file_type != "m4a" or picture_parts(each)[1] in mp4.PICTURE_TYPES]
    kept = Tags([each for each in fields if each[0] not in unfit], pictures, id3=tags.id3)
    copied = id3.copied_names(tags.id3) if file_type == "mp3" else set()
    lost = [*(each for each in tags.others if each not in copied), *(f"tag {name}" for name in sorted(unfit))]
    return kept, lost + ["picture"] * (pictures != tags.pictures)


def encode(spool: IO[bytes], encoding: Encoding, blocks: Iterable[bytes]) -> float:
    """Encode `blocks` into an empty file. Returns the peak after decoding, which may be higher than the input's."""
    file_type, wanted, frames, kbps = encoding
    if file_type == "m4a":
        aac.encode(spool, wanted, frames, bitrates.nearest(file_type, wanted, kbps), blocks)
        return _peak(aac.decoded(spool))
    options = bitrates.libsndfile_options(file_type, wanted, kbps)
    order = np.argsort(VORBIS_ORDERS[wanted.channels][1]) if wanted.channels > 2 else slice(None)
    try:
        with soundfile.SoundFile(spool.fileno(), "w", wanted.rate, wanted.channels, closefd=False, **options) as coder:
            for raw in chain(blocks, [bytes(encoding.padding * wanted.frame_bytes)]):
                samples = wanted.decode(raw)[:, order]
                for start in range(0, len(samples), _PIECE_FRAMES):
                    coder.write(samples[start : start + _PIECE_FRAMES])
        return _peak(_decoded(spool))
    except (soundfile.LibsndfileError, AssertionError) as error:  # soundfile asserts that all was written
        name = CODINGS[file_type].name
        raise RestoreError(f"{name} encoding failed ({error}); check that {tempfile.gettempdir()} has room") from None


def _decoded(spool: IO[bytes]) -> Iterator[Singles]:
    with Decoder(Excerpt(spool, 0, spool.seek(0, 2))) as decoder:
        while len(block := decoder.read(_PIECE_FRAMES, "float32")):
            yield block


def _peak(blocks: Iterable[Singles]) -> float:
    return max((float(np.abs(block).max()) for block in blocks), default=0.0)


def write_tagged(out: IO[bytes], spool: IO[bytes], encoding: Encoding, tags: Tags) -> None:
    if encoding.file_type == "m4a":
        mp4.copy_with_tags(out, spool, encoding.frames, tags)
    elif encoding.file_type == "mp3":
        out.write(id3.new_tag(tags))
        spool.seek(0)
        shutil.copyfileobj(spool, out)
    else:
        comments = [f"{name.upper()}={value}".encode() for name, value in tags.fields]
        comments += [b"METADATA_BLOCK_PICTURE=" + base64.b64encode(each) for each in tags.pictures]
        ogg.copy_with_comments(out, spool, comments, encoding.padding)
