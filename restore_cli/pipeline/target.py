"""How the samples are stored: their format, the room that their peaks need, and their dither."""

from collections.abc import Iterator
from functools import partial
from math import log10
from typing import NamedTuple

import numpy as np

from restore_cli.audio.output import patch
from restore_cli.audio.samples import SampleFormat
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.transformed import Transformed, held_in_reading
from restore_cli.streaming.blocks import blocks
from restore_cli.streaming.source import Source, block_frames, read_sound

DITHERED_BITS = 16  # and fewer


class Target(NamedTuple):
    format: SampleFormat
    gain: float
    seed: int | None  # of the dither, if there is any
    is_encoded: bool = False  # by a lossy encoder, which takes floats but may abort on NaN or a huge value

    @property
    def words(self) -> str:
        how = " float" if self.format.is_float else "" if self.seed is None else " with dither"
        return f"written as {self.format.bits}-bit{how}"

    def dither(self, block: range) -> list[int]:
        return [] if self.seed is None else [self.seed, block.start]

    def quantised(self, source: Source, block: range) -> bytes:
        """A sample that the format holds exactly gets no dither, so one that was only moved stays as it was."""
        wanted, ends = self.format, (block.start, block.stop)
        keeps_corrupt = wanted.is_float and not self.is_encoded
        new = np.ascontiguousarray((source.read(*ends) if keeps_corrupt else read_sound(source, *ends)).T) * self.gain
        if wanted.is_float or wanted.is_companded:
            return wanted.encode(new)
        nearest = np.rint(new / wanted.step).clip(max=1 / wanted.step - 1) * wanted.step
        return patch(b"", nearest, new, wanted, wanted, self.dither(block)).raw


def target_for(
    source: Source, context: Context, stored: SampleFormat, *, may_clip: bool, may_float: bool, is_patch: bool
) -> Target:
    """Peaks are never clipped: the format becomes float if it may, or else the whole is lowered."""
    gain, peak = 1.0, peak_of(source, context, 1 - stored.step) if may_clip and not stored.is_float else 0
    if peak > 1 and may_float:
        stored = stored.as_float()
        context.ledger.notes.append(f"written as float: peaks reach {20 * log10(peak):+.2f} dBFS")
    elif peak > 1:
        gain = 1 / peak
        enter_lowering(context, gain, "its peaks")
    changes_all = not is_patch or gain != 1 or any(kind.is_continuous for kind in context.damage)
    is_dithered = changes_all and stored.bits <= DITHERED_BITS and not stored.is_companded
    return Target(stored, gain, context.settings.seed if is_dithered else None)


def quantised_blocks(source: Source, context: Context, target: Target) -> Iterator[bytes]:
    grid = blocks(source, block_frames(source))
    return context.workers.map("writing", partial(target.quantised, source), grid, held_in_reading(source))


def peak_of(source: Source, context: Context, ceiling: float = 1.0) -> float:
    """As a share of the range from -1 to `ceiling`. It is not measured if it is known to be under one."""
    if isinstance(source, Transformed) and source.is_safe_from_clipping:
        return 0.0

    def excess(block: range) -> float:
        samples = read_sound(source, block.start, block.stop)
        samples[samples == 1] = ceiling  # the lowest integer, turned over, is stored one step short
        return float(max(samples.max() / ceiling, -samples.min()))

    grid = blocks(source, block_frames(source))
    return max(context.workers.map("measuring", excess, grid, held_in_reading(source)), default=0.0)


def enter_lowering(context: Context, gain: float, reason: str) -> None:
    totals = context.ledger.totals
    totals.gain_db = round(totals.gain_db + 20 * log10(gain), 4)
    context.ledger.notes.append(f"lowered by {-20 * log10(gain):.2f} dB to make room for {reason}")
