"""Repair arrays from Python, by the same stages as the command.

Audio is floating point with full scale at 1: frames, or frames by channels, as soundfile reads it.
"""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from restore_cli.audio.output import SUBTYPES_BY_BITS
from restore_cli.audio.samples import HIGHEST_RATE, LOWEST_RATE, MOST_CHANNELS, SampleFormat
from restore_cli.basics.cores import usable_cores
from restore_cli.basics.errors import UsageError, shown
from restore_cli.basics.process import reuse_freed_memory
from restore_cli.damage.entries import GapList, Mark
from restore_cli.damage.masks import array_blocks, checked_mask
from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.context import Context, Purpose
from restore_cli.pipeline.cutting import frames_of_tracks
from restore_cli.pipeline.driver import restore
from restore_cli.pipeline.layer import Replacement, layers_between
from restore_cli.pipeline.target import quantised_blocks, target_for
from restore_cli.pipeline.transformed import untransformed
from restore_cli.records.record import LeftAlone, Totals
from restore_cli.settings.options import OPTIONS, Settings
from restore_cli.stages import KINDS, KINDS_BY_CODE
from restore_cli.streaming.blocks import blocks
from restore_cli.streaming.source import ArraySource, Source, block_frames, shape_of
from restore_cli.streaming.workers import Workers


class Gap(NamedTuple):
    """Frames `start` up to, but not including, `end`."""

    start: int
    end: int
    channel: int | None = None  # from 1, as in a gap list; None means all
    kind: str | None = None


@dataclass(frozen=True)
class Result:
    audio: Floats  # shaped as the input, unless a transform changes its frames or channels
    spread: Floats | None  # the posterior standard deviation, shaped as the input, if the engine gives one
    totals: Totals
    left_alone: list[LeftAlone]
    rate: int
    notes: list[str]
    kept: range  # the frames of the input that `trim` left
    tracks: list[slice]  # of `audio`, with the setting `split`


def fix(
    audio: ArrayLike,
    rate: int,
    *,
    gaps: Iterable[Gap | tuple[int, int]] | None = None,
    mask: ArrayLike | None = None,
    keep: Iterable[Gap | tuple[int, int]] = (),
    settings: Settings | None = None,
    jobs: int | None = None,
    **changes: Any,
) -> Result:
    """Return a repaired copy. With no `gaps` or `mask`, clicks are found and removed.

    `changes` are settings by name, such as `method="em"`, which win over `settings`.

    >>> tone = np.sin(np.arange(8000) * 0.1)
    >>> broken = np.where(abs(np.arange(8000) - 4000) < 50, 0, tone)
    >>> bool(abs(fix(broken, 8000, gaps=[(3950, 4050)]).audio - tone).max() < 1e-3)
    True
    """
    samples = np.asarray(audio)
    source, context = prepared(samples, rate, (settings or Settings()).with_values(checked_names(changes)), jobs)
    shape, default_kind = shape_of(source), KINDS[context.settings.kind]
    context.damage.add_listed(_listed("gaps", () if gaps is None else gaps, None).spans(shape, default_kind))
    context.damage.add_listed(_listed("keep", keep, Mark.KEEP).spans(shape, default_kind))
    if mask is not None:
        context.damage.add_flags(
            checked_mask(array_blocks(np.asarray(mask), shape, "mask"), shape, "mask"), default_kind
        )
    spreads: list[Replacement] = []
    context.ledger.on_spread = spreads.append
    with as_the_command():
        output = restore(context, context.settings.removals(gaps is not None or mask is not None))
        repaired = _whole(untransformed(output), source)
        final = _finished(output, context) if context.ledger.totals.transformed or context.settings.bits else repaired
    ledger = context.ledger
    ledger.totals.changed_samples = int(np.count_nonzero(repaired != samples.reshape(repaired.shape)))
    final = final[:, 0] if samples.ndim == 1 and output.channels == 1 else final
    spread = _scattered(spreads, repaired.shape).reshape(samples.shape) if spreads else None
    kept = range(*ledger.kept or (source.frames,))
    tracks = [slice(each.start, each.stop) for each in frames_of_tracks(output, ledger.tracks, source.rate)]
    return Result(final, spread, ledger.totals, ledger.left_alone, output.rate, ledger.notes, kept, tracks)


