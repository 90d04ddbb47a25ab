"""Converting metadata from one kind of container to another, and naming what the new one cannot hold."""

from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from typing import NamedTuple

from restore_cli.audio import aiff, flac, id3, loose_tags, speakers, wave, wave64
from restore_cli.audio.chunks import ID3_NAMES, MD5_NAMES, W64_FORM, W64_MAGIC, Chunk, Chunked
from restore_cli.audio.recording import Recording
from restore_cli.audio.samples import SampleFormat
from restore_cli.audio.speakers import MASK_TAG, Speakers
from restore_cli.audio.tags import (
    INFO_IDS,
    Field,
    Tags,
    is_stale_in_new_encoding,
    join_comments,
    merged,
    single_valued,
    split_comments,
    text,
    usual_name,
)
from restore_cli.basics.errors import RestoreError
from restore_cli.basics.tag_values import COMMENT_NAME

STALE_CHUNKS = (b"PEAK", b"levl", *MD5_NAMES)  # false once any sample changes
DESCRIPTIONS = (b"fmt ", b"fact", b"COMM", b"FVER", b"SSND")  # rebuilt whenever the sample format changes
_STRUCTURE = (*DESCRIPTIONS, b"data", b"ds64", b"JUNK", b"junk", b"PAD ", b"FLLR")
AIFF_IDS = {"title": b"NAME", "artist": b"AUTH", "copyright": b"(c) ", "comment": b"ANNO"}
_AIFF_NAMES = {key: name for name, key in AIFF_IDS.items()}
EMPTY_WAVES = {"wav": Chunked(b"RIFF", b"WAVE", ()), "w64": Chunked(W64_MAGIC, W64_FORM, ())}


class Carried(NamedTuple):
    container: Chunked | flac.FlacHeader
    lost: list[str]  # what the new container cannot hold, by name


class Described(NamedTuple):
    """What an output's header must describe."""

    format: SampleFormat
    frames: int
    speakers: Speakers


def with_flac_tags(header: flac.FlacHeader, tags: Tags) -> Carried:
    """`header` with `tags` added as comments and picture blocks."""
    blocks, lost = list(header.blocks), list(tags.others)
    place = next((index for index, block in enumerate(blocks) if block.code == flac.COMMENTS), len(blocks))
    texts = split_comments(blocks[place].data) if place < len(blocks) else [b"restore"]
    room, count = flac.LARGEST_BLOCK_BYTES - len(join_comments(texts)), len(texts)
    for name, value in tags.fields:
        comment = f"{name.upper()}={value}".encode()
        if COMMENT_NAME.fullmatch(name) and 4 + len(comment) <= room:
            texts.append(comment)
            room -= 4 + len(comment)
        else:
            lost.append(f"tag {name}")
    if len(texts) > count or not blocks:
        blocks[place : place + 1] = [flac.MetadataBlock(flac.COMMENTS, join_comments(texts))]
    blocks += [
        flac.MetadataBlock(flac.PICTURE, each) for each in tags.pictures if len(each) <= flac.LARGEST_BLOCK_BYTES
    ]
    lost += ["picture" for each in tags.pictures if len(each) > flac.LARGEST_BLOCK_BYTES]
    return Carried(replace(header, blocks=tuple(blocks)), lost)


