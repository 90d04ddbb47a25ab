"""The checksums that containers carry."""

import hashlib
import zlib
from collections.abc import Iterator
from typing import IO

import numpy as np
from numpy.typing import NDArray

from restore_cli.dsp.jit import kernel

_BLOCK_BYTES = 2**20
_BIT_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def file_blocks(file: IO[bytes], start: int, stop: int, size: int = _BLOCK_BYTES) -> Iterator[bytes]:
    for position in range(start, stop, size):
        file.seek(position)
        yield file.read(min(size, stop - position))


def md5(file: IO[bytes], start: int, stop: int) -> bytes:
    digest = hashlib.md5(usedforsecurity=False)
    for block in file_blocks(file, start, stop):
        digest.update(block)
    return digest.digest()


def ogg_crc(page: bytes) -> bytes:
    """A page's CRC, as the bytes that it stores. It is zlib's CRC-32, but with bits reversed and no inversion."""
    return (zlib.crc32(page.translate(_BIT_REVERSED), 0xFFFFFFFF) ^ 0xFFFFFFFF).to_bytes(4).translate(_BIT_REVERSED)


def mpeg_crc(data: bytes, bits: int) -> int:
    """The CRC of the first `bits` of a frame's protected part (ISO 11172-3, 2.4.3.1)."""
    return _crc16(np.frombuffer(data, np.uint8), min(bits, 8 * len(data)), 0xFFFF)


def lame_crc(blocks: Iterator[bytes]) -> int:
    """The CRC in LAME's header: the polynomial of `mpeg_crc`, but starting from zero and with bits reversed."""
    crc = 0
    for block in blocks:
        crc = _crc16(np.frombuffer(block.translate(_BIT_REVERSED), np.uint8), 8 * len(block), crc)
    return int.from_bytes(crc.to_bytes(2).translate(_BIT_REVERSED), "little")


@kernel
def _crc16(data: NDArray[np.uint8], bits: int, crc: int) -> int:
    for place in range(bits):
        bit = np.int64(data[place >> 3]) >> (7 - (place & 7))
        crc = int((crc << 1 ^ 0x8005 * ((crc >> 15 ^ bit) & 1)) & 0xFFFF)
    return crc
