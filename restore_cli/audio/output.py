"""Writing a patched copy of a recording, in its own container or another."""

from collections.abc import Iterable
from dataclasses import replace
from typing import IO, NamedTuple

import numpy as np

from restore_cli.audio import flac, lossy
from restore_cli.audio.chunks import Chunked
from restore_cli.audio.metadata import file_type_of
from restore_cli.audio.recording import Recording
from restore_cli.audio.samples import SampleFormat, pcm_subtype
from restore_cli.basics.errors import RestoreError
from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.dsp.jit import kernel

SUBTYPES_BY_BITS = {"16": "PCM_16", "24": "PCM_24", "float": "FLOAT"}


def stored_format(
    recording: Recording, file_type: str, channels: int | None = None, rate: int | None = None, bits: str | None = None
) -> SampleFormat:
    """The sample format for an output of `file_type`. It loses nothing but by `channels`, `rate` or `bits`."""
    own = replace(recording.format, channels=channels or recording.channels, rate=rate or recording.rate)
    if file_type in lossy.CODINGS:
        lossy.check(file_type, own)
        return SampleFormat(own.rate, own.channels, "FLOAT")
    if bits:
        own = replace(own, subtype=SUBTYPES_BY_BITS[bits], valid_bits=None)
    if file_type == "flac" and not flac.can_hold_rate(own.rate):
        raise RestoreError(
            f"FLAC cannot be written at its sample rate of {own.rate} Hz: above 65,535 Hz it takes only multiples of "
            f"10 Hz, up to {flac.HIGHEST_RATE:,}; write .wav or .w64"
        )
    is_recoded = own.subtype != recording.format.subtype and file_type in ("flac", "aiff")
    if file_type_of(recording.container) == file_type and not is_recoded:
        return own
    if not (own.is_float or own.is_companded or bits):
        # Drop bytes that no sample uses, as with 24 bits in four: AIFF and FLAC forbid them, and FFmpeg misreads WAV's.
        used = 8 * own.width if recording.uses_spare_bits else own.bits
        subtype = pcm_subtype(-(-used // 8), "PCM_U8" if file_type in ("wav", "w64") else "PCM_S8") or own.subtype
        own = replace(own, subtype=subtype, valid_bits=used if used % 8 else None)
    if file_type != "flac":
        return replace(own, endian="BIG" if file_type == "aiff" else "LITTLE")
    subtype = "PCM_24" if recording.lossy and not bits else "PCM_16" if own.is_companded else own.subtype
    if subtype not in flac.SUBTYPES.values() or own.channels > flac.MOST_CHANNELS:
        raise RestoreError(
            f"FLAC cannot hold its {own.channels} channels of {own.bits}-bit {'float' if own.is_float else 'integer'} "
            f"samples without loss; write .wav or .w64{', or give --bits 24' * (own.channels <= flac.MOST_CHANNELS)}"
        )
    return replace(own, subtype=subtype, endian="LITTLE")


class Patched(NamedTuple):
    raw: bytes
    written: Floats  # the values that `raw` stands for


def patch(
    raw: bytes, old: Floats, new: Floats, own: SampleFormat, wanted: SampleFormat, dither_seed: list[int]
) -> Patched:
    """`raw` in the format `wanted`, with only the samples where `new` differs from `old` quantised again.

    `old` and `new` are frames by channels, and `new` is overwritten. A seed adds triangular dither to those samples.
    """
    if not (wanted.is_float or wanted.is_companded):
        # Channels share their dither, so that identical channels stay identical.
        noise = np.random.default_rng(dither_seed).random((2, len(new) * bool(dither_seed)), np.float32)
        _round_changes(old, new, wanted.step, noise[0] - noise[1], own.is_float)
        return Patched(wanted.encode(new), new)
    # These formats have several codes for one value (zeros and NaNs), so unchanged bytes are copied.
    sample = np.dtype((np.void, wanted.width))
    patched = np.frombuffer(wanted.encode(new), sample)
    if wanted == own:
        patched = np.where((new == old).ravel() | np.isnan(new).ravel(), np.frombuffer(raw, sample), patched)
    return Patched(patched.tobytes(), wanted.decode(patched.tobytes()))


@kernel
def _round_changes(old: Floats, new: Floats, step: float, dither: Singles, everywhere: bool) -> None:
    """Round and clip in place the samples of `new` that differ from `old`, or all of them if `everywhere`."""
    for t in range(len(new)):
        offset = dither[t] if len(dither) else 0.0
        for channel in range(new.shape[1]):
            if everywhere or new[t, channel] != old[t, channel]:
                new[t, channel] = min(max(np.rint(new[t, channel] / step + offset) * step, -1.0), 1 - step)


def write_audio(
    out: IO[bytes], container: Chunked | flac.FlacHeader, wanted: SampleFormat, frames: int, blocks: Iterable[bytes]
) -> None:
    """Write the whole file without seeking, so that `out` may be a pipe."""
    if isinstance(container, flac.FlacHeader):
        flac.write_flac(out, container, wanted, blocks)
        return
    head, tail = container.around(frames * wanted.frame_bytes, frames)
    out.write(head)
    for raw in blocks:
        out.write(raw)
    out.write(tail)