def converted(recording: Recording, old: Chunked | flac.FlacHeader | None, file_type: str, audio: Described) -> Carried:
    """A new container of `file_type`, with as much of the recording's metadata as it can hold."""
    own, loose, chunks = _all_metadata(recording, old)
    tags = loose_tags.with_loose(own, loose)
    tags.fields = [each for each in tags.fields if each[0] != MASK_TAG]
    keeps_chunks = isinstance(old, Chunked) and old.order == "<" and file_type in EMPTY_WAVES  # between WAV and Wave64
    lost = [] if keeps_chunks else [chunk_name(chunk) for chunk in chunks if not _is_converted(chunk, audio)]
    lost += ["Ambisonic B-format label"] * (audio.speakers.ambisonic and file_type not in EMPTY_WAVES)
    if file_type == "flac":
        tags.fields += speakers.flac_fields(audio.speakers, audio.format.channels)
        carried = with_flac_tags(flac.FlacHeader(()), tags)
        return carried._replace(lost=lost + carried.lost)

    # WAV and AIFF can both hold an ID3 tag as a chunk, so nothing in that tag is lost.
    whole = next((tag for tag in loose if id3.tag_size(tag)), None)
    names = AIFF_IDS if file_type == "aiff" else INFO_IDS
    held = id3.read_v2(whole or b"")
    if not (whole or old) and (tags.pictures or any(usual_name(name) not in names for name, _ in tags.fields)):
        # M4A, Ogg and the like become WAV by default, so what INFO cannot hold goes in a new ID3 tag.
        fields = [each for each in tags.fields if not is_stale_in_new_encoding(each)]
        whole, held = id3.new_tag(Tags(fields, tags.pictures)), Tags(tags.fields, tags.pictures)
    values = {name: value for name, value in single_valued(tags.fields).items() if name in names}
    if file_type == "aiff":
        extras = [Chunk(AIFF_IDS[name], value.encode()) for name, value in values.items()]
        layout = speakers.apple_layout(audio.speakers, audio.format.channels)
        extras += [Chunk(name, data) for name, data in ((b"CHAN", layout), (b"ID3 ", whole)) if data]
        lost += ["speaker mask"] * bool(
            audio.speakers.mask and audio.speakers.says_more_than_count(audio.format.channels) and not layout
        )
        container = aiff.new_container(audio.format, audio.frames, extras)
    else:
        kept = [Chunk(b"data", b"")]
        if keeps_chunks and isinstance(old, Chunked):
            kept, lost = _wave_chunks(old)
        info = wave.read_info(kept, "<")
        held = merged([held, info, *(id3.read_v2(data) for name, data in kept if name in ID3_NAMES)])
        container = wave_with(EMPTY_WAVES[file_type], audio, _with_wave_tags(kept, values, whole, file_type))
        stated = single_valued(info.fields)  # an INFO field that was there is not rewritten
        values = {name: value for name, value in values.items() if name not in stated}
    safe = set[Field](held.fields)
    lost += [
        f"tag {name}" for name, value in tags.fields if usual_name(name) not in values and (name, value) not in safe
    ]
    lost += ["picture" for each in tags.pictures if each not in held.pictures]
    return Carried(container, lost + [each for each in tags.others if each not in held.others])


def only_tags(recording: Recording, audio: Described) -> Tags:
    """The metadata for an output that holds only tags and pictures. Everything else is named in `others`."""
    own, loose, chunks = _all_metadata(recording, recording.container)
    tags = loose_tags.with_loose(own, loose)
    lost = [chunk_name(chunk) for chunk in chunks if not _is_converted(chunk, audio)]
    lost += ["Ambisonic B-format label"] * audio.speakers.ambisonic
    first, *later = [*dict.fromkeys(tag for tag in loose if id3.tag_size(tag))] or [b""]
    copied = id3.copied_names(first)
    lost += [f"{name} of a second tag" for tag in later for name in id3.read_v2(tag).others if name in copied]
    return Tags([each for each in tags.fields if each[0] != MASK_TAG], tags.pictures, lost + tags.others, first)


def all_fields(recording: Recording) -> list[Field]:
    """The recording's text tags, from wherever it has them."""
    own, loose, _ = _all_metadata(recording, recording.container)
    return loose_tags.with_loose(own, loose).fields


