"""Setting tags and a cover picture on an output, over those that came with its input.

`with_tags` only notes them on the recording. They are written when the output's container is known.
"""

from collections.abc import Mapping
from dataclasses import replace

from restore_cli.audio import bext, flac, id3, wave, wave64
from restore_cli.audio.chunks import ID3_NAMES, Chunk, Chunked
from restore_cli.audio.conversion import AIFF_IDS, EMPTY_WAVES, Carried, all_fields, with_flac_tags
from restore_cli.audio.recording import Recording
from restore_cli.audio.tags import (
    FRONT_COVER,
    INFO_IDS,
    TOTALS,
    Tags,
    info_name,
    join_comments,
    picture,
    single_valued,
    split_comments,
    text,
)
from restore_cli.basics.errors import RestoreError

_IMAGE_TYPES = {b"\xff\xd8\xff": "image/jpeg", b"\x89PNG": "image/png"}


def with_tags(recording: Recording, values: Mapping[str, str], cover: bytes | None = None) -> Recording:
    """The same recording, whose outputs will have these tags, and this JPEG or PNG image as their front cover.

    Names are in lower case, as in Vorbis comments. An empty value removes the tag. A later call wins over an earlier.
    """
    earlier = recording.extras.stated
    fields = dict(earlier.fields) | dict(values)
    for number, total in TOTALS.items():
        if "/" in values.get(number, ""):  # as in 3/12
            fields[number], _, fields[total] = (part.strip() for part in values[number].partition("/"))
    if "comment" in values and not isinstance(recording.container, Chunked):
        names = {name for name, _ in all_fields(recording)}
        if "description" in names and "comment" not in names:  # FFmpeg stores a comment so, in FLAC and Ogg
            fields.setdefault("description", "")
    pictures = earlier.pictures if cover is None else [picture(FRONT_COVER, _image_type(cover), "", cover)]
    return replace(recording, extras=replace(recording.extras, stated=Tags(list(fields.items()), pictures)))


def _image_type(image: bytes) -> str:
    for magic, media_type in _IMAGE_TYPES.items():
        if image.startswith(magic):
            return media_type
    raise RestoreError("its cover picture is neither JPEG nor PNG; save it as one of those, or remove it")


def stated_over(tags: Tags, stated: Tags, keeps_id3: bool) -> Tags:
    """`tags` with the `stated` ones in their place. With `keeps_id3`, those go straight into the ID3 tag."""
    fields = [each for each in tags.fields if not stated.replaces_field(each[0])]
    pictures = [each for each in tags.pictures if not stated.replaces_picture(each)]
    if keeps_id3:
        return Tags(fields, pictures, tags.others, id3.edited(tags.id3, stated))
    return Tags(fields + [each for each in stated.fields if each[1]], pictures + stated.pictures, tags.others)


def tagged(carried: Carried, recording: Recording) -> Carried:
    """The container of a lossless output, with the tags that `with_tags` noted on the recording."""
    container, stated = carried.container, recording.extras.stated
    if stated.is_empty:
        return carried
    lost = [name for name in carried.lost if not stated.replaces_field(name.removeprefix("tag "))]
    if isinstance(container, flac.FlacHeader):
        carried = _tagged_flac(container, stated)
        return carried._replace(lost=lost + carried.lost)
    if container.file_type == "aiff":
        return Carried(_tagged_aiff(container, stated), lost)
    others = Tags([each for each in stated.fields if each[0] not in bext.TAG_NAMES], stated.pictures)
    container = container if others.is_empty else _tagged_wave(container, others)
    return Carried(container if others.fields == stated.fields else _with_bext(container, recording), lost)


def notes_on_tags(recording: Recording, file_type: str) -> list[str]:
    """For the user, on stated tags that break a rule of the output's format."""
    names = [name for name, value in recording.extras.stated.fields if name in bext.TAG_NAMES and not value.isascii()]
    if names and file_type in EMPTY_WAVES:
        return [f"bext should hold only ASCII, so some programs will misread its {', '.join(names)}, which is UTF-8"]
    return []


def _with_bext(container: Chunked, recording: Recording) -> Chunked:
    values, old = dict(recording.extras.stated.fields), container.find(bext.NAME)
    if old is None and not any(values.get(name) for name in bext.TAG_NAMES):
        return container
    line = bext.history_line(recording.format, f"input of restore{'; decoded from a lossy file' * recording.lossy}")
    data = bext.with_values(old or b"", values, line)
    if old is None:
        container = replace(container, chunks=tuple(_before_audio(list(container.chunks), Chunk(bext.NAME, data))))
    if xml := container.find(b"iXML"):
        container = container.with_chunk(b"iXML", bext.ixml_with_values(xml, data, values))
    return container.with_chunk(bext.NAME, data)


