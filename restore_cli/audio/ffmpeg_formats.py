"""The file formats that are read through FFmpeg, and how each is recognised from its first bytes."""

import re
from enum import Enum, auto
from typing import NamedTuple

HEAD_BYTES = 8192  # enough for five packets of AAC or of a transport stream


class Length(Enum):
    """What a format says about the length of its audio."""

    EXACT = auto()  # the number of frames
    OF_STREAM = auto()  # a duration for each stream
    OF_FILE = auto()  # one duration, which a longer video sets
    NONE = auto()  # nothing; FFmpeg's figure is a guess


class Format(NamedTuple):
    name: str  # for messages: "it is ..."
    demuxer: str  # FFmpeg's name
    length: Length


_AAC, _AAC_HEADER = Format("AAC", "aac", Length.NONE), re.compile(rb"\xff[\xf0\xf1\xf8\xf9]")
_BY_SIGNATURE = {
    rb"....ftyp|\0...(moov|wide|free|skip|pnot)|....mdat": Format("MP4, M4A or QuickTime", "mov", Length.OF_STREAM),
    rb"\x1a\x45\xdf\xa3": Format("Matroska or WebM", "matroska", Length.OF_FILE),
    rb"\x30\x26\xb2\x75": Format("WMA or WMV", "asf", Length.OF_FILE),
    rb"RIFF....AVI ": Format("AVI", "avi", Length.OF_STREAM),
    rb"\x06\x0e\x2b\x34\x02\x05\x01\x01": Format("MXF", "mxf", Length.OF_STREAM),
    rb"FLV\x01": Format("Flash video", "flv", Length.OF_FILE),
    rb"\.RMF|\.ra\xfd": Format("RealMedia", "rm", Length.OF_FILE),
    rb"\0\0\x01\xba|RIFF....CDXA": Format("MPEG video", "mpeg", Length.NONE),
    rb"\x1f\x07\0[\x3f\xbf]": Format("DV", "dv", Length.NONE),
    rb"wvpk": Format("WavPack", "wv", Length.EXACT),
    rb"MAC .\x0f|MAC .\x0e": Format("Monkey's Audio", "ape", Length.EXACT),
    rb"TTA1": Format("True Audio", "tta", Length.EXACT),
    rb"tBaK": Format("TAK", "tak", Length.EXACT),
    rb"ajkg": Format("Shorten", "shn", Length.NONE),
    rb"MPCK": Format("Musepack", "mpc8", Length.OF_STREAM),
    rb"MP\+[\x07\x17]": Format("Musepack", "mpc", Length.OF_STREAM),
    rb"DSD ": Format("DSD", "dsf", Length.OF_STREAM),
    rb"FRM8": Format("DSD", "iff", Length.OF_STREAM),
    rb"ea3\x03|EA3": Format("ATRAC", "oma", Length.NONE),
    rb"[\x02\x03]dss": Format("a dictation in DSS", "dss", Length.NONE),
    rb"#!AMR": Format("AMR", "amr", Length.NONE),
    _AAC_HEADER.pattern: _AAC,
    rb"\x0b\x77...[\x00-\x57]": Format("AC-3", "ac3", Length.NONE),
    rb"\x0b\x77": Format("E-AC-3", "eac3", Length.NONE),
    rb"\x7f\xfe\x80\x01": Format("DTS", "dts", Length.NONE),
    rb"....\xf8\x72\x6f\xba": Format("TrueHD", "truehd", Length.NONE),
}
# Packets of 188 bytes, or 192 from a camcorder, that each begin with G. A capture may begin inside one.
_TRANSPORT_STREAM = re.compile(rb".{0,191}?G(?:(?:[^G].{186}G){4}|(?:[^G].{190}G){4})|G(?:.{187}G){4}", re.DOTALL)


def recognised(head: bytes) -> Format | None:
    """The format of a file that begins with `head`, if it is one that only FFmpeg reads."""
    return next((kind for pattern, kind in _BY_SIGNATURE.items() if re.match(pattern, head, re.DOTALL)), None)


def recognised_capture(head: bytes) -> Format | None:
    """The format of a broadcast that may begin inside a packet. Try it last, since MP2 of a steady tone can match."""
    if _TRANSPORT_STREAM.match(head):
        return Format("an MPEG transport stream", "mpegts", Length.NONE)
    return _AAC if any(_begins_aac_frames(head, found.start()) for found in _AAC_HEADER.finditer(head)) else None


def _begins_aac_frames(data: bytes, position: int) -> bool:
    """Whether four ADTS frames follow each other from `position`. Each header gives its frame's size."""
    for _ in range(4):
        size = int.from_bytes(data[position + 3 : position + 6]) >> 5 & 0x1FFF
        if size < 8 or not _AAC_HEADER.match(data, position):
            return False
        position += size
    return True
