"""The last pass: the audio, quantised once and written. With no transform, it is a patched copy of the input."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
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
from restore_cli.audio.tags import Tags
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


class Piece(NamedTuple):
    """One file to write: the whole output, or a track."""

    labelled: Recording  # the input, with any tags that are this file's own. Only its metadata is read
    frames: range  # of the output; the pieces follow one another
    writing: Callable[[], AbstractContextManager[IO[bytes]]]
    is_track: bool = False


def render(
    recording: Recording,
    source: Source,
    context: Context,
    file_type: str,
    pieces: Sequence[Piece],
    removed: IO[bytes] | None,
    piped: bool,
) -> None:
    """Write `source` with the recording's metadata, and to `removed` what the repairs took from the recording.

    The pieces are cut from one stream of samples, so they share its gain and its dither.
    """
    bits = context.settings.bits
    stored = stored_format(recording, file_type, source.channels, source.rate, bits)
    pieces = [piece._replace(labelled=_metadata_of(piece, source, context)) for piece in pieces]
    context.ledger.notes += lossy.bitrate_notes(file_type, stored, context.settings.bitrate)
    context.ledger.notes += notes_on_tags(pieces[0].labelled, file_type)
    if file_type in lossy.CODINGS:
        _compare(recording, source, context, removed)
        _write_lossy(pieces, source, context, file_type, stored)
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
    is_changed = layers is None or target.gain != 1 or any(layer.changes(0, source.frames) for layer in layers)
    done = [" ".join(context.ledger.totals.repairs), *(each.words for each in reversed(transforms_of(source)))]
    history = [f"restore {__version__}", context.settings.method, *done, *depth, "split" * pieces[0].is_track]

    if layers is None:
        _compare(recording, source, context, removed)
        raw = quantised_blocks(source, context, target)
    else:
        work = partial(_patched_block, recording, layers, target, removed is not None)
        patched = context.workers.map("writing", work, blocks(recording, block_frames(recording)))
        raw = _accounted(patched, recording, context, removed)
    is_tagged = not pieces[0].labelled.extras.stated.is_empty
    is_copy = not (
        is_changed or is_tagged or piped or recording.lossy or file_type_of(recording.container) != file_type
    )
    for piece, own in _shared_out(raw, pieces, target.format):
        container, lost = tagged(carry(piece.labelled, file_type, target.format, len(piece.frames)), piece.labelled)
        _enter_lost(context, file_type, lost)
        if is_changed or piece.is_track:
            container = refreshed(container, target.format, "; ".join(filter(None, history)))
        with piece.writing() as out:
            if is_copy:
                out.writelines(recording.file_bytes())
                _drain(own if removed else ())
            else:
                write_audio(out, container, target.format, len(piece.frames), own)


def _write_lossy(
    pieces: Sequence[Piece], source: Source, context: Context, file_type: str, stored: SampleFormat
) -> None:
    """Coding raises peaks, and players clip them. So it is done again, lower, until all the decoded audio fits."""
    if not source.frames:
        raise RestoreError(f"{lossy.CODINGS[file_type].name} cannot hold audio with no samples; write .wav")
    encodings = [lossy.Encoding(file_type, stored, len(piece.frames), context.settings.bitrate) for piece in pieces]
    gain = 1 / max(1, peak_of(source, context))
    while True:
        with ExitStack() as stack:
            spools = [stack.enter_context(tempfile.TemporaryFile()) for _ in pieces]
            raw = quantised_blocks(source, context, Target(stored, gain, None, is_encoded=True))
            owns = (own for _, own in _shared_out(raw, pieces, stored))
            peak = max(map(lossy.encode, spools, encodings, owns))
            if peak <= 1:
                for piece, spool, encoding in zip(pieces, spools, encodings):
                    with piece.writing() as out:
                        lossy.write_tagged(out, spool, encoding, _lossy_tags(piece.labelled, encoding, context))
                break
        gain *= CODING_MARGIN / peak
    if gain < 1:
        enter_lowering(context, gain, "its peaks when it is decoded")


def _lossy_tags(labelled: Recording, encoding: lossy.Encoding, context: Context) -> Tags:
    file_type, audio = encoding.file_type, Described(encoding.format, encoding.frames, labelled.extras.speakers)
    tags = stated_over(only_tags(labelled, audio), labelled.extras.stated, keeps_id3=file_type == "mp3")
    tags, lost = lossy.fitted(file_type, tags)
    _enter_lost(context, file_type, lost)
    return tags


def _shared_out(
    raw: Iterator[bytes], pieces: Sequence[Piece], stored: SampleFormat
) -> Iterator[tuple[Piece, Iterator[bytes]]]:
    """Each piece with its own part of the stream, which must be read before the next piece's."""
    left = b""

    def taken(size: int) -> Iterator[bytes]:
        nonlocal left
        while size:
            block = left or next(raw)
            block, left = block[:size], block[size:]
            size -= len(block)
            yield block

    def rest() -> Iterator[bytes]:
        yield from filter(None, [left])
        yield from raw  # to its end, where the totals are entered

    for piece in pieces:
        yield piece, rest() if piece is pieces[-1] else taken(len(piece.frames) * stored.frame_bytes)


def _compare(recording: Recording, source: Source, context: Context, removed: IO[bytes] | None) -> None:
    work = partial(_compared_block, recording, untransformed(source), removed is not None)
    results = context.workers.map("comparing", work, blocks(recording, block_frames(recording)))
    _drain(_accounted(results, recording, context, removed))


def _enter_lost(context: Context, file_type: str, lost: list[str]) -> None:
    if lost:
        names = ", ".join(dict.fromkeys(lost))[:2000]
        _note_once(context, f"{file_type.upper()} cannot carry this metadata: {names}")


def _note_once(context: Context, note: str) -> None:
    if note not in context.ledger.notes:
        context.ledger.notes.append(note)


def _metadata_of(piece: Piece, source: Source, context: Context) -> Recording:
    """With the tags of the settings under the piece's own, and with its times moved to where the audio now is."""
    recording, frames = piece.labelled, piece.frames
    recording = with_tags(recording, (context.settings.tags or {}) | dict(recording.extras.stated.fields))
    if not (moves_time(source) or piece.is_track):
        return recording

    def in_piece(frame: int) -> int:
        return min(max(nearest_output_frame(source, frame) - frames.start, 0), len(frames))

    first, last = (input_frame(source, edge) for edge in (frames.start, frames.stop))
    kept = range(round(first), round(last)) if piece.is_track or context.ledger.kept else None
    moved, unmoved = retimed(recording, Timing(recording.rate, source.rate, in_piece, first, kept, piece.is_track))
    if unmoved:
        _note_once(context, f"any times in this metadata are still the input's: {', '.join(unmoved)[:2000]}")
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
