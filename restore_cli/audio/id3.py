"""ID3 versions 1 and 2: where a tag ends, what it says, bringing it up to date, and making one."""

import re
import struct
from codecs import BOM_UTF16_LE
from collections.abc import Callable, Iterator
from typing import NamedTuple

from restore_cli.audio.tags import (
    TOTALS,
    Tags,
    is_stale_in_new_encoding,
    picture,
    picture_parts,
    single_valued,
    text,
    usual_name,
)

HEADER_BYTES = 10
V1_BYTES = 128
_UNSYNCHRONISED, _EXTENDED, _FOOTER = 0x80, 0x40, 0x10
# The ID3 frames for each tag name, in versions 2.4, 2.3 and 2.2. Where there are two, 2.4 and 2.3 share the first.
_FRAMES = {
    "title": "TIT2 TT2",
    "subtitle": "TIT3 TT3",
    "grouping": "TIT1 TT1",
    "artist": "TPE1 TP1",
    "albumartist": "TPE2 TP2",
    "conductor": "TPE3 TP3",
    "composer": "TCOM TCM",
    "lyricist": "TEXT TXT",
    "album": "TALB TAL",
    "date": "TDRC TYER TYE",
    "originaldate": "TDOR TORY TOR",
    "genre": "TCON TCO",
    "copyright": "TCOP TCR",
    "tracknumber": "TRCK TRK",
    "discnumber": "TPOS TPA",
    "software": "TSSE TSS",
    "encoded_by": "TENC TEN",
    "label": "TPUB TPB",
    "isrc": "TSRC TRC",
    "language": "TLAN TLA",
    "medium": "TMED TMT",
    "bpm": "TBPM TBP",
    "albumsort": "TSOA TSA",
    "albumartistsort": "TSO2 TS2",
    "artistsort": "TSOP TSP",
    "composersort": "TSOC TSC",
    "titlesort": "TSOT TST",
    "compilation": "TCMP TCP",
    "comment": "COMM COM",
    "lyrics": "USLT ULT",
}
_NAMES = {frame: name for name, frames in _FRAMES.items() for frame in frames.split()}
# Text frames with no name in Vorbis comments. As tags they are named by their frame, in lower case.
_OTHER_TEXT_FRAMES = (
    "TCMP TDEN TDLY TDRL TDTG TFLT TKEY TMOO TOAL TOFN TOLY TOPE TOWN TPE4 TPRO TRSN TRSO TSO2 TSOA TSOC TSOP TSOT TSST"
)
# Version 2.2's other frames, each with its name in 2.3. Their content is the same in both, but for PIC's.
_LATER_NAMES = {frames.split()[-1]: frames.split()[-2] for frames in _FRAMES.values()} | dict(
    pair.split(":")
    for pair in (  # noqa: SIM905
        "BUF:RBUF CNT:PCNT CRA:AENC EQU:EQUA ETC:ETCO GEO:GEOB IPL:IPLS MCI:MCDI MLL:MLLT PIC:APIC POP:POPM REV:RVRB "
        "RVA:RVAD SLT:SYLT STC:SYTC TDA:TDAT TDY:TDLY TFT:TFLT TIM:TIME TKE:TKEY TLE:TLEN TOA:TOPE TOF:TOFN TOL:TOLY "
        "TOT:TOAL TP4:TPE4 TRD:TRDA TSI:TSIZ TXX:TXXX UFI:UFID WAF:WOAF WAR:WOAR WAS:WOAS WCM:WCOM WCP:WCOP WPB:WPUB "
        "WXX:WXXX"
    ).split()
)
_FRAMES_OF_OLD_ENCODING = ("TSIZ", "MLLT", "ASPI", "SEEK", "AENC", "RBUF", "POSS")  # sizes and byte positions
_TIMED_FRAMES = ("SYLT", "ETCO", "SYTC", "SLT", "ETC", "STC")  # lyrics, events and tempo changes
_DATE = re.compile(r"([0-9]{4})(?:-([0-9]{2})-([0-9]{2})(?:T([0-9]{2}):([0-9]{2}))?)?")
_GAIN_FRAMES = ("RVA2", "RVAD", "RGAD", "RVA")
_GENRES = (  # noqa: SIM905
    "Blues,Classic Rock,Country,Dance,Disco,Funk,Grunge,Hip-Hop,Jazz,Metal,New Age,Oldies,Other,Pop,R&B,Rap,Reggae,"
    "Rock,Techno,Industrial,Alternative,Ska,Death Metal,Pranks,Soundtrack,Euro-Techno,Ambient,Trip-Hop,Vocal,"
    "Jazz+Funk,Fusion,Trance,Classical,Instrumental,Acid,House,Game,Sound Clip,Gospel,Noise,AlternRock,Bass,Soul,"
    "Punk,Space,Meditative,Instrumental Pop,Instrumental Rock,Ethnic,Gothic,Darkwave,Techno-Industrial,Electronic,"
    "Pop-Folk,Eurodance,Dream,Southern Rock,Comedy,Cult,Gangsta,Top 40,Christian Rap,Pop/Funk,Jungle,"
    "Native American,Cabaret,New Wave,Psychedelic,Rave,Showtunes,Trailer,Lo-Fi,Tribal,Acid Punk,Acid Jazz,Polka,"
    "Retro,Musical,Rock & Roll,Hard Rock,Folk,Folk-Rock,National Folk,Swing,Fast Fusion,Bebop,Latin,Revival,Celtic,"
    "Bluegrass,Avantgarde,Gothic Rock,Progressive Rock,Psychedelic Rock,Symphonic Rock,Slow Rock,Big Band,Chorus,"
    "Easy Listening,Acoustic,Humour,Speech,Chanson,Opera,Chamber Music,Sonata,Symphony"
).split(",")