def find_damage(
    audio: ArrayLike, rate: int, *, settings: Settings | None = None, jobs: int | None = None, **changes: Any
) -> list[Gap]:
    """The damage that `fix` would find, in order of time. Passing it to `fix` gives the same audio."""
    source, context = prepared(
        np.asarray(audio), rate, (settings or Settings()).with_values(checked_names(changes)), jobs
    )
    with as_the_command():
        restore(replace(context, purpose=Purpose.DRY_RUN), context.settings.removals(False))
    tables = context.damage.tables(source)
    return [
        Gap(start, end, channel + 1, KINDS_BY_CODE[kind].word)
        for spans in tables
        for start, end, channel, kind, _ in spans.tolist()
    ]


def _whole(source: Source, original: ArraySource) -> Floats:
    """Frames by channels. Patching a copy of the original saves turning it round twice."""
    layers = layers_between(original, source)
    if layers is None:
        return np.ascontiguousarray(source.read(0, source.frames).T)
    audio = np.array(original.audio, np.float64)
    for layer in layers:
        layer.lay_over(audio.T, 0)
    return audio


def _finished(source: Source, context: Context) -> Floats:
    """Frames by channels, with the values that the command would write at the same `bits`."""
    stored = SampleFormat(source.rate, source.channels, SUBTYPES_BY_BITS.get(context.settings.bits, "DOUBLE"))
    target = target_for(source, context, stored, may_clip=True, may_float=False, is_patch=False)
    audio, grid = np.empty((source.frames, source.channels)), blocks(source, block_frames(source))
    for block, raw in zip(grid, quantised_blocks(source, context, target)):
        audio[block.start : block.stop] = stored.decode(raw)
    return audio


def _scattered(parts: list[Replacement], shape: tuple[int, ...]) -> Floats:
    whole = np.zeros(shape)
    for channel, where, values in parts:
        whole[where, channel] = values
    return whole


def as_the_command() -> AbstractContextManager[object]:
    """What the command sets for its process, as far as a library may. BLAS rounds differently with more threads."""
    reuse_freed_memory()
    limit: AbstractContextManager[object] = _libraries().limit(limits=1)
    return limit


def checked_names(changes: dict[str, Any]) -> dict[str, Any]:
    """Settings that were given as keyword arguments."""
    for name in changes.keys() - OPTIONS.keys():
        near = get_close_matches(name, OPTIONS, 1)
        advice = f"did you mean {near[0]}?" if near else f"the settings are {', '.join(OPTIONS)}"
        raise UsageError(f"{shown(name)} is not a setting or an argument here; {advice}")
    return changes


def checked_jobs(jobs: int | None) -> int:
    if jobs is not None and jobs < 1:
        raise UsageError(f"jobs is {jobs}; give 1 or more")
    return jobs or usable_cores()


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (it brings a BLAS of its own, which must be loaded to be found)

    return ThreadpoolController()


def prepared(
    samples: np.ndarray, rate: int, settings: Settings | None, jobs: int | None
) -> tuple[ArraySource, Context]:
    if samples.dtype.kind != "f":
        raise UsageError(f"audio is {samples.dtype}; give floating-point samples with full scale at 1")
    if samples.ndim not in (1, 2) or (samples.ndim == 2 and not 1 <= samples.shape[1] <= MOST_CHANNELS):
        raise UsageError(
            f"audio has the shape {samples.shape}; give frames, or frames by up to {MOST_CHANNELS} channels"
        )
    if not LOWEST_RATE <= rate <= HIGHEST_RATE or rate != int(rate):
        raise UsageError(f"rate is {rate}; give whole hertz from {LOWEST_RATE} to {HIGHEST_RATE}")
    source = ArraySource(samples[:, None] if samples.ndim == 1 else samples, int(rate))
    return source, Context.of(source, settings or Settings(), Workers(checked_jobs(jobs)))


def _listed(name: str, entries: Iterable[Gap | tuple[int, int]], mark: Mark | None) -> GapList:
    listed = GapList(name, unit="samples", place="entry")
    for number, entry in enumerate(entries, 1):
        cells = dict(zip(Gap._fields, entry))
        if not all(isinstance(cells.get(end), Integral) for end in ("start", "end")):
            raise listed.fault(number, f"{entry} is not in whole frames; multiply seconds by the rate")
        listed.add(number, {key: str(value) for key, value in cells.items() if value is not None}, mark)
    return listed
