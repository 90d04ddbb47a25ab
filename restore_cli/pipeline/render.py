"""The last pass: the audio, quantised once and written. With no transform, it is a patched copy of the input."""

import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, NamedTuple

import numpy as np

from restore_cli.audio import lossy
from restore_cli.audio.conversion import Described, only_tags
from restore_cli.audio.metadata import carry, file_type_of, plain_wave, refreshed
from restore_cli.audio.output import patch, stored_format, write_audio
from restore_cli.audio.recording import Recording
from restore_cli.audio.samples import SampleFormat
from restore_cli.audio.tagging import notes_on_tags, stated_over, tagged, with_tags
from restore_cli.audio.timing import Timing, retimed
from restore_cli.basics.errors import RestoreError
from restore_cli.basics.version import __version__
from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.layer import Layer, layers_between
from restore_cli.pipeline.target import Target, enter_lowering, peak_of, quantised_blocks, target_for
from restore_cli.pipeline.transformed import input_frame, moves_time, nearest_output_frame, transforms_of, untransformed
from restore_cli.streaming.blocks import blocks
from restore_cli.streaming.source import Source, block_frames, is_corrupt, read_sound

CODING_MARGIN = 0.98  # coding again at a lower level moves the peaks a little


class Taken(NamedTuple):
    """What one block lost."""

    raw: bytes  # for --removed
    samples: int
    energy: float


def render(
    recording: Recording,
    source: Source,
    context: Context,
    file_type: str,
    out: IO[bytes],
    removed: IO[bytes] | None,
    piped: bool,
) -> None:
    """Write `source` with the recording's metadata, and to `removed` what the repairs took from the recording."""
    bits = context.settings.bits
    stored = stored_format(recording, file_type, source.channels, source.rate, bits)
    labelled = with_tags(recording, (context.settings.tags or {}) | dict(recording.extras.stated.fields))
    context.ledger.notes += lossy.bitrate_notes(file_type, stored, context.settings.bitrate)
    context.ledger.notes += notes_on_tags(labelled, file_type)
    if file_type in lossy.CODINGS:
        _compare(recording, source, context, removed)
        _write_lossy(_with_times_of(source, labelled, context), source, context, file_type, stored, out)
        return
    is_requantised = bool(bits) and (stored.subtype, stored.bits) != (recording.format.subtype, recording.format.bits)
    layers = None if is_requantised else layers_between(recording, source)
    target = target_for(
        source,
        context,
        stored,
        may_clip=layers is None or recording.lossy or any(layer.raises_peaks for layer in layers),
        may_float=file_type in ("wav", "w64") and not bits,
        is_patch=layers is not None,
    )
    depth = [target.words] * is_requantised
    context.ledger.notes += depth
    moved = _with_times_of(source, labelled, context)
    container, lost = tagged(carry(moved, file_type, target.format, source.frames), moved)
    _enter_lost(context, file_type, lost)
    is_changed = layers is None or target.gain != 1 or any(layer.changes(0, source.frames) for layer in layers)
    if is_changed:
        done = [" ".join(context.ledger.totals.repairs), *(each.words for each in reversed(transforms_of(source)))]
        history = "; ".join(filter(None, [f"restore {__version__}", context.settings.method, *done, *depth]))
        container = refreshed(container, target.format, history)

    if layers is None:
        _compare(recording, source, context, removed)
        raw = quantised_blocks(source, context, target)
    else:
        work = partial(_patched_block, recording, layers, target, removed is not None)
        patched = context.workers.map("writing", work, blocks(recording, block_frames(recording)))
        raw = _accounted(patched, recording, context, removed)
    is_tagged = not labelled.extras.stated.is_empty
    if is_changed or is_tagged or piped or recording.lossy or file_type_of(recording.container) != file_type:
        write_audio(out, container, target.format, source.frames, raw)
    else:
        out.writelines(recording.file_bytes())
        _drain(raw if removed else ())


