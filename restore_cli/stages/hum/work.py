"""Finding hum window by window and channel by channel, and subtracting it."""

import numpy as np

from restore_cli.damage.spans import make_spans
from restore_cli.dsp.arrays import Singles
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.entering import drop_listed, enter_changes
from restore_cli.pipeline.finding import Finding
from restore_cli.pipeline.layer import Layer
from restore_cli.pipeline.noise_print import noise_print_frames
from restore_cli.pipeline.work import Work
from restore_cli.stages.hum import HUM, HUM_HZ
from restore_cli.stages.hum.sources import find_sources
from restore_cli.stages.hum.stored import PlacedHum
from restore_cli.stages.hum.verdict import Verdict
from restore_cli.stages.hum.whistle import Line, steady_lines
from restore_cli.streaming.blocks import blocks, crossfade, equal_blocks, with_margins
from restore_cli.streaming.source import Source, block_frames, read_singles, read_sound, spare_silence
from restore_cli.streaming.workers import MB

WINDOW_SECONDS, MARGIN_SECONDS = 22, 2
FADE_SECONDS = 0.5  # on each side of a border between windows
LONGEST_PRINT_SECONDS = 10
CHANNELS_AT_ONCE, SAMPLES_AT_ONCE = 2, 2**23  # which bound memory
HELD_BYTES, HELD_BYTES_A_FRAME = 14 * MB, 16
SAME_HERTZ = 0.004  # as a share: frequencies this near, in neighbouring windows, are one hum

Judged = list[tuple[PlacedHum, Verdict]]


def find(source: Source, context: Context, search: bool) -> Finding:
    """Its arrays are each `PlacedHum`, stored under the frames that it changes."""
    windows = equal_blocks(source.frames, max(1, round(source.frames / source.rate / WINDOW_SECONDS)))
    windows, printed = context.needed(windows, len(windows[0])), _printed_lines(source, context)

    def measure(window: range) -> Judged:
        is_due = search or context.damage.touches(window, HUM)
        return _hums_in(source, window, printed, context.settings.effort) if is_due else []

    finding, hertz, before, now = Finding(), list[float](), Judged(), Judged()
    held_bytes = HELD_BYTES + HELD_BYTES_A_FRAME * (len(windows[0]) + 2 * MARGIN_SECONDS * source.rate)
    results = context.workers.map("finding hum", measure, windows, held_bytes)
    for _ in range(len(windows) + 1):
        after = next(results, [])
        sure = [placed.hum.hertz for placed, verdict in before + now + after if verdict == Verdict.HUM]
        for placed, _ in now:
            if any(abs(placed.hum.hertz / other - 1) < SAME_HERTZ for other in sure):
                frames = with_margins(placed.window, FADE_SECONDS * source.rate, source.frames)
                finding.arrays.put(frames.start, frames.stop, *placed.as_arrays())
                finding.damage.add(make_spans([frames.start], frames.stop, placed.channel, HUM))
                hertz.append(placed.hum.hertz)
        before, now = now, after
    if hertz:
        finding.figures[HUM_HZ.name] = round(float(np.quantile(hertz, 0.25, method="lower")), 2)
    return finding


def apply(source: Source, finding: Finding, context: Context) -> Source:
    if not finding.arrays:
        drop_listed(context, HUM)
        return source

    def correction(block: range) -> Singles:
        total = np.zeros((source.channels, len(block)), np.float32)
        for _, arrays in finding.arrays.get(block.start, block.stop):
            window, channel, origin, hum = PlacedHum.from_arrays(*arrays)
            waveform = hum.waveform(len(block), source.rate, block.start - origin)
            waveform *= crossfade(block, window, round(FADE_SECONDS * source.rate), source.frames)
            total[channel] -= waveform
        return spare_silence(total, read_sound(source, block.start, block.stop))

    layer = Layer(source, context.damage, HUM)
    grid = [block for block in blocks(source, block_frames(source)) if context.damage.touches(block, HUM)]
    for block, change in zip(grid, context.repairs("removing hum", correction, grid)):
        layer.add(block.start, change)
    enter_changes(layer, context, HUM)
    return layer


def _hums_in(source: Source, window: range, printed: list[list[Line]], effort: str) -> Judged:
    stretch, judged = with_margins(window, MARGIN_SECONDS * source.rate, source.frames), Judged()
    at_once = max(1, min(CHANNELS_AT_ONCE, SAMPLES_AT_ONCE // len(stretch)))
    for first in range(0, source.channels, at_once):
        samples = read_singles(source, stretch.start, stretch.stop, slice(first, first + at_once))
        for channel, x in enumerate(samples, first):
            for hum, verdict in find_sources(x, source.rate, printed[channel], effort):
                judged.append((PlacedHum(window, channel, stretch.start, hum), verdict))
    return judged


def _printed_lines(source: Source, context: Context) -> list[list[Line]]:
    """The steady lines that each channel has in the stretch that `--noise-from` names."""
    frames = noise_print_frames(source, context.settings)
    if frames is None:
        return [[] for _ in range(source.channels)]
    frames = frames[: LONGEST_PRINT_SECONDS * source.rate]
    return [steady_lines(x, source.rate, is_noise=True) for x in read_singles(source, frames.start, frames.stop)]


WORK = Work(find, apply)
