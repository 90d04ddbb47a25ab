"""Four-byte samples that a WAV's header calls ordinary integers, and that are not.

Cool Edit and Audition wrote floats under such a header, with full scale at 2**15 or 2**23. ALSA's S24_LE has 24 bits
in the low three bytes, where WAV has them in the high three. Each is rewritten in standard form, with the same values.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Literal

import numpy as np

from restore_cli.audio import wave
from restore_cli.audio.checksums import file_blocks
from restore_cli.audio.chunks import Scan
from restore_cli.audio.samples import SampleFormat
from restore_cli.audio.spool import Extras, Spool

Coding = Literal["float", "low"]

_COOL_EDIT_EXTENSION = b"\2\0\1\0"  # ends the format chunk: two extra bytes, which hold the number 1
_SAMPLES_TO_JUDGE = 2**16  # not counting zeros
# The range of real floats with full scale at 2**23. An integer misread as a float is far smaller, or NaN if negative.
_QUIETEST_FLOAT, _LOUDEST_FLOAT = 2.0**-60, 2.0**30


def true_coding(file: IO[bytes], found: Scan, stated: SampleFormat) -> Coding | None:
    """None if the samples are what the header says."""
    container = found.container
    if stated.subtype != "PCM_32" or container.order == ">" or wave.is_extensible(container):
        return None
    if stated.bits == 32 and (container.find(b"fmt ") or b"")[16:20] == _COOL_EDIT_EXTENSION:
        return "float"
    return _coding_of_24_bits(_words(file, found, stated)) if stated.bits == 24 else None


def decode(file: IO[bytes], found: Scan, stated: SampleFormat, coding: Coding, spool: Spool, extras: Extras) -> None:
    spool.begin(replace(stated, subtype="FLOAT" if coding == "float" else "PCM_24", valid_bits=None))
    full_scale = 2.0**15 if stated.bits == 32 else 2.0**23
    for block in _words(file, found, stated):
        with np.errstate(invalid="ignore"):  # converting a signalling NaN would warn
            values = (block.view("<f4") if coding == "float" else block << 8 >> 8).astype(np.float64) / full_scale
            spool.write(spool.format.encode(values))
    what = "Cool Edit's floats" if coding == "float" else "24 bits in the low bytes of 32"
    extras.notes.append(f"its samples are {what}; a repaired copy holds the same values in the standard form")


def _words(file: IO[bytes], found: Scan, stated: SampleFormat) -> Iterator[np.ndarray]:
    stop = found.audio_offset + found.audio_size // stated.frame_bytes * stated.frame_bytes
    blocks = file_blocks(file, found.audio_offset, stop, 2**14 * stated.frame_bytes)
    return (np.frombuffer(block, "<i4") for block in blocks)


def _coding_of_24_bits(blocks: Iterator[np.ndarray]) -> Coding | None:
    """Floats, and integers in the low or the high three bytes, all have the same header. So the samples decide."""
    nonzero = np.empty(0, "<i4")
    for block in blocks:
        nonzero = np.append(nonzero, block[block << 1 != 0])  # the shift also leaves out a float's minus zero
        if len(nonzero) >= _SAMPLES_TO_JUDGE:
            break
    if not len(nonzero):
        return None
    with np.errstate(invalid="ignore"):
        sizes = np.abs(nonzero.view("<f4"))
        if np.mean((sizes > _QUIETEST_FLOAT) & (sizes < _LOUDEST_FLOAT)) > 0.9:
            return "float"
    fits_low = (nonzero << 8 >> 8 == nonzero).all() or not (nonzero >> 24).any()
    return "low" if fits_low and (nonzero & 0xFF).any() else None
