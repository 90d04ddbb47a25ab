"""The header and checksum of one MPEG audio frame (ISO 11172-3 and 13818-3), and the Xing header of a stream."""

import struct
from functools import lru_cache
from typing import NamedTuple

from restore_cli.audio.checksums import lame_crc, mpeg_crc

HEADER_BYTES = 4
LONGEST_FRAME_BYTES = 2881  # 640 kbit/s at 32 kHz, in free format
DECODER_DELAY = 529  # of Layer III, in samples
_CONTINUES_A_TRACK = 0x80  # among the encoding flags of LAME's header
_LOW_RATE_KBPS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_KBPS = {  # by whether it is MPEG-1, and layer
    (True, 1): tuple(range(32, 449, 32)),
    (True, 2): (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    (True, 3): (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    (False, 1): (32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256),
    (False, 2): _LOW_RATE_KBPS,
    (False, 3): _LOW_RATE_KBPS,
}


class Header(NamedTuple):
    layer: int
    rate: int
    channels: int
    kbps: int  # zero in free format, where only the next header shows the size
    padding_bytes: int
    has_crc: bool
    joint_stereo_bound: int  # the first subband whose samples both channels share

    @property
    def stream(self) -> tuple[int, int, int, bool]:
        """The properties that all frames of one stream share."""
        return self.layer, self.rate, self.channels, self.kbps == 0

    @property
    def is_mpeg1(self) -> bool:
        return self.rate >= 32000

    @property
    def samples(self) -> int:
        return 384 if self.layer == 1 else 1152 if self.layer == 2 or self.is_mpeg1 else 576

    @property
    def unpadded_bytes(self) -> int:
        slot = 4 if self.layer == 1 else 1
        return self.samples * 125 * self.kbps // (self.rate * slot) * slot

    @property
    def side_bytes(self) -> int:
        """Layer III's side information."""
        return ((9, 17), (17, 32))[self.is_mpeg1][self.channels - 1]


@lru_cache(1024)
def read_header(data: bytes) -> Header | None:
    if len(data) < HEADER_BYTES or data[0] != 0xFF or data[1] < 0xE0:
        return None
    version, layer, speed, rate, mode = (
        data[1] >> 3 & 3,
        -(data[1] >> 1) % 4,
        data[2] >> 4,
        data[2] >> 2 & 3,
        data[3] >> 6,
    )
    if version == 1 or layer == 0 or speed == 15 or rate == 3:
        return None
    return Header(
        layer,
        (44100, 48000, 32000)[rate] >> (2, 0, 1, 0)[version],
        1 if mode == 3 else 2,
        speed and _KBPS[version == 3, layer][speed - 1],
        (data[2] >> 1 & 1) * (4 if layer == 1 else 1),
        not data[1] & 1,
        4 + 4 * (data[3] >> 4 & 3) if mode == 1 else 32,
    )


def uses_bit_reservoir(header: Header, frame: bytes) -> bool:
    """Whether part of the frame's data is stored in earlier frames. If so, it is not the first of a stream."""
    start = HEADER_BYTES + 2 * header.has_crc
    return header.layer == 3 and int.from_bytes(frame[start : start + 2]) >> (7 if header.is_mpeg1 else 8) > 0


def crc_matches(header: Header, frame: bytes) -> bool:
    protected = frame[2:4] + frame[6:]
    if header.layer == 3:
        bits = 8 * header.side_bytes
    elif header.layer == 1:
        bits = 4 * (32 + (header.channels - 1) * header.joint_stereo_bound)
    else:
        bits = _layer_two_protected_bits(header, frame[6:54])
    return mpeg_crc(protected, 16 + bits) == int.from_bytes(frame[4:6])


def _layer_two_protected_bits(header: Header, data: bytes) -> int:
    """How many bits the CRC covers: the bit allocations, and a two-bit scale factor selector for each that is not 0."""
    kbps = header.kbps // header.channels or 192
    if not header.is_mpeg1:
        widths = [4] * 4 + [3] * 7 + [2] * 19
    elif kbps <= 48:
        widths = [4] * 2 + [3] * (10 if header.rate == 32000 else 6)
    else:
        widths = [4] * 11 + [3] * 12 + [2] * (4 if header.rate == 48000 or kbps <= 80 else 7)
    allocations, used, selectors = int.from_bytes(data.ljust(48, b"\0")), 0, 0
    for subband, width in enumerate(widths):
        for served in (1,) * header.channels if subband < header.joint_stereo_bound else (2,):
            used += width
            if allocations >> 384 - used & (1 << width) - 1:
                selectors += served
    return used + 2 * selectors


class XingHeader(NamedTuple):
    """The Xing or Info header with LAME's extension, which a stream's first frame may hold in place of audio."""

    frames: int | None
    size: int | None  # in bytes, with this frame
    delay: int = 0  # samples that the encoder added before the audio
    padding: int = 0  # and after it
    crc: int = 0  # of the frames that follow; zero if there is none to trust
    crc_size: int = 0  # the stream's size when that was computed


def read_xing_header(header: Header, frame: bytes) -> XingHeader | None:
    position = HEADER_BYTES + header.side_bytes
    if header.layer != 3 or frame[position : position + 4] not in (b"Xing", b"Info") or any(frame[6:position]):
        return None
    frame = frame.ljust(200, b"\0")
    flags, position, values = frame[position + 7], position + 8, []
    for bit, size in enumerate((4, 4, 100, 4)):  # frames, bytes, seek table, quality
        is_present = flags >> bit & 1
        values.append(int.from_bytes(frame[position : position + 4]) if is_present else 0)
        position += size * is_present
    xing = XingHeader(values[0] or None, values[1] or None)
    if not frame[position]:  # the encoder's name starts LAME's extension
        return xing
    delay, padding = divmod(int.from_bytes(frame[position + 21 : position + 24]), 2**12)
    size, crc, own_crc = struct.unpack_from(">IHH", frame, position + 28)
    # The header has a checksum of its own. LAME's covers the bytes before it, and FFmpeg's always covers 190.
    covered = frame[: position + 34]
    is_intact = own_crc in (lame_crc(iter([covered])), lame_crc(iter([covered.ljust(190, b"\0")])))
    # With --nogap, LAME's checksum runs on from the track before, so it cannot be checked from this file alone.
    is_checkable = is_intact and not frame[position + 19] & _CONTINUES_A_TRACK
    return xing._replace(delay=delay, padding=padding, crc=crc * is_checkable, crc_size=size)


def vbri_frames(frame: bytes) -> int:
    """The frame count in Fraunhofer's VBRI header, or zero. It includes the header's frame, which plays as silence."""
    return int.from_bytes(frame[50:54]) if frame[36:40] == b"VBRI" else 0
