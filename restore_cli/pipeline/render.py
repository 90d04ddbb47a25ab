"""The last pass: the audio, quantised once and written. With no transform, it is a patched copy of the input."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import IO, NamedTuple

import numpy as np

from restore_cli.audio.metadata import carry, file_type_of, plain_wave, refreshed
from restore_cli.audio.output import patch, stored_format, write_audio
from restore_cli.audio.recording import Recording
from restore_cli.audio.samples import SampleFormat
from restore_cli.audio.timing import Timing, retimed
from restore_cli.basics.version import __version__
from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.layer import Layer, layers_between
from restore_cli.pipeline.source import Source, block_frames, blocks, is_corrupt, read_sound
from restore_cli.pipeline.transformed import input_frame, moves_time, nearest_output_frame, transforms_of, untransformed

DITHERED_BITS = 16  # and fewer


class Target(NamedTuple):
    format: SampleFormat
    gain: float
    seed: int | None  # of the dither, if there is any

    def dither(self, block: range) -> list[int]:
        return [] if self.seed is None else [self.seed, block.start]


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
    layers = layers_between(recording, source)
    target = _target(recording, source, context, file_type, is_patch=layers is not None)
    container, lost = carry(_with_times_of(source, recording, context), file_type, target.format, source.frames)
    if lost:
        context.ledger.notes.append(f"{file_type.upper()} cannot carry this metadata: {', '.join(lost)[:2000]}")
    is_changed = layers is None or target.gain != 1 or any(layer.changes(0, source.frames) for layer in layers)
    if is_changed:
        done = [" ".join(context.ledger.totals.repairs), *(each.words for each in reversed(transforms_of(source)))]
        history = "; ".join(filter(None, [f"restore {__version__}", context.settings.method, *done]))
        container = refreshed(container, target.format, history)

    grid, with_removed = blocks(recording, block_frames(recording)), removed is not None
    if layers is None:
        compare = partial(_compared_block, recording, untransformed(source), with_removed)
        _drain(_accounted(context.workers.map("comparing", compare, grid), recording, context, removed))
        quantise = partial(_quantised_block, source, target)
        raw = context.workers.map("writing", quantise, blocks(source, block_frames(source)))
    else:
        patched = context.workers.map("writing", partial(_patched_block, recording, layers, target, with_removed), grid)
        raw = _accounted(patched, recording, context, removed)
    if is_changed or piped or recording.lossy or file_type_of(recording.container) != file_type:
        write_audio(out, container, target.format, source.frames, raw)
    else:
        out.writelines(recording.file_bytes())
        _drain(raw if removed else ())


def _with_times_of(source: Source, recording: Recording, context: Context) -> Recording:
    if not moves_time(source):
        return recording
    timing = Timing(recording.rate, source.rate, partial(nearest_output_frame, source), input_frame(source, 0))
    moved, unmoved = retimed(recording, timing)
    if unmoved:
        context.ledger.notes.append(f"any times in this metadata are still the input's: {', '.join(unmoved)[:2000]}")
    return moved


def _target(recording: Recording, source: Source, context: Context, file_type: str, is_patch: bool) -> Target:
    """Peaks that were rebuilt, transformed or decoded from lossy audio are never clipped."""
    stored, gain = replace(stored_format(recording, file_type, source.channels), rate=source.rate), 1.0
    if not stored.is_float and (not is_patch or recording.lossy or any(kind.raises_peaks for kind in context.damage)):
        ceiling, grid = 1 - stored.step, blocks(source, block_frames(source))

        def excess(block: range) -> float:
            samples = read_sound(source, block.start, block.stop)
            return float(max(samples.max() / ceiling, -samples.min()))

        peak = max(context.workers.map("measuring", excess, grid), default=0.0)
        if peak > 1 and file_type in ("wav", "w64"):
            stored = stored.as_float()
            context.ledger.notes.append(f"written as float: peaks reach {20 * np.log10(peak):+.2f} dBFS")
        elif peak > 1:
            gain, context.ledger.totals.gain_db = 1 / peak, round(float(-20 * np.log10(peak)), 4)
            context.ledger.notes.append(f"lowered by {20 * np.log10(peak):.2f} dB to make room for its peaks")
    changes_all = not is_patch or gain != 1 or any(kind.is_continuous for kind in context.damage)
    is_dithered = changes_all and stored.bits <= DITHERED_BITS and not stored.is_companded
    return Target(stored, gain, context.settings.seed if is_dithered else None)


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


def _quantised_block(source: Source, target: Target, block: range) -> bytes:
    """A sample that the format holds exactly gets no dither, so one that was only moved stays as it was."""
    wanted, new = target.format, np.ascontiguousarray(read_sound(source, block.start, block.stop).T) * target.gain
    if wanted.is_float or wanted.is_companded:
        return wanted.encode(new)
    nearest = np.rint(new / wanted.step).clip(max=1 / wanted.step - 1) * wanted.step
    return patch(b"", nearest, new, wanted, wanted, target.dither(block)).raw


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