def _write_lossy(
    recording: Recording, source: Source, context: Context, file_type: str, stored: SampleFormat, out: IO[bytes]
) -> None:
    """Coding raises peaks, and players clip them. So it is done again, lower, until the decoded audio fits."""
    if not source.frames:
        raise RestoreError(f"{lossy.CODINGS[file_type].name} cannot hold audio with no samples; write .wav")
    audio = Described(stored, source.frames, recording.extras.speakers)
    tags = stated_over(only_tags(recording, audio), recording.extras.stated, keeps_id3=file_type == "mp3")
    tags, lost = lossy.fitted(file_type, tags)
    _enter_lost(context, file_type, lost)
    encoding = lossy.Encoding(file_type, stored, source.frames, context.settings.bitrate)
    gain = 1 / max(1, peak_of(source, context))
    while True:
        with tempfile.TemporaryFile() as spool:
            raw = quantised_blocks(source, context, Target(stored, gain, None, is_encoded=True))
            peak = lossy.encode(spool, encoding, raw)
            if peak <= 1:
                lossy.write_tagged(out, spool, encoding, tags)
                break
        gain *= CODING_MARGIN / peak
    if gain < 1:
        enter_lowering(context, gain, "its peaks when it is decoded")


def _compare(recording: Recording, source: Source, context: Context, removed: IO[bytes] | None) -> None:
    work = partial(_compared_block, recording, untransformed(source), removed is not None)
    results = context.workers.map("comparing", work, blocks(recording, block_frames(recording)))
    _drain(_accounted(results, recording, context, removed))


def _enter_lost(context: Context, file_type: str, lost: list[str]) -> None:
    if lost:
        names = ", ".join(dict.fromkeys(lost))[:2000]
        context.ledger.notes.append(f"{file_type.upper()} cannot carry this metadata: {names}")


def _with_times_of(source: Source, recording: Recording, context: Context) -> Recording:
    if not moves_time(source):
        return recording
    timing = Timing(recording.rate, source.rate, partial(nearest_output_frame, source), input_frame(source, 0))
    moved, unmoved = retimed(recording, timing)
    if unmoved:
        context.ledger.notes.append(f"any times in this metadata are still the input's: {', '.join(unmoved)[:2000]}")
    return moved


def _patched_block(
    recording: Recording, layers: list[Layer], target: Target, with_removed: bool, block: range
) -> tuple[bytes, Taken]:
    own, raw = recording.format, recording.raw(block.start, block.stop)
    if target.format == own and target.gain == 1 and not any(each.changes(block.start, block.stop) for each in layers):
        return raw, Taken(bytes(4 * len(block) * own.channels * with_removed), 0, 0.0)
    old = own.decode(raw)
    new = old.copy()
    for layer in layers:
        layer.lay_over(new.T, block.start)
    if target.gain != 1:
        new *= target.gain
    raw, written = patch(raw, old, new, own, target.format, target.dither(block))
    if own.is_float:
        old[is_corrupt(old)], written[is_corrupt(written)] = 0, 0
    return raw, _taken(np.subtract(old, written, out=old), with_removed)


def _compared_block(recording: Recording, repaired: Source, with_removed: bool, block: range) -> tuple[bytes, Taken]:
    before, after = (read_sound(each, block.start, block.stop) for each in (recording, repaired))
    return b"", _taken((before - after).T, with_removed)


def _taken(difference: Floats, with_removed: bool) -> Taken:
    flat = difference.ravel()
    raw = flat.astype("<f4").tobytes() if with_removed else b""
    return Taken(raw, int(np.count_nonzero(flat != 0)), float(flat @ flat))


def _accounted(
    results: Iterable[tuple[bytes, Taken]], recording: Recording, context: Context, removed: IO[bytes] | None
) -> Iterator[bytes]:
    """Pass each block on, while what it lost goes to the totals and to `removed`."""
    totals, energy, frames = context.ledger.totals, 0.0, recording.frames
    if removed:
        floats = SampleFormat(recording.rate, recording.channels, "FLOAT")
        removed.write(plain_wave(floats, frames).around(frames * floats.frame_bytes, frames)[0])
    for raw, taken in results:
        totals.changed_samples += taken.samples
        energy += taken.energy
        if removed:
            removed.write(taken.raw)
        yield raw
    if energy:
        totals.removed_dbfs = round(float(10 * np.log10(energy / frames / recording.channels)), 1)


def _drain(results: Iterable[bytes]) -> None:
    for _ in results:
        pass