def _tagged_flac(header: flac.FlacHeader, stated: Tags) -> Carried:
    blocks = []
    for code, data in header.blocks:
        if code == flac.COMMENTS:
            vendor, *comments = split_comments(data)
            kept = (each for each in comments if not stated.replaces_field(text(each).partition("=")[0].lower()))
            data = join_comments([vendor, *kept])
        if not (code == flac.PICTURE and stated.replaces_picture(data)):
            blocks.append(flac.MetadataBlock(code, data))
    before = header.id3 and id3.edited(header.id3, stated)
    return with_flac_tags(flac.FlacHeader(tuple(blocks), before), stated_over(Tags(), stated, keeps_id3=False))


def _tagged_aiff(container: Chunked, stated: Tags) -> Chunked:
    values = {name: value for name, value in stated.fields if name in AIFF_IDS}
    replaced = {AIFF_IDS[name] for name in values}
    chunks = [chunk for chunk in container.chunks if chunk.name not in replaced]
    chunks = _before_audio(chunks, *(Chunk(AIFF_IDS[name], value.encode()) for name, value in values.items() if value))
    own = {name: text(data) for name, key in AIFF_IDS.items() for chunk, data in chunks if chunk == key}
    return _with_id3(replace(container, chunks=tuple(chunks)), stated, own)


def _tagged_wave(container: Chunked, stated: Tags) -> Chunked:
    order, chunks = container.order, []
    values = {name: value for name, value in stated.fields if name in INFO_IDS and value}
    added = [Chunk(INFO_IDS[name], value.encode() + b"\0") for name, value in values.items()]
    for chunk in container.chunks:
        if wave.is_list(chunk, b"INFO"):
            parts = [
                each for each in wave.subchunks(chunk.data, order) if not stated.replaces_field(info_name(each.name))
            ]
            chunks += [wave.list_chunk(b"INFO", parts + added, order)] * bool(parts + added)
            added = []
        elif chunk.name != wave64.SUMMARY:
            chunks.append(chunk)
    chunks = _before_audio(chunks, *[wave.list_chunk(b"INFO", added, order)] * bool(added))
    own = single_valued(wave.read_info(chunks, order).fields)
    if container.file_type == "w64":
        old = stated_over(wave64.read_summary(container.find(wave64.SUMMARY) or b""), stated, keeps_id3=False)
        summary = {name: value for name, value in (single_valued(old.fields) | own).items() if name in INFO_IDS}
        chunks = _before_audio(chunks, *[Chunk(wave64.SUMMARY, wave64.summary(summary))] * bool(summary))
    return _with_id3(replace(container, chunks=tuple(chunks)), stated, own)


def _with_id3(container: Chunked, stated: Tags, own: dict[str, str]) -> Chunked:
    """Edit the container's ID3 tags. One is added if the container's `own` fields do not hold all that is stated."""
    chunks = [Chunk(name, id3.edited(data, stated) if name in ID3_NAMES else data) for name, data in container.chunks]
    chunks = [chunk for chunk in chunks if chunk.data or chunk.name not in ID3_NAMES]
    trailer = id3.edited(container.trailer, stated) if id3.tag_size(container.trailer) else container.trailer
    # Only ID3 says which encoding its text has, so text that is not ASCII goes there too.
    is_needed = stated.pictures or any(value and not (name in own and value.isascii()) for name, value in stated.fields)
    if is_needed and not id3.tag_size(trailer) and not any(chunk.name in ID3_NAMES for chunk in chunks):
        # Players that find an ID3 tag read nothing else, so it repeats the container's fields.
        tag = id3.edited(b"", Tags(list((own | dict(stated.fields)).items()), stated.pictures))
        chunks = _before_audio(chunks, Chunk(ID3_NAMES[container.file_type == "aiff"], tag))
    return replace(container, chunks=tuple(chunks), trailer=trailer)


def _before_audio(chunks: list[Chunk], *added: Chunk) -> list[Chunk]:
    """There a reader of a pipe finds them, and libsndfile does not take them for more of a Wave64's audio."""
    place = next(index for index, chunk in enumerate(chunks) if chunk.name in (b"data", b"SSND"))
    return [*chunks[:place], *added, *chunks[place:]]
