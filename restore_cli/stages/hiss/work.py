"""Finding hiss in a recording, and lowering it."""

from functools import partial

import numpy as np

from restore_cli.analysis.judge import Row, as_columns
from restore_cli.analysis.neighbours import each_block_and_channel
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.entering import enter_changes, whole_channels
from restore_cli.pipeline.excerpts import where_repaired
from restore_cli.pipeline.finding import Finding
from restore_cli.pipeline.layer import Layer
from restore_cli.pipeline.work import Work
from restore_cli.stages.hiss import HISS, HISS_DBFS
from restore_cli.stages.hiss.bands import centres_hz, mean_power, step_frames
from restore_cli.stages.hiss.believed import believed_floors
from restore_cli.stages.hiss.evidence import in_context
from restore_cli.stages.hiss.floor import without_rumble
from restore_cli.stages.hiss.grid import block_grid, held_bytes, steady_at
from restore_cli.stages.hiss.lowering import lowered
from restore_cli.stages.hiss.measuring import floor_through, measure, measure_print
from restore_cli.streaming.blocks import held_for
from restore_cli.streaming.source import Source
from restore_cli.streaming.spill import SpillStore
from restore_cli.streaming.workers import MB

QUICK_BYTES, LOWERING_BYTES = 40, 200  # held for each sample of a pair of channels
FLOOR_HELD_BYTES, LOW_END_SECONDS = 44 * MB, 10  # and the audio that may be read at once to judge its low end
# Hiss is judged above the notes' fundamentals, where it is heard and where music leaves it bare. So far under the
# music, or so near to 16-bit rounding, it is not worth changing every sample for.
TREBLE_HZ, INAUDIBLE_DB, INAUDIBLE_DBFS = 1500, -58, -90
AUDIBLE_SHARE, AUDIBLE_STEPS = 0.3, 54  # of a short file, or these 10 s of a long one


def find(source: Source, context: Context, search: bool) -> Finding:
    """Its arrays are the floor, as channels by steps by bands, and the steady noise.

    Audible hiss in any channel marks all of them whole.
    """
    noise_print = measure_print(source, context)
    source = source if noise_print is not None else where_repaired(source, context)
    step, finding, levels = step_frames(source.rate), Finding(), []
    cells, steadies, stretches = measure(source, context, noise_print)
    seen = range(stretches[0].start, stretches[-1].stop)
    held = FLOOR_HELD_BYTES + held_for(source, LOW_END_SECONDS * source.rate, 0)
    estimate, floors = partial(floor_through, source, context, cells, steadies, seen, noise_print), SpillStore()
    parts, rows = list[range](), list[Row]()
    for (floor, music, evidence), stretch in zip(
        context.workers.map("measuring hiss", estimate, stretches, held), stretches
    ):
        floors.put(stretch.start, stretch.stop, floor, music)
        parts += evidence
        rows += [row for channels in evidence.values() for row in channels]
    spans, places = each_block_and_channel(parts, source.channels, HISS)
    is_certain = np.full(len(spans), float(noise_print is not None))
    suspects = context.judge.weigh("hiss", spans, as_columns(rows) | places | {"_is_certain": is_certain}, in_context)
    for stretch, floor, music in believed_floors(floors, suspects, step):
        finding.arrays.put(stretch.start, stretch.stop, floor, *steady_at(steadies, stretch.start))
        floor = without_rumble(floor, source.rate)
        treble = mean_power(floor * (centres_hz(source.rate) > TREBLE_HZ), source.rate)
        is_audible = treble > np.maximum(music * 10 ** (INAUDIBLE_DB / 10), 10 ** (INAUDIBLE_DBFS / 10))
        levels.append(mean_power(floor, source.rate).mean(axis=0)[is_audible.any(axis=0) | (noise_print is not None)])
    heard, finding.suspects["hiss"] = np.concatenate(levels), suspects
    if len(heard) >= min(AUDIBLE_SHARE * len(seen) / step, AUDIBLE_STEPS):
        finding.damage.add(whole_channels(context.input, range(source.channels), HISS))
    if len(heard):
        finding.figures[HISS_DBFS.name] = round(float(10 * np.log10(np.median(heard))), 1)
    return finding


def apply(source: Source, finding: Finding, context: Context) -> Layer:
    layer = Layer(source, context.damage, HISS)
    grid = [block for block in block_grid(source) if context.damage.touches(block, HISS)]
    is_quick = context.settings.effort == "fast" and context.settings.method != "gabor-smc"
    held = held_bytes(source, QUICK_BYTES if is_quick else LOWERING_BYTES)
    lower = partial(lowered, source, finding.arrays, context)
    for start, correction in context.repairs("lowering hiss", lower, grid, held):
        layer.add(start, correction)
    enter_changes(layer, context, HISS)
    return layer


WORK = Work(find, apply)
