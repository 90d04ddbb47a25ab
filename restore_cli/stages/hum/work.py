"""Finding hum window by window and channel by channel, and subtracting it."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from restore_cli.analysis.judge import Row, as_columns
from restore_cli.basics.speed import speed_of
from restore_cli.damage.spans import Spans, join, make_spans
from restore_cli.dsp.arrays import Singles
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.entering import drop_listed, enter_changes
from restore_cli.pipeline.finding import Finding
from restore_cli.pipeline.layer import Layer
from restore_cli.pipeline.noise_print import noise_print_frames
from restore_cli.pipeline.work import Work
from restore_cli.stages.hum import HUM, HUM_HZ, whine_evidence
from restore_cli.stages.hum.evidence import in_context
from restore_cli.stages.hum.sources import find_sources
from restore_cli.stages.hum.stored import PlacedHum
from restore_cli.stages.hum.whistle import LOWEST_PRINTED_HZ, Line, steady_lines
from restore_cli.streaming.blocks import blocks, crossfade, equal_blocks, with_margins
from restore_cli.streaming.source import Source, block_frames, read_singles, read_sound, spare_silence
from restore_cli.streaming.spill import SpillStore
from restore_cli.streaming.workers import MB

WINDOW_SECONDS, MARGIN_SECONDS = 22, 2
FADE_SECONDS = 0.5  # on each side of a border between windows
LONGEST_PRINT_SECONDS = 10
CHANNELS_AT_ONCE, SAMPLES_AT_ONCE = 2, 2**23  # which bound memory
HELD_BYTES, HELD_BYTES_A_FRAME = 14 * MB, 16
SURE_LOG_ODDS = 1.0  # of mains hum that needs no other suspect to carry the file's verdict
IN_CONTEXT = {"hum": in_context, "whine": whine_evidence.in_context}  # by the judge's model


@dataclass
class _Suspected:
    """What one model is to be asked about. The waveforms are stored under the numbers of their rows."""

    rows: list[Row] = field(default_factory=list)
    spans: list[Spans] = field(default_factory=list)
    hums: SpillStore = field(default_factory=SpillStore)


def find(source: Source, context: Context, search: bool) -> Finding:
    """Its arrays are each `PlacedHum`, stored under the frames that it changes. Listed hum needs the same search."""
    windows = equal_blocks(source.frames, max(1, round(source.frames / source.rate / WINDOW_SECONDS)))
    windows, suspected = context.needed(windows, len(windows[0])), defaultdict[str, _Suspected](_Suspected)
    measure = partial(_suspects_in, source, context, _printed_lines(source, context))
    held_bytes = HELD_BYTES + HELD_BYTES_A_FRAME * (len(windows[0]) + 2 * MARGIN_SECONDS * source.rate)
    for place, found in enumerate(context.workers.map("finding hum", measure, windows, held_bytes)):
        for model, span, evidence, placed in found:
            own = suspected[model]
            if placed:
                own.hums.put(len(own.rows), len(own.rows) + 1, *placed.as_arrays())
            own.rows.append(evidence | {"_place": place, "_places": len(windows), "_channels": source.channels})
            own.spans.append(span)
    finding, hertz = Finding(), list[float]()
    for model in dict.fromkeys(["hum", *suspected]):
        own = suspected[model]
        finding.suspects[model] = context.judge.weigh(model, join(*own.spans), as_columns(own.rows), IN_CONTEXT[model])
    lowest_hz = _lowest_believed_hz(finding)
    for model, suspects in finding.suspects.items():
        spans = suspects.weighed_spans
        for index, arrays in suspected[model].hums.get():
            if suspects.are_plausible[index] and suspects.evidence["_hertz"][index] > lowest_hz:
                finding.arrays.put(int(spans["start"][index]), int(spans["end"][index]), *arrays)
                finding.damage.add(spans[index : index + 1])
                hertz.append(PlacedHum.from_arrays(*arrays).hum.hertz)
    if hertz:
        finding.figures[HUM_HZ.name] = round(float(np.quantile(hertz, 0.25, method="lower")), 2)
    return finding


def _lowest_believed_hz(finding: Finding) -> float:
    """The file is judged as a whole, but a whine is no reason to take a doubtful bass note for the mains."""
    rows = [
        (hertz < LOWEST_PRINTED_HZ, log_odds)
        for each in finding.suspects.values()
        for hertz, log_odds in zip(each.evidence.get("_hertz", ()), each.log_odds)
    ]
    mains, other = (max((odds for own, odds in rows if own == is_low), default=-np.inf) for is_low in (True, False))
    return LOWEST_PRINTED_HZ if mains < min(other, SURE_LOG_ODDS) else 0


def apply(source: Source, finding: Finding, context: Context) -> Source:
    if not finding.arrays:
        drop_listed(context, HUM)
        return source

    def correction(block: range) -> Singles:
        total = np.zeros((source.channels, len(block)), np.float32)
        for _, arrays in finding.arrays.get(block.start, block.stop):
            window, channel, origin, hum = PlacedHum.from_arrays(*arrays)
            waveform = hum.waveform(len(block), source.rate, block.start - origin)
            total[channel] -= crossfade(waveform, block, window, round(FADE_SECONDS * source.rate), source.frames)
        return spare_silence(total, read_sound(source, block.start, block.stop))

    layer = Layer(source, context.damage, HUM)
    grid = [block for block in blocks(source, block_frames(source)) if context.damage.touches(block, HUM)]
    for block, change in zip(grid, context.repairs("removing hum", correction, grid)):
        layer.add(block.start, change)
    enter_changes(layer, context, HUM)
    return layer


def _suspects_in(
    source: Source, context: Context, printed: list[list[Line]], window: range
) -> list[tuple[str, Spans, Row, PlacedHum | None]]:
    """Each with the name of the judge's model for it, and the one span that it would change."""
    stretch, found = with_margins(window, MARGIN_SECONDS * source.rate, source.frames), []
    frames, speed = with_margins(window, FADE_SECONDS * source.rate, source.frames), speed_of(context.settings.speed)
    at_once = max(1, min(CHANNELS_AT_ONCE, SAMPLES_AT_ONCE // len(stretch)))
    for first in range(0, source.channels, at_once):
        samples = read_singles(source, stretch.start, stretch.stop, slice(first, first + at_once))
        for channel, x in enumerate(samples, first):
            sources = find_sources(
                x, source.rate, printed[channel], context.settings.effort, float(speed), context.judge
            )
            for model, (evidence, hum) in sources:
                seconds = evidence.get("_start_seconds", 0), evidence.get("_stop_seconds", np.inf)
                start, stop = np.clip(stretch.start + np.multiply(seconds, source.rate), frames.start, frames.stop)
                if stop >= start + 1:
                    span = make_spans([int(start)], int(stop), channel, HUM)
                    found.append((model, span, evidence, hum and PlacedHum(window, channel, stretch.start, hum)))
    return found


def _printed_lines(source: Source, context: Context) -> list[list[Line]]:
    """The steady lines that each channel has in the stretch that `--noise-from` names."""
    frames = noise_print_frames(source, context.settings)
    if frames is None:
        return [[] for _ in range(source.channels)]
    frames = frames[: LONGEST_PRINT_SECONDS * source.rate]
    return [steady_lines(x, source.rate, is_noise=True) for x in read_singles(source, frames.start, frames.stop)]


WORK = Work(find, apply)