def _all_metadata(recording: Recording, old: Chunked | flac.FlacHeader | None) -> tuple[Tags, list[bytes], list[Chunk]]:
    """The container's own tags, the ID3, APE and Lyrics3 tags as bytes, and the container's chunks."""
    sources, loose = list(recording.extras.tags), list(recording.extras.loose_tags)
    if not isinstance(old, Chunked):
        return merged([*sources, old.tags()] if old else sources), loose, []
    sources += [wave64.read_summary(old.find(wave64.SUMMARY) or b""), wave.read_info(old.chunks, old.order)]
    sources.append(Tags([(_AIFF_NAMES[name], text(data)) for name, data in old.chunks if name in _AIFF_NAMES]))
    trailer = BytesIO(old.trailer)
    last, stop = loose_tags.trailing(trailer, 0)
    first, start = loose_tags.following(trailer, 0, stop)
    sources.append(Tags(others=[f"{stop - start:,} bytes after its last chunk"] * (start < stop)))
    loose += [data for name, data in old.chunks if name in ID3_NAMES and id3.tag_size(data)] + first + last
    return merged(sources), loose, list(old.chunks)


def _is_converted(chunk: Chunk, audio: Described) -> bool:
    """Whether leaving the chunk out loses nothing: it became tags or the new header, or is padding or out of date."""
    return (
        chunk.name in (*_STRUCTURE, *STALE_CHUNKS, *_AIFF_NAMES, wave64.SUMMARY)
        or wave.is_list(chunk, b"INFO")
        or (chunk.name in ID3_NAMES and id3.tag_size(chunk.data) > 0)
        or (chunk.name == b"CHAN" and audio.speakers.mask is not None)
    )


def chunk_name(chunk: Chunk) -> str:
    if len(chunk.name) == 4:
        return "marker labels" if wave.is_list(chunk, b"adtl") else chunk.name.decode("latin-1").strip()
    return "markers" if chunk.name == wave64.MARKERS else f"chunk {chunk.name.hex()}"


def _wave_chunks(old: Chunked) -> tuple[list[Chunk], list[str]]:
    """The chunks that WAV and Wave64 can both hold, with Wave64's markers as cue points, and the names of the rest."""
    chunks = [chunk for chunk in old.chunks if chunk.name not in (b"ds64", wave64.SUMMARY)]
    if old.find(wave64.MARKERS) is not None and old.find(b"cue ") is None:
        with suppress(RestoreError):
            if all(start + length < 2**32 for start, length, _ in wave.regions(old)):
                chunks = [each for each in chunks if each.name != wave64.MARKERS] + wave.cue_chunks(wave.regions(old))
    return [each for each in chunks if len(each.name) == 4], [chunk_name(each) for each in chunks if len(each.name) > 4]


def _with_wave_tags(chunks: list[Chunk], values: dict[str, str], tag: bytes | None, file_type: str) -> list[Chunk]:
    """`chunks` with the `values` that their INFO list lacks, and with the ID3 `tag` if there is one."""
    stated = single_valued(wave.read_info(chunks, "<").fields)
    added = [Chunk(INFO_IDS[name], value.encode() + b"\0") for name, value in values.items() if name not in stated]
    chunks = [*chunks, Chunk(b"id3 ", tag)] if tag and all(chunk.data != tag for chunk in chunks) else list(chunks)
    if added:
        place = next((index for index, chunk in enumerate(chunks) if wave.is_list(chunk, b"INFO")), None)
        old = [] if place is None else list(wave.subchunks(chunks.pop(place).data, "<"))
        chunks.insert(place or 0, wave.list_chunk(b"INFO", old + added))
    if file_type == "w64":  # its audio goes last, since libsndfile would take what follows for more
        summary = values | {name: value for name, value in stated.items() if name in INFO_IDS}
        chunks += [Chunk(wave64.SUMMARY, wave64.summary(summary))] * bool(summary)
        chunks.sort(key=lambda chunk: chunk.name == b"data")
    return chunks


def wave_with(target: Chunked, audio: Described, chunks: list[Chunk]) -> Chunked:
    """`chunks` with a new description of the samples where the old one was, or first."""
    others = [chunk for chunk in chunks if chunk.name != b"fact"]
    place = next((index for index, chunk in enumerate(others) if chunk.name == b"fmt "), None)
    described = wave.format_chunks(audio.format, audio.frames, target, audio.speakers)
    others[slice(0) if place is None else slice(place, place + 1)] = described
    return replace(target, chunks=tuple(others))
