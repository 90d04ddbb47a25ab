"""Writing a patched copy of a recording, in its own container or another."""

from collections.abc import Iterable
from dataclasses import replace
from typing import IO, NamedTuple

import numpy as np

from restore_cli.arrays import Floats, Ints
from restore_cli.audio import flac
from restore_cli.audio.chunks import Chunked
from restore_cli.audio.metadata import kind_of
from restore_cli.audio.recording import Recording
from restore_cli.audio.samples import SampleFormat
from restore_cli.errors import RestoreError


def stored_format(recording: Recording, kind: str) -> SampleFormat:
    """How a container of `kind` stores the recording's samples without loss."""
    own = recording.format
    if kind_of(recording.container) == kind:
        return own
    subtype = own.subtype
    if own.width == 1 and not own.is_companded:
        subtype = "PCM_U8" if kind in ("wav", "w64") else "PCM_S8"
    if kind != "flac":
        return replace(own, subtype=subtype, endian="BIG" if kind == "aiff" else "LITTLE")
    subtype = "PCM_24" if recording.lossy else "PCM_16" if own.is_companded else subtype
    if subtype not in flac.SUBTYPES.values() or own.channels > flac.MOST_CHANNELS:
        raise RestoreError(
            f"FLAC cannot hold its {own.channels} channels of {own.bits}-bit {'float' if own.is_float else 'integer'} "
            "samples without loss; write .wav or .w64"
        )
    return replace(own, subtype=subtype, endian="LITTLE")


class Patched(NamedTuple):
    raw: bytes
    changed: Ints | slice  # in the order of storage
    values: Floats  # of those samples, as written


def patch(
    raw: bytes, old: Floats, new: Floats, own: SampleFormat, wanted: SampleFormat, dither_seed: list[int]
) -> Patched:
    """`raw` in the format `wanted`, with only the samples where `new` differs from `old` re-encoded.

    Both are frames by channels. A seed adds triangular dither to those samples.
    """
    differs = new != old
    if own.is_float:
        differs &= ~np.isnan(new)
    if dither_seed:
        # Channels share their dither, so that identical channels stay identical.
        noise = np.random.default_rng(dither_seed).random((2, len(new)), np.float32)
        new = new + ((noise[0] - noise[1]) * wanted.step)[:, None]
    if differs.all():
        values = wanted.quantise(new.ravel())
        return Patched(wanted.encode(values), slice(None), values)
    changed = np.flatnonzero(differs)
    values, sample = wanted.quantise(new.ravel()[changed]), np.dtype((np.void, wanted.width))
    patched = np.frombuffer(raw if wanted == own else _converted(old, wanted), sample).copy()
    patched[changed] = np.frombuffer(wanted.encode(values), sample)
    return Patched(patched.tobytes(), changed, values)


def _converted(samples: Floats, wanted: SampleFormat) -> bytes:
    every_bit = replace(wanted, valid_bits=None)
    return every_bit.encode(every_bit.quantise(samples))


def write_audio(
    out: IO[bytes], container: Chunked | flac.FlacHeader, wanted: SampleFormat, frames: int, blocks: Iterable[bytes]
) -> None:
    """Write front to back, so that `out` may be a pipe."""
    if isinstance(container, flac.FlacHeader):
        flac.write_flac(out, container, wanted, blocks)
        return
    head, tail = container.around(frames * wanted.frame_bytes, frames)
    out.write(head)
    for raw in blocks:
        out.write(raw)
    out.write(tail)
