"""The bext chunk of a Broadcast Wave file (EBU Tech 3285), and its CodingHistory (EBU R98)."""

import re
from collections.abc import Mapping
from html import escape

from restore_cli.audio.samples import SampleFormat
from restore_cli.basics.tag_values import BEXT_FIELDS, HISTORY

NAME = b"bext"
TAG_NAMES = (*BEXT_FIELDS, HISTORY)
_VERSION, _LOUDNESS, _HISTORY = 346, 412, 602  # offsets
_LOUDNESS_UNSET = b"\xff\x7f" * 5


def history_line(stored: SampleFormat, words: str) -> bytes:
    mode = {1: "M=mono,", 2: "M=stereo,"}.get(stored.channels, "")  # EBU R98 names no mode for more
    return f"A=PCM,F={stored.rate},W={stored.bits},{mode}T={words.replace(',', ';')}\r\n".encode("ascii", "replace")


def refreshed(data: bytes, line: bytes) -> bytes:
    """The chunk for new samples: its loudness is unset, and its CodingHistory ends with `line`."""
    fixed, history = _parts(data)
    if _version(fixed) >= 2:
        fixed[_LOUDNESS : _LOUDNESS + len(_LOUDNESS_UNSET)] = _LOUDNESS_UNSET
    return _joined(fixed, history + line, len(data))


def with_values(data: bytes, values: Mapping[str, str], input_line: bytes) -> bytes:
    """The chunk, which may be empty, with those of the tags in `values` that are its fields.

    Lines of CodingHistory go before those that it has, since they tell of the tape and the transfer. `input_line` is
    added if no line describes a digital file, so that the history does not begin with our own step.
    """
    fixed, history = _parts(data)
    for name, (offset, size) in BEXT_FIELDS.items():
        if name in values:
            fixed[offset : offset + size] = _stored(name, values[name]).ljust(size, b"\0")
    if not data or (values.get("umid") and not _version(fixed)):
        fixed[_VERSION] = 1  # the version that has a UMID, and no loudness
    if HISTORY in values:
        given = [line.strip().encode() for line in values[HISTORY].split("\n") if line.strip()]
        added = b"".join(line + b"\r\n" for line in given if line not in history.splitlines())
        history = added + history if given else b""
    return _joined(fixed, history + input_line * (b"A=PCM" not in history), len(data))


def ixml_with_values(xml: bytes, data: bytes, values: Mapping[str, str]) -> bytes:
    """Where iXML has a copy of a field that `values` sets, make it agree with the new chunk `data`."""
    texts = {name: value.encode() for name, value in values.items() if name in BEXT_FIELDS}
    if HISTORY in values:
        texts[HISTORY] = _parts(data)[1]
    if "time_reference" in values:
        high, low = divmod(int(values["time_reference"] or 0), 2**32)
        texts |= {"time_reference_high": b"%d" % high, "time_reference_low": b"%d" % low}
    for name, text in texts.items():
        element = b"BWF_" + name.upper().encode()
        if found := re.search(rb"<%b>([^<]*)</%b>" % (element, element), xml):
            xml = (
                xml[: found.start(1)]
                + escape(text.decode("latin-1"), quote=False).encode("latin-1")
                + xml[found.end(1) :]
            )
    return xml


def _stored(name: str, value: str) -> bytes:
    if name == "time_reference":
        return int(value or 0).to_bytes(8, "little")
    return bytes.fromhex(value) if name == "umid" else value.replace("\n", "\r\n").encode()


def _version(fixed: bytearray) -> int:
    return int.from_bytes(fixed[_VERSION : _VERSION + 2], "little")


def _parts(data: bytes) -> tuple[bytearray, bytes]:
    """The fields of fixed size, and the whole lines of CodingHistory."""
    history = data[_HISTORY:].split(b"\0")[0]
    ending = b"\r\n" if history and not history.endswith(b"\n") else b""
    return bytearray(data[:_HISTORY].ljust(_HISTORY, b"\0")), history + ending


def _joined(fixed: bytearray, history: bytes, old_size: int) -> bytes:
    """New lines go in any padding that the recorder reserved, so that the samples keep their offset in the file."""
    return (bytes(fixed) + history + bytes(len(history) % 2)).ljust(old_size, b"\0")
