"""Finding hum window by window and channel by channel, and subtracting it."""

import pickle
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from restore_cli.basics.options import parse_stretch
from restore_cli.damage.spans import make_spans
from restore_cli.dsp.arrays import Singles
from restore_cli.pipeline.accounts import enter_changes
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.layer import Layer
from restore_cli.pipeline.work import Work
from restore_cli.stages.hum import HUM, HUM_HZ
from restore_cli.stages.hum.sources import find_sources
from restore_cli.stages.hum.verdict import Verdict
from restore_cli.stages.hum.waveform import Hum
from restore_cli.stages.hum.whistle import Line, steady_lines
from restore_cli.streaming.blocks import blocks
from restore_cli.streaming.source import Source, block_frames, read_singles, read_sound, spare_silence
from restore_cli.streaming.spill import SpillStore
from restore_cli.streaming.workers import MB

WINDOW_SECONDS, MARGIN_SECONDS = 22, 2
FADE_SECONDS = 0.5  # on each side of a border between windows
LONGEST_PRINT_SECONDS = 10
CHANNELS_AT_ONCE, SAMPLES_AT_ONCE = 2, 2**23  # which bound memory
HELD_BYTES, HELD_BYTES_A_FRAME = 14 * MB, 16
SAME_HERTZ = 0.004  # as a share, for one window's hum to vouch for the next one's


class Heard(NamedTuple):
    window: range
    channel: int
    origin: int  # the frame that the hum's times count from
    hum: Hum
    verdict: Verdict


def find(source: Source, context: Context, search: bool) -> SpillStore:
    """The hums, each as a pickled `Heard`, shelved by the frames that it changes."""
    edges = np.linspace(0, source.frames, max(1, round(source.frames / source.rate / WINDOW_SECONDS)) + 1).astype(int)
    windows = [range(*pair) for pair in pairwise(edges.tolist())]
    printed, fade = _printed_lines(source, context), round(FADE_SECONDS * source.rate)

    def listen(window: range) -> list[Heard]:
        return (
            _listen(source, window, printed, context.settings.effort)
            if search or context.damage.touches(window, HUM)
            else []
        )

    shelf, hertz, before, now = SpillStore(), list[float](), list[Heard](), list[Heard]()
    held_bytes = HELD_BYTES + HELD_BYTES_A_FRAME * (len(windows[0]) + 2 * MARGIN_SECONDS * source.rate)
    results = context.workers.map("finding hum", listen, windows, held_bytes)
    for _ in range(len(windows) + 1):
        after = next(results, [])
        sure = [each.hum.hertz for each in before + now + after if each.verdict == Verdict.HUM]
        for heard in now:
            if any(abs(heard.hum.hertz / other - 1) < SAME_HERTZ for other in sure):
                start, stop = heard.window.start - fade, heard.window.stop + fade
                shelf.put(start, stop, np.frombuffer(pickle.dumps(heard), np.uint8))
                hertz.append(heard.hum.hertz)
                if search:
                    context.damage.add(make_spans([max(0, start)], min(source.frames, stop), heard.channel, HUM))
        before, now = now, after
    if hertz:
        context.ledger.measure(HUM_HZ, round(float(np.quantile(hertz, 0.25, method="lower")), 2))
    elif HUM in context.damage:
        context.ledger.notes.append("hum is listed, but none was found")
        context.damage.forget(HUM)
    return shelf


def apply(source: Source, shelf: SpillStore, context: Context) -> Layer:
    def correction(block: range) -> Singles:
        total = np.zeros((source.channels, len(block)), np.float32)
        for _, (pickled,) in shelf.get(block.start, block.stop):
            heard: Heard = pickle.loads(pickled.tobytes())
            waveform = heard.hum.waveform(len(block), source.rate, block.start - heard.origin)
            total[heard.channel] -= _faded(waveform, block, heard.window, source)
        return spare_silence(total, read_sound(source, block.start, block.stop))

    layer = Layer(source, context.damage, HUM)
    grid = [block for block in blocks(source, block_frames(source)) if shelf.holds(block.start, block.stop)]
    for block, change in zip(grid, context.workers.map("removing hum", correction, grid)):
        layer.add(block.start, change)
    enter_changes(layer, context, HUM)
    return layer


def _listen(source: Source, window: range, printed: list[list[Line]], effort: str) -> list[Heard]:
    margin, heard = MARGIN_SECONDS * source.rate, []
    stretch = range(max(0, window.start - margin), min(source.frames, window.stop + margin))
    at_once = max(1, min(CHANNELS_AT_ONCE, SAMPLES_AT_ONCE // len(stretch)))
    for first in range(0, source.channels, at_once):
        samples = read_singles(source, stretch.start, stretch.stop, slice(first, first + at_once))
        for channel, x in enumerate(samples, first):
            found = find_sources(x, source.rate, printed[channel], effort)
            heard += [Heard(window, channel, stretch.start, *each) for each in found]
    return heard


def _printed_lines(source: Source, context: Context) -> list[list[Line]]:
    """Of each channel. A stretch that does not fit the audio is for the hiss stage to refuse."""
    if context.settings.noise_from is not None:
        start, stop = (
            time.nearest_frame(source.rate, "seconds") for time in parse_stretch(context.settings.noise_from)
        )
        if stretch := range(start, min(stop, source.frames, start + LONGEST_PRINT_SECONDS * source.rate)):
            return [
                steady_lines(x, source.rate, is_noise=True) for x in read_singles(source, stretch.start, stretch.stop)
            ]
    return [[] for _ in range(source.channels)]


def _faded(waveform: Singles, block: range, window: range, source: Source) -> Singles:
    """With ramps that sum to one with the neighbouring windows'."""
    fade = round(FADE_SECONDS * source.rate)
    for border, sign in ((window.start, 1), (window.stop, -1)):
        if 0 < border < source.frames and min(sign * (block.start - border), sign * (block.stop - border)) < fade:
            distances = np.arange(block.start - border, block.stop - border, dtype=np.float32)
            waveform *= np.clip(0.5 + distances * (sign / 2 / fade), 0, 1)
    return waveform


WORK = Work(find, apply)
