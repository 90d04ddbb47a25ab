"""Which speaker each channel feeds, as WAV's mask, and how the other containers say it."""

import re
import struct
from collections.abc import Iterable
from typing import NamedTuple

from restore_cli.audio.tags import Field

MASK_TAG = "waveformatextensible_channel_mask"
# By channel count: RFC 9639, 9.1.3, with the side speakers that flac and FFmpeg take it to mean.
_FLAC_MASKS = {1: 0x4, 2: 0x3, 3: 0x7, 4: 0x33, 5: 0x607, 6: 0x60F, 7: 0x70F, 8: 0x63F}
# By channel count (Vorbis I, 4.3.9): the mask, and for each channel in WAV's order, its index in the stream.
VORBIS_ORDERS = {
    3: (0x7, [0, 2, 1]),
    4: (0x33, [0, 1, 2, 3]),
    5: (0x37, [0, 2, 1, 3, 4]),
    6: (0x3F, [0, 2, 1, 5, 3, 4]),
    7: (0x70F, [0, 2, 1, 6, 5, 3, 4]),
    8: (0x63F, [0, 2, 1, 7, 5, 6, 3, 4]),
}
# The masks of those Core Audio layout tags whose channels are in WAV's order. Tag 1 means that a mask follows.
_APPLE_MASKS = {100: 0x4, 101: 0x3, 108: 0x33, 113: 0x7, 115: 0x107, 117: 0x37, 121: 0x3F}
_APPLE_MASKS |= {131: 0x103, 132: 0x603, 133: 0xB, 134: 0x10B, 135: 0x60B, 136: 0xF, 137: 0x10F}
_APPLE_BY_MASK = 1


class Speakers(NamedTuple):
    mask: int | None = None  # None: not stated. Zero: the channels feed no speakers
    ambisonic: bool = False

    def says_more_than_count(self, channels: int) -> bool:
        """Whether a header must state the mask, because it is more than plain mono or stereo."""
        return self.mask is not None and (channels > 2 or self.mask not in (0, _FLAC_MASKS[channels]))


def usual_mask(channels: int) -> int:
    return _FLAC_MASKS.get(channels, 0)


def from_flac(fields: Iterable[Field], channels: int) -> Speakers:
    for name, value in fields:
        if name == MASK_TAG and re.fullmatch("0x0*[0-9a-f]{1,8}", value.lower()):
            return Speakers(int(value, 16))
    return Speakers(_FLAC_MASKS.get(channels))


def flac_fields(speakers: Speakers, channels: int) -> list[Field]:
    is_needed = speakers.says_more_than_count(channels) and speakers.mask != _FLAC_MASKS[channels]
    return [(MASK_TAG, f"0x{speakers.mask:04X}")] if is_needed else []


def from_apple(layout: bytes, channels: int) -> Speakers:
    """From the channel layout of AIFF or CAF. The mask is None if it cannot express that layout."""
    name, _, bitmap = struct.unpack(">HHI", layout[:8].ljust(8, b"\0"))
    mask = bitmap if name == _APPLE_BY_MASK else _APPLE_MASKS.get(name, 0)
    return Speakers(mask if mask.bit_count() == channels else None)


def apple_layout(speakers: Speakers, channels: int) -> bytes | None:
    if speakers.mask and speakers.says_more_than_count(channels) and speakers.mask.bit_count() == channels:
        return struct.pack(">HHII", _APPLE_BY_MASK, 0, speakers.mask, 0)
    return None