class _Frame(NamedTuple):
    name: str  # empty for what follows the last frame
    stored: bytes  # with its header
    content: bytes | None  # None if it is compressed or encrypted


def tag_size(head: bytes) -> int:
    """The length of the version 2 tag that starts with these ten bytes, or zero."""
    if head[:3] != b"ID3" or len(head) < HEADER_BYTES or head[3] not in (2, 3, 4):
        return 0
    return _from_syncsafe(head[6:10]) + HEADER_BYTES * (2 if head[5] & _FOOTER else 1)


def read_v1(tag: bytes) -> Tags:
    places = {"title": (3, 33), "artist": (33, 63), "album": (63, 93), "date": (93, 97), "comment": (97, 127)}
    fields = [(name, text(tag[start:stop]).strip()) for name, (start, stop) in places.items()]
    if tag[126] and not tag[125]:
        fields.append(("tracknumber", str(tag[126])))
    if tag[127] != 255 and any(value for _, value in fields):  # a blank tag has genre 0, but is not Blues
        fields.append(("genre", _genre(f"({tag[127]})")))
    return Tags([each for each in fields if each[1]])


def read_v2(tag: bytes) -> Tags:
    tags = Tags()
    for frame in _frames(tag):
        if frame.name and frame.content and frame.content[0] <= 3:
            _read_frame(tags, frame.name, frame.content[0], frame.content[1:])
        elif frame.name or frame.stored.strip(b"\0"):
            tags.others.append(f"ID3 {frame.name or 'data'}")
    return _with_whole_date(tags)


def _with_whole_date(tags: Tags) -> Tags:
    """Before version 2.4 a date is three frames: the year, the day and month as DDMM, and the time as HHMM."""
    values = dict(reversed(tags.fields))
    year, day, time = (values.get(name, "") for name in ("date", "tdat", "time"))
    if not re.fullmatch("[0-9]{4} [0-9]{4}", f"{year} {day}"):
        return tags
    date, parts = f"{year}-{day[2:]}-{day[:2]}", [("tdat", day)]
    if re.fullmatch("[0-9]{4}", time):
        date, parts = f"{date}T{time[:2]}:{time[2:]}", [*parts, ("time", time)]
    tags.fields = [("date", date) if each == ("date", year) else each for each in tags.fields if each not in parts]
    return tags


def timed_frames(tag: bytes) -> list[str]:
    """The names of the tag's frames that hold times which `retimed` does not move."""
    return [f"ID3 {frame.name}" for frame in _frames(tag) if frame.name in _TIMED_FRAMES]


def new_tag(tags: Tags) -> bytes:
    """A tag for newly encoded audio, or nothing if there is nothing to say.

    It has the frames and version of `tags.id3`, so that dates, languages, chapters and unknown frames stay as they
    were. Fields and pictures from elsewhere are added. With no such tag it is version 2.4, and 2.2 becomes 2.3.
    """
    version, held = max(tags.id3[3], 3) if tags.id3 else 4, read_v2(tags.id3)
    frames = [_copied(frame, tags.id3) for frame in _frames(tags.id3) if _is_copied(frame)]
    known, exact = single_valued(held.fields), set(held.fields)
    # INFO and ID3v1 often hold a shortened copy of what the tag says.
    added = [
        (name, value)
        for name, value in tags.fields
        if (name, value) not in exact and not known.get(usual_name(name), "").startswith(value)
    ]
    for name, value in single_valued(added).items():
        frames += (_packed(*frame, version) for frame in _text_frames(name, value, version, is_taken=name in known))
    frames += (_picture_frame(each, version) for each in tags.pictures if each not in held.pictures)
    return _whole_tag(frames, version)


