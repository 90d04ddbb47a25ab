"""ID3 versions 1 and 2: where a tag ends, what it says, bringing it up to date, and making one."""

import re
import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

from restore_cli.audio.tags import Tags, picture, picture_parts, text

HEADER_BYTES = 10
V1_BYTES = 128
_UNSYNCHRONISED, _EXTENDED, _FOOTER = 0x80, 0x40, 0x10
# Each name's frames, in versions 2.4, 2.3 and 2.2.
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
    "comment": "COMM COM",
    "lyrics": "USLT ULT",
}
_NAMES = {frame: name for name, frames in _FRAMES.items() for frame in frames.split()}
# These are read under their own names.
_OTHER_TEXT_FRAMES = ("TCMP", "TKEY", "TMOO", "TOAL", "TOLY", "TOPE", "TOWN", "TPE4", "TSOA", "TSOP", "TSOT", "TSST")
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
    return _seven_bit(head[6:10]) + HEADER_BYTES * (2 if head[5] & _FOOTER else 1)


def read_v1(tag: bytes) -> Tags:
    places = {"title": (3, 33), "artist": (33, 63), "album": (63, 93), "date": (93, 97), "comment": (97, 127)}
    fields = [(name, text(tag[start:stop]).strip()) for name, (start, stop) in places.items()]
    if tag[126] and not tag[125]:
        fields.append(("tracknumber", str(tag[126])))
    if tag[127] != 255 and any(value for _, value in fields):  # a blank tag is not Blues
        fields.append(("genre", _genre(f"({tag[127]})")))
    return Tags([each for each in fields if each[1]])


def read_v2(tag: bytes) -> Tags:
    tags = Tags()
    for frame in _frames(tag):
        if frame.name and frame.content and frame.content[0] <= 3:
            _read_frame(tags, frame.name, frame.content[0], frame.content[1:])
        elif frame.name or frame.stored.strip(b"\0"):
            tags.others.append(f"ID3 {frame.name or 'data'}")
    return tags


def new_tag(values: dict[str, str], pictures: list[bytes]) -> bytes:
    """Version 2.4, in UTF-8. Empty if there is nothing to say."""
    frames = []
    for name, value in values.items():
        kind, _, description = name.partition(":")
        if kind in ("comment", "lyrics"):
            frames.append((_FRAMES[kind][:4], f"XXX{description}\0{value}".encode()))  # an unknown language
        elif name in _FRAMES:
            frames.append((_FRAMES[name][:4], value.encode()))
        elif name.upper() in _OTHER_TEXT_FRAMES:
            frames.append((name.upper(), value.encode()))
        else:
            frames.append(("TXXX", f"{name.upper()}\0{value}".encode()))
    for role, media_type, about, image in map(picture_parts, pictures):
        frames.append(("APIC", b"%b\0%c%b\0%b" % (media_type, role % 256, text(about).encode(), image)))
    body = b"".join(frame.encode() + _as_seven_bit(len(data) + 1) + b"\0\0\3" + data for frame, data in frames)
    return body and b"ID3\4\0\0" + _as_seven_bit(len(body)) + body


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


def _rewritten(tag: bytes, edited: Callable[[_Frame], bytes]) -> bytes:
    frames = list(_frames(tag))
    kept = [edited(frame) for frame in frames]
    if kept == [frame.stored for frame in frames]:
        return tag
    # An extended header may hold a checksum of the old frames, and a footer forbids padding.
    end, flags = min(tag_size(tag), len(tag)), tag[5] & ~(_EXTENDED | _FOOTER | _UNSYNCHRONISED * (tag[3] < 4))
    return b"".join([tag[:5], bytes([flags]), _as_seven_bit(end - HEADER_BYTES), *kept]).ljust(end, b"\0") + tag[end:]


def _is_gain(frame: _Frame) -> bool:
    start = (frame.content or b"")[:30].replace(b"\0", b"").lower()
    return frame.name in _GAIN_FRAMES or (frame.name in ("TXXX", "TXX") and b"replaygain_" in start)


def _frames(tag: bytes) -> Iterator[_Frame]:
    if not tag_size(tag):
        return
    version, flags, body = tag[3], tag[5], tag[HEADER_BYTES : HEADER_BYTES + _seven_bit(tag[6:10])]
    if flags & _UNSYNCHRONISED and version < 4:
        body = body.replace(b"\xff\0", b"\xff")
    position, width, header_bytes = (0, 3, 6) if version == 2 else (0, 4, 10)
    if flags & _EXTENDED:
        position = _seven_bit(body[:4]) if version == 4 else 4 + int.from_bytes(body[:4])
    while re.fullmatch(rb"[A-Z0-9]{3,4}", name := body[position : position + width]):
        size = body[position + width : position + 2 * width]
        stop = (
            position
            + header_bytes
            + (_seven_bit(size) if version == 4 and max(size or b"\0") < 128 else int.from_bytes(size))
        )
        if stop > len(body):
            break
        stored, position = body[position:stop], stop
        yield _Frame(name.decode(), stored, stored[header_bytes:] if version == 2 else _content(stored, version, flags))
    yield _Frame("", body[position:], None)


def _content(frame: bytes, version: int, tag_flags: int) -> bytes | None:
    flags, content = frame[9], frame[10:]
    if version == 3:  # compressed, encrypted, grouped
        return None if flags & 0xC0 else content[bool(flags & 0x20) :]
    if flags & 2 or tag_flags & _UNSYNCHRONISED:
        content = content.replace(b"\xff\0", b"\xff")
    return None if flags & 0x0C else content[bool(flags & 0x40) + 4 * (flags & 1) :]


def _read_frame(tags: Tags, frame: str, encoding: int, data: bytes) -> None:
    name = _NAMES.get(frame, frame.lower())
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
    match = re.match(rb"(?s)((?:..)*?)\0\0" if encoding in (1, 2) else rb"([^\0]*)\0", data)
    return (_decoded(encoding, match[1]), data[match.end() :]) if match else ("", data)


def _decoded(encoding: int, data: bytes) -> str:
    """Encoding 0 should be Latin-1, but taggers write whatever their system uses."""
    return data.decode(("utf-16", "utf-16-be", "utf-8")[encoding - 1], "replace") if encoding else text(data)


def _genre(value: str) -> str:
    match = re.fullmatch(r"\(?([0-9]{1,3})\)?", value)
    return _GENRES[int(match[1])] if match and int(match[1]) < len(_GENRES) else value


def _as_seven_bit(size: int) -> bytes:
    return bytes(size >> shift & 127 for shift in (21, 14, 7, 0))


def _seven_bit(size: bytes) -> int:
    return sum((byte & 127) << 7 * place for place, byte in enumerate(reversed(size)))
