"""The two chunks that are Wave64's own: its markers and its tags. Their text is UTF-16."""

import struct
from collections.abc import Callable, Iterator

from restore_cli.audio.tags import INFO_IDS, Tags, info_name
from restore_cli.basics.errors import RestoreError

MARKERS = bytes.fromhex("5662f7ab2d39d21186c700c04f8edb8a")
SUMMARY = bytes.fromhex("bc945f925a52d21186dc00c04f8edb8a")
_MARKER = struct.Struct("<8xqqI4x")  # position, length (-1 for a point), bytes of label
_FIELD = struct.Struct("<4sI")


def markers(data: bytes) -> Iterator[tuple[int, int, str]]:
    return ((start, length, _text(stored[_MARKER.size :])) for start, length, stored in _stored_markers(data))


def with_markers(data: bytes, stays: Callable[[int, int], bool]) -> bytes:
    """The chunk with only the markers whose start and length pass the test."""
    kept = [stored for start, length, stored in _stored_markers(data) if stays(start, length)]
    return struct.pack("<I", len(kept)) + b"".join(kept)


def _stored_markers(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    position = 4
    for number in range(1, int.from_bytes(data[:4], "little") + 1):
        start, length, size = _MARKER.unpack(data[position : position + _MARKER.size].ljust(_MARKER.size, b"\0"))
        position += _MARKER.size + size
        if position > len(data) or start < 0:
            raise RestoreError(f"its marker {number} is damaged; export the markers to a file")
        yield start, max(length, 0), data[position - _MARKER.size - size : position]


def read_summary(data: bytes) -> Tags:
    tags, position = Tags(), 4
    while position + _FIELD.size <= len(data) and len(tags.fields) < int.from_bytes(data[:4], "little"):
        key, size = _FIELD.unpack_from(data, position)
        position += _FIELD.size + size
        tags.fields.append((info_name(key), _text(data[position - size : position])))
    return tags


def summary(values: dict[str, str]) -> bytes:
    # FFmpeg allows a value no more bytes as UTF-8 than its field has.
    texts = {
        INFO_IDS[name]: (value + "\0").encode("utf-16-le").ljust((len(value.encode()) + 2) // 2 * 2, b"\0")
        for name, value in values.items()
    }
    return struct.pack("<I", len(texts)) + b"".join(_FIELD.pack(key, len(each)) + each for key, each in texts.items())


def _text(data: bytes) -> str:
    return data.decode("utf-16-le", "replace").split("\0")[0]