def edited(tag: bytes, stated: Tags) -> bytes:
    """`tag`, which may be empty, with the `stated` fields and pictures in place of its own. Other frames stay."""
    if stated.is_empty or (tag and not tag_size(tag)):
        return tag
    version, values, old = max(tag[3], 3) if tag else 4, dict(stated.fields), dict(read_v2(tag).fields)
    for number, total in TOTALS.items():  # they share a frame, as 3/12
        if total in values and (first := values.get(number, old.get(number, "").partition("/")[0])):
            values[number], values[total] = f"{first}/{values[total]}".removesuffix("/"), ""
    replaced = Tags([*values.items(), *[("tdat", ""), ("time", "")] * ("date" in values)], stated.pictures)

    def stays(frame: _Frame) -> bool:
        read = _content_as_tags(frame)
        is_replaced = any(replaced.replaces_field(name) for name, _ in read.fields)
        is_known = len(_LATER_NAMES.get(frame.name, frame.name)) == 4
        return is_known and not is_replaced and not any(map(replaced.replaces_picture, read.pictures))

    frames = [_copied(frame, tag) for frame in _frames(tag) if stays(frame)]
    for name, value in values.items():
        frames += (_packed(*frame, version) for frame in _text_frames(name, value, version, is_taken=False) if value)
    frames += (_picture_frame(each, version) for each in stated.pictures)
    return _whole_tag(frames, version) + tag[tag_size(tag) :]


def _picture_frame(block: bytes, version: int) -> bytes:
    role, media_type, about, image = picture_parts(block)
    encoding, description = _encoded(version, text(about), "")
    content = b"%b%b\0%c%b%b" % (encoding, media_type, role % 256, description.removesuffix(BOM_UTF16_LE), image)
    return _packed("APIC", content, version)


def _whole_tag(frames: list[bytes], version: int) -> bytes:
    body = b"".join(frames)
    return body and b"ID3%c\0\0" % version + _to_syncsafe(len(body)) + body


def copied_names(tag: bytes) -> set[str]:
    """The frames, named as in `Tags.others`, that `new_tag` does not lose: it copies them, or they are out of date."""
    return {f"ID3 {frame.name}" for frame in _frames(tag) if len(_LATER_NAMES.get(frame.name, frame.name)) == 4}


def _content_as_tags(frame: _Frame) -> Tags:
    tags = Tags()
    if frame.content and frame.content[0] <= 3:
        _read_frame(tags, frame.name, frame.content[0], frame.content[1:])
    return tags


def _is_copied(frame: _Frame) -> bool:
    name, read = _LATER_NAMES.get(frame.name, frame.name), _content_as_tags(frame)
    is_stale = name in (*_GAIN_FRAMES, *_FRAMES_OF_OLD_ENCODING) or any(map(is_stale_in_new_encoding, read.fields))
    return len(name) == 4 and not is_stale


def _copied(frame: _Frame, tag: bytes) -> bytes:
    name, content, version = _LATER_NAMES.get(frame.name, frame.name), frame.content, tag[3]
    if content is None:  # compressed or encrypted, so its flags must stay; version 2.4 has one for unsynchronisation
        flags = frame.stored[9] | 2 * bool(version == 4 and tag[5] & _UNSYNCHRONISED)
        return frame.stored[:9] + bytes([flags]) + frame.stored[HEADER_BYTES:]
    if frame.name == "PIC":
        content = b"%bimage/%b\0%b" % (content[:1], content[1:4].lower().replace(b"jpg", b"jpeg"), content[4:])
    elif name == "CHAP" and (offsets := content.find(b"\0") + 9) + 8 <= len(content):
        content = content[:offsets] + b"\xff" * 8 + content[offsets + 8 :]  # all ones: go by the times, not by bytes
    return _packed(name, content, max(version, 3))


