"""Tags as users state them: the name that each spelling stands for, and the values that the fields of bext can hold."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, time

from restore_cli.basics.errors import shown

# The fields of WAV's INFO list, with their names as tags.
INFO_NAMES = {
    b"INAM": "title",
    b"IART": "artist",
    b"IPRD": "album",
    b"ICRD": "date",
    b"IGNR": "genre",
    b"ICMT": "comment",
    b"ICOP": "copyright",
    b"ITRK": "tracknumber",
    b"ISFT": "software",
    b"IARL": "archival_location",
    b"ICMS": "commissioned",
    b"IENG": "engineer",
    b"IKEY": "keywords",
    b"ILNG": "language",
    b"IMED": "medium",
    b"ISBJ": "subject",
    b"ISRC": "source",  # who supplied the recording; despite its name, not the ISRC code
    b"ISRF": "source_form",
    b"ITCH": "technician",
}
COMMENT_NAME = re.compile("[ -<>-}]+")  # what Vorbis comments allow, which every other container does too
# The offset and size in bytes of each field of a bext chunk (EBU Tech 3285). CodingHistory follows them.
BEXT_FIELDS = {
    "description": (0, 256),
    "originator": (256, 32),
    "originator_reference": (288, 32),
    "origination_date": (320, 10),
    "origination_time": (330, 8),
    "time_reference": (338, 8),
    "umid": (348, 64),
}
HISTORY = "coding_history"
MOST_TAG_BYTES = 2**15  # a record holds them several times, and has a limit of its own

_NOT_LETTERS = re.compile("[ _-]")
_USUAL_NAMES = (*INFO_NAMES.values(), *BEXT_FIELDS, HISTORY, "albumartist", "tracktotal", "discnumber", "disctotal")
_NAMES = {
    **{key.decode().lower(): name for key, name in INFO_NAMES.items() if key != b"ISRC"},
    **{_NOT_LETTERS.sub("", name): name for name in _USUAL_NAMES},
    "disc": "discnumber",
    "encoder": "software",
    "reference": "originator_reference",
    "totaldiscs": "disctotal",
    "totaltracks": "tracktotal",
    "track": "tracknumber",
    "year": "date",
}
_PICTURE_NAMES = ("cover", "coverart", "artwork", "picture", "metadata_block_picture")
_MEASURED_PREFIXES = ("replaygain_", "r128_", "mp3gain_", "itunsmpb", "itunnorm", "waveformatextensible_")
_UNDECODED = re.compile("[\ud800-\udfff\ufffd]")  # what bytes that are not UTF-8 became when they were read
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f]")
_DATE = re.compile(r"(\d{4})(?:[-_:./ ](\d\d?)(?:[-_:./ ](\d\d?))?|(\d\d)(\d\d))?", re.ASCII)
_TIME = re.compile(r"(\d\d?)[-_:. ](\d\d)(?:[-_:. ](\d\d))?", re.ASCII)


def parse_tags(given: object) -> dict[str, str]:
    """From a mapping, or from one or several of `KEY=VALUE`. An empty value stands for removing that tag.

    A later value replaces an earlier, but each of CodingHistory is a further line.
    """
    tags: dict[str, str] = {}
    for key, typed in given.items() if isinstance(given, Mapping) else map(_pair, _several(given)):
        name = tag_name(str(key))
        texts = [] if typed is None else map(str, _several(typed))
        value = _checked(name, ("\n" if name == HISTORY else "; ").join(texts))
        tags[name] = f"{tags[name]}\n{value}" if name == HISTORY and value and tags.get(name) else value
    if sum(len(f"{name}={value}".encode()) + 8 for name, value in tags.items()) > MOST_TAG_BYTES:
        raise ValueError(f"together they are over the limit of {MOST_TAG_BYTES // 1024} KiB")
    return tags


def _several(given: object) -> Iterable[object]:
    return given if isinstance(given, list | tuple) else [given]


def _pair(word: object) -> tuple[str, str]:
    key, sign, value = str(word).partition("=")
    if not sign:
        raise ValueError(f"{shown(key)} is not KEY=VALUE; write it like title='Side A'")
    return key, value


def tag_name(key: str) -> str:
    """The usual name, in lower case. Those of BWF MetaEdit work too, such as OriginatorReference and INAM."""
    name = key.strip().lower()
    if not COMMENT_NAME.fullmatch(name) or len(name) > 64:
        raise ValueError(f"{shown(key)} cannot name a tag; use up to 64 ASCII letters, digits and spaces")
    if name in _PICTURE_NAMES:
        raise ValueError(f"{name} would be stored as text, since a tag cannot name a picture; leave it out")
    if name.startswith(_MEASURED_PREFIXES):
        raise ValueError(f"{name} describes the samples, which a run may change; set it afterwards, with a tagger")
    return _NAMES.get(_NOT_LETTERS.sub("", name), name)


def _checked(name: str, typed: str) -> str:
    value = re.sub("\r\n?", "\n", typed).strip()
    if _UNDECODED.search(value):
        raise ValueError(f"{name} {shown(value)} has bytes that are not UTF-8; save or type it as UTF-8")
    if _CONTROL.search(value):
        raise ValueError(f"{name} {shown(value)} has a control character; remove it")
    if not value or name not in BEXT_FIELDS:
        return value
    if name == "origination_date":
        return _date(value)
    if name == "origination_time":
        return _time(value)
    if name == "time_reference":
        if not re.fullmatch("[0-9]{1,18}", value):
            raise ValueError(f"{name} {shown(value)} is not a whole number; give the samples since midnight")
    elif name == "umid":
        if not re.fullmatch("([0-9A-F]{64}){1,2}", value := re.sub(r"^0X|[\s.-]", "", value.upper())):
            raise ValueError(f"{name} {shown(typed)} is not 64 or 128 hexadecimal digits")
    elif (size := len(value.replace("\n", "\r\n").encode())) > BEXT_FIELDS[name][1]:
        raise ValueError(
            f"{name} {shown(value)} takes {size} bytes, and bext has room for {BEXT_FIELDS[name][1]}; "
            "shorten it, and put the rest in comment"
        )
    return value


def _date(value: str) -> str:
    """FADGI's guideline allows a year alone, or a year and month."""
    if found := _DATE.fullmatch(value):
        numbers = [int(each) for each in found.groups() if each]
        with suppress(ValueError):
            return "-".join(date(*[*numbers, 1, 1][:3]).isoformat().split("-")[: len(numbers)])
    raise ValueError(f"origination_date {shown(value)} is not a date with the year first, like 1987-06-21")


def _time(value: str) -> str:
    if found := _TIME.fullmatch(value):
        with suppress(ValueError):
            return time(int(found[1]), int(found[2]), int(found[3] or 0)).isoformat()
    raise ValueError(f"origination_time {shown(value)} is not a time of the 24-hour clock, like 14:30:00")
