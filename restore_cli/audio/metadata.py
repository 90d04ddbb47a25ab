"""Metadata for an output: brought up to date with new samples and with the format that they are written in."""

import re
from dataclasses import replace

from restore_cli.audio import aiff, bext, flac, id3, loose_tags
from restore_cli.audio.chunks import ID3_NAMES, Chunk, Chunked
from restore_cli.audio.conversion import (
    DESCRIPTIONS,
    EMPTY_WAVES,
    STALE_CHUNKS,
    Carried,
    Described,
    chunk_name,
    converted,
    wave_with,
    with_flac_tags,
)
from restore_cli.audio.recording import Recording
from restore_cli.audio.samples import SampleFormat
from restore_cli.audio.speakers import MASK_TAG, Speakers
from restore_cli.audio.tags import (
    STALE_PREFIXES,
    Tags,
    join_comments,
    split_comments,
)

_STALE_COMMENTS = tuple(prefix.upper().encode() for prefix in STALE_PREFIXES)
_PER_CHANNEL_CHUNKS = (b"CHAN", b"chna", b"dbmd")  # Apple's layout, ADM's track list, Dolby's
# The XML elements that state loudness, in iXML, its copy of bext, and ADM. The search for a closing tag gives up at
# the next such element, so that a file with many unclosed ones cannot make it take quadratic time.
_LOUDNESS_NAME = (
    rb"(?:\w++:)?(?:LOUDNESS|BWF_LOUDNESS_\w++|BWF_MAX_(?:TRUE_PEAK_LEVEL|\w+_LOUDNESS)|loudnessMetadata)(?=[\s>])"
)
_LOUDNESS_XML = re.compile(rb"<(%b)(?:[^<]++|<(?!/?%b))*+</\1\s*>" % (_LOUDNESS_NAME, _LOUDNESS_NAME))


def file_type_of(container: Chunked | flac.FlacHeader | None) -> str | None:
    return container.file_type if isinstance(container, Chunked) else "flac" if container else None


def plain_wave(wanted: SampleFormat, frames: int) -> Chunked:
    return wave_with(EMPTY_WAVES["wav"], Described(wanted, frames, Speakers()), [Chunk(b"data", b"")])


def carry(recording: Recording, file_type: str, wanted: SampleFormat, frames: int | None = None) -> Carried:
    """The recording's metadata in a container of `file_type`, which describes samples as `wanted`.

    If the number of channels changes, metadata about the old channels is left out.
    """
    old, is_remixed = recording.container, wanted.channels != recording.channels
    audio = Described(
        wanted, recording.frames if frames is None else frames, Speakers() if is_remixed else recording.extras.speakers
    )
    lost = []
    if isinstance(old, Chunked) and (wanted, audio.frames) != (recording.format, recording.frames):
        dropped = _PER_CHANNEL_CHUNKS * is_remixed
        lost = [chunk_name(chunk) for chunk in old.chunks if chunk.name in dropped and chunk.name != b"CHAN"]
        old = replace(old, chunks=tuple(each for each in old.chunks if each.name not in (*dropped, *STALE_CHUNKS)))
        if old.file_type == file_type:
            return Carried(_with_new_format(old, audio), lost)
    if isinstance(old, Chunked) and old.file_type == file_type:
        return Carried(old, [])
    if isinstance(old, flac.FlacHeader) and file_type == "flac":
        carried = _flac_to_flac(old, recording.extras.loose_tags, is_remixed)
    else:
        carried = converted(recording, old, file_type, audio)
    return carried._replace(lost=list(dict.fromkeys(lost + carried.lost)))


def _with_new_format(old: Chunked, audio: Described) -> Chunked:
    if old.file_type != "aiff":
        return replace(wave_with(old, audio, list(old.chunks)), after_samples=b"")
    others = [chunk for chunk in old.chunks if chunk.name not in DESCRIPTIONS]
    return replace(aiff.new_container(audio.format, audio.frames, others), trailer=old.trailer)


def _flac_to_flac(old: flac.FlacHeader, loose: list[bytes], is_remixed: bool) -> Carried:
    """Tags after the stream become comments, since the flac tool takes them for damage."""
    own = old.tags()
    tags = loose_tags.with_loose(Tags(own.fields, own.pictures), [tag for tag in loose if tag not in old.id3])
    added = Tags(tags.fields[len(own.fields) :], tags.pictures[len(own.pictures) :], tags.others)
    blocks = [_without_comments(block, (MASK_TAG.upper().encode(),) * is_remixed) for block in old.blocks]
    return with_flac_tags(replace(old, blocks=tuple(blocks)), added)


def refreshed(container: Chunked | flac.FlacHeader, wanted: SampleFormat, history: str) -> Chunked | flac.FlacHeader:
    """Drop or unset what described the old samples, and add `history` to the CodingHistory of a bext chunk."""
    if isinstance(container, flac.FlacHeader):
        blocks = (_without_comments(block, _STALE_COMMENTS) for block in container.blocks)
        return flac.FlacHeader(tuple(blocks), id3.without_replay_gain(container.id3))
    chunks = []
    for name, data in container.chunks:
        if name == bext.NAME:
            data = bext.refreshed(data, bext.history_line(wanted, history))
        elif name in ID3_NAMES:
            data = id3.without_replay_gain(data)
        elif name == b"iXML":
            data = _without_loudness(_refreshed_ixml(data, wanted))
        elif name == b"axml":
            data = _without_loudness(data)
        if name not in STALE_CHUNKS:
            chunks.append(Chunk(name, data))
    return replace(container, chunks=tuple(chunks), trailer=id3.without_replay_gain(container.trailer))


def _without_comments(block: flac.MetadataBlock, prefixes: tuple[bytes, ...]) -> flac.MetadataBlock:
    if block.code != flac.COMMENTS:
        return block
    vendor, *comments = split_comments(block.data)
    kept = [comment for comment in comments if not comment.upper().startswith(prefixes)]
    return block if kept == comments else block._replace(data=join_comments([vendor, *kept]))


def _refreshed_ixml(data: bytes, wanted: SampleFormat) -> bytes:
    stated = re.search(rb"<AUDIO_BIT_DEPTH>\s*(\d+)", data)
    return data[: stated.start(1)] + b"%d" % wanted.bits + data[stated.end(1) :] if stated else data


def _without_loudness(xml: bytes) -> bytes:
    """Overwrite the loudness elements with spaces, so that the samples keep their offset in the file."""
    return _LOUDNESS_XML.sub(lambda found: b" " * len(found[0]), xml)