def _text_frames(name: str, value: str, version: int, is_taken: bool) -> list[tuple[str, bytes]]:
    """A tag may have only one of each text frame. Where that `is_taken`, the value goes in a user-defined frame."""
    kind, _, description = name.partition(":")
    if kind in ("comment", "lyrics"):
        encoding, texts = _encoded(version, description, value)
        return [(_FRAMES[kind][:4], encoding + b"XXX" + texts)]  # XXX: the language is unknown
    values = {}
    if name == "date" and version == 3:
        if date := _DATE.fullmatch(value):
            year, month, day, hour, minute = date.groups("")
            values = {"TYER": year, "TDAT": day + month, "TIME": hour + minute}
    elif name in _FRAMES:
        values = {_FRAMES[name].split()[0 if version == 4 else -2]: value}
    elif name.upper() in _OTHER_TEXT_FRAMES.split():
        values = {name.upper(): value}
    if is_taken or not values:
        return [("TXXX", b"".join(_encoded(version, "OTHER " * is_taken + name.upper(), value)))]
    return [(frame, b"".join(_encoded(version, each))) for frame, each in values.items() if each]


def _encoded(version: int, *texts: str) -> tuple[bytes, bytes]:
    """The byte that names the encoding, and the texts with a terminator between them. UTF-8 came with version 2.4."""
    if version == 4:
        return b"\3", "\0".join(texts).encode()
    return b"\1", b"\0\0".join(BOM_UTF16_LE + each.encode("utf-16-le") for each in texts)


def _packed(name: str, content: bytes, version: int) -> bytes:
    size = _to_syncsafe(len(content)) if version == 4 else len(content).to_bytes(4)
    return name.encode() + size + bytes(2) + content


def without_replay_gain(tag: bytes) -> bytes:
    """The same tag at the same size, with padding where its loudness frames were."""
    return _rewritten(tag, lambda frame: b"" if _is_gain(frame) else frame.stored)


def retimed(tag: bytes, moved_ms: Callable[[int], int]) -> bytes:
    """The same tag at the same size, with its chapters moved and without its statement of the length."""

    def moved(frame: _Frame) -> bytes:
        key = (frame.content or b"").partition(b"\0")[0]
        place = HEADER_BYTES + len(key) + 1
        if frame.name != "CHAP" or frame.content != frame.stored[HEADER_BYTES:] or place + 16 > len(frame.stored):
            return b"" if frame.name in ("TLEN", "TLE") else frame.stored
        times = (min(moved_ms(each), 2**32 - 1) for each in struct.unpack_from(">II", frame.stored, place))
        return frame.stored[:place] + struct.pack(">II", *times) + b"\xff" * 8 + frame.stored[place + 16 :]

    return _rewritten(tag, moved)


def without_frames(tag: bytes, names: tuple[str, ...]) -> bytes:
    return _rewritten(tag, lambda frame: b"" if frame.name in names else frame.stored)


def with_chapters(tag: bytes, stays: Callable[[int, int], bool]) -> bytes:
    """The same tag with only the chapters whose start and end, in milliseconds, pass the test."""
    chapters = (frame.content.partition(b"\0") for frame in _frames(tag) if frame.name == "CHAP" and frame.content)
    gone = {key for key, _, rest in chapters if len(rest) >= 8 and not stays(*struct.unpack_from(">II", rest))}

    def cut(frame: _Frame) -> bytes:
        key, _, rest = (frame.content or b"").partition(b"\0")
        if frame.name == "CTOC" and gone and len(rest) > 2:  # flags, a count, that many chapters' keys, then frames
            *keys, frames = rest[2:].split(b"\0", rest[1])
            keys = [each + b"\0" for each in keys if each not in gone]
            return _packed("CTOC", b"%b\0%c%c%b%b" % (key, rest[0], len(keys), b"".join(keys), frames), tag[3])
        return b"" if frame.name == "CHAP" and key in gone else frame.stored

    return _rewritten(tag, cut)


def _rewritten(tag: bytes, edited: Callable[[_Frame], bytes]) -> bytes:
    """The tag with each frame replaced by what `edited` returns, padded to its old size."""
    frames = list(_frames(tag))
    kept = [edited(frame) for frame in frames]
    if kept == [frame.stored for frame in frames]:
        return tag
    # An extended header may hold a checksum of the old frames, and a footer forbids padding.
    end, flags = min(tag_size(tag), len(tag)), tag[5] & ~(_EXTENDED | _FOOTER | _UNSYNCHRONISED * (tag[3] < 4))
    return b"".join([tag[:5], bytes([flags]), _to_syncsafe(end - HEADER_BYTES), *kept]).ljust(end, b"\0") + tag[end:]


