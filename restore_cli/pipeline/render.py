"""The last pass: the repaired audio, quantised once and written as a patched copy of the input."""

from collections.abc import Iterator
from functools import partial
from typing import IO, NamedTuple

import numpy as np

from restore_cli.audio.metadata import carry, kind_of, plain_wave, refreshed
from restore_cli.audio.output import patch, stored_format, write_audio
from restore_cli.audio.recording import Recording
from restore_cli.audio.samples import SampleFormat
from restore_cli.basics.version import __version__
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.layer import Layer, layers_between
from restore_cli.pipeline.source import Source, block_frames, blocks, is_corrupt, read_sound

DITHERED_BITS = 16  # and fewer


class Target(NamedTuple):
    format: SampleFormat
    gain: float
    dithered: bool


class Rendered(NamedTuple):
    raw: bytes
    removed: bytes
    changed_samples: int
    removed_energy: float


def render(
    recording: Recording,
    source: Source,
    context: Context,
    kind: str,
    out: IO[bytes],
    removed: IO[bytes] | None,
    piped: bool,
) -> None:
    """Write the output in a container of `kind`, and input minus output if asked."""
    layers = layers_between(recording, source)
    assert layers is not None
    target = _target(recording, source, context, kind)
    container, lost = carry(recording, kind, target.format)
    if lost:
        context.ledger.notes.append(f"{kind.upper()} cannot carry this metadata: {', '.join(lost)[:2000]}")
    is_changed = target.gain != 1 or any(layer.changes(0, recording.frames) for layer in layers)
    if is_changed:
        done = " ".join(context.ledger.totals.repairs)
        container = refreshed(container, target.format, f"restore {__version__}; {context.settings.method}; {done}")
    difference = SampleFormat(recording.rate, recording.channels, "FLOAT")
    head, _ = plain_wave(difference, recording.frames).around(
        recording.frames * difference.frame_bytes, recording.frames
    )
    if removed:
        removed.write(head)
    rendered = _rendered(recording, layers, context, target, removed)
    if not (is_changed or piped or recording.lossy) and kind_of(recording.container) == kind:
        out.writelines(recording.file_bytes())
        for _ in rendered if removed else ():
            pass
    else:
        write_audio(out, container, target.format, recording.frames, rendered)


def _target(recording: Recording, source: Source, context: Context, kind: str) -> Target:
    """Peaks that were rebuilt, or decoded from lossy audio, are never clipped."""
    stored, gain = stored_format(recording, kind), 1.0
    if not stored.is_float and (any(each.raises_peaks for each in context.damage) or recording.lossy):
        ceiling, grid = 1 - stored.step, blocks(recording, block_frames(recording))

        def excess(block: range) -> float:
            samples = read_sound(source, block.start, block.stop)
            return float(max(samples.max() / ceiling, -samples.min()))

        peak = max(context.workers.map("measuring", excess, grid), default=0.0)
        if peak > 1 and kind in ("wav", "w64"):
            stored = stored.as_float()
            context.ledger.notes.append(f"written as float: peaks reach {20 * np.log10(peak):+.2f} dBFS")
        elif peak > 1:
            gain, context.ledger.totals.gain_db = 1 / peak, round(float(-20 * np.log10(peak)), 4)
            context.ledger.notes.append(f"lowered by {20 * np.log10(peak):.2f} dB to make room for its peaks")
    changes_all = gain != 1 or any(each.is_continuous for each in context.damage)
    return Target(stored, gain, changes_all and stored.bits <= DITHERED_BITS and not stored.is_companded)


def _rendered(
    recording: Recording, layers: list[Layer], context: Context, target: Target, removed: IO[bytes] | None
) -> Iterator[bytes]:
    totals, energy = context.ledger.totals, 0.0
    work = partial(_render_block, recording, layers, target, context.settings.seed, removed is not None)
    for block in context.workers.map("writing", work, blocks(recording, block_frames(recording))):
        totals.changed_samples += block.changed_samples
        energy += block.removed_energy
        if removed:
            removed.write(block.removed)
        yield block.raw
    if energy:
        totals.removed_dbfs = round(float(10 * np.log10(energy / recording.frames / recording.channels)), 1)


def _render_block(
    recording: Recording, layers: list[Layer], target: Target, seed: int, with_removed: bool, block: range
) -> Rendered:
    own, raw = recording.format, recording.raw(block.start, block.stop)
    if target.format == own and target.gain == 1 and not any(each.changes(block.start, block.stop) for each in layers):
        return Rendered(raw, bytes(4 * len(block) * own.channels * with_removed), 0, 0.0)
    old = own.decode(raw)
    new = old.copy()
    for layer in layers:
        layer.lay_over(new.T, block.start)
    if target.gain != 1:
        new *= target.gain
    raw, written = patch(raw, old, new, own, target.format, [seed, block.start] if target.dithered else [])
    if own.is_float:
        old[is_corrupt(old)], written[is_corrupt(written)] = 0, 0
    taken = np.subtract(old, written, out=old).ravel()
    removed = taken.astype("<f4").tobytes() if with_removed else b""
    return Rendered(raw, removed, int(np.count_nonzero(taken != 0)), float(taken @ taken))