def _is_gain(frame: _Frame) -> bool:
    start = (frame.content or b"")[:30].replace(b"\0", b"").lower()
    return frame.name in _GAIN_FRAMES or (frame.name in ("TXXX", "TXX") and b"replaygain_" in start)


def _frames(tag: bytes) -> Iterator[_Frame]:
    if not tag_size(tag):
        return
    version, flags, body = tag[3], tag[5], tag[HEADER_BYTES : HEADER_BYTES + _from_syncsafe(tag[6:10])]
    if flags & _UNSYNCHRONISED and version < 4:
        body = body.replace(b"\xff\0", b"\xff")
    position, width, header_bytes = (0, 3, 6) if version == 2 else (0, 4, 10)
    if flags & _EXTENDED:
        position = _from_syncsafe(body[:4]) if version == 4 else 4 + int.from_bytes(body[:4])
    while re.fullmatch(rb"[A-Z0-9]{3,4}", name := body[position : position + width]):
        size = body[position + width : position + 2 * width]
        stop = (
            position
            + header_bytes
            + (_from_syncsafe(size) if version == 4 and max(size or b"\0") < 128 else int.from_bytes(size))
        )
        if stop > len(body):
            break
        stored, position = body[position:stop], stop
        yield _Frame(name.decode(), stored, stored[header_bytes:] if version == 2 else _content(stored, version, flags))
    yield _Frame("", body[position:], None)


def _content(frame: bytes, version: int, tag_flags: int) -> bytes | None:
    """A frame's data, with unsynchronisation undone and its optional fields removed. None if it cannot be read."""
    flags, content = frame[9], frame[10:]
    if version == 3:  # compressed, encrypted, grouped
        return None if flags & 0xC0 else content[bool(flags & 0x20) :]
    if flags & 2 or tag_flags & _UNSYNCHRONISED:
        content = content.replace(b"\xff\0", b"\xff")
    return None if flags & 0x0C else content[bool(flags & 0x40) + 4 * (flags & 1) :]


def _read_frame(tags: Tags, frame: str, encoding: int, data: bytes) -> None:
    name = _NAMES.get(frame) or _LATER_NAMES.get(frame, frame).lower()
    if frame in ("APIC", "PIC"):
        media_type, data = _first_string(0, data) if frame == "APIC" else (f"image/{text(data[:3]).lower()}", data[3:])
        description, image = _first_string(encoding, data[1:])
        tags.pictures.append(picture(int.from_bytes(data[:1]), media_type.replace("/jpg", "/jpeg"), description, image))
        return
    if name in ("comment", "lyrics"):
        description, data = _first_string(encoding, data[3:])  # after the language
        name = f"{name}:{description.lower()}" if description else name
    elif frame in ("TXXX", "TXX"):
        description, data = _first_string(encoding, data)
        name = description.lower() or name
    elif not frame.startswith("T"):
        tags.others.append(f"ID3 {frame}")
        return
    values = _decoded(encoding, data).split("\0") if encoding else map(text, data.split(b"\0"))
    for value in (each.lstrip("\ufeff") for each in values):
        if value:
            tags.fields.append((name, _genre(value) if name == "genre" else value))


def _first_string(encoding: int, data: bytes) -> tuple[str, bytes]:
    """The terminated string that `data` begins with, and the bytes after it."""
    match = re.match(rb"(?s)((?:..)*?)\0\0" if encoding in (1, 2) else rb"([^\0]*)\0", data)
    return (_decoded(encoding, match[1]), data[match.end() :]) if match else ("", data)


def _decoded(encoding: int, data: bytes) -> str:
    """Text in one of ID3's four encodings. Number 0 should be Latin-1, but taggers write what their system uses."""
    return data.decode(("utf-16", "utf-16-be", "utf-8")[encoding - 1], "replace") if encoding else text(data)


def _genre(value: str) -> str:
    match = re.fullmatch(r"\(?([0-9]{1,3})\)?", value)
    return _GENRES[int(match[1])] if match and int(match[1]) < len(_GENRES) else value


def _to_syncsafe(size: int) -> bytes:
    """ID3 stores sizes with seven bits to a byte, so that no byte looks like the start of an MPEG frame."""
    return bytes(size >> shift & 127 for shift in (21, 14, 7, 0))


def _from_syncsafe(size: bytes) -> int:
    return sum((byte & 127) << 7 * place for place, byte in enumerate(reversed(size)))
