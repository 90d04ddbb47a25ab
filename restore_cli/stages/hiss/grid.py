"""The blocks that hiss is worked on in, and reading their audio and what is stored for them."""

import numpy as np

from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.engines.ar.model import NO_DRAW, extrapolate, fit
from restore_cli.stages.hiss.bands import step_frames
from restore_cli.stages.hiss.steady import SteadyNoise
from restore_cli.streaming.blocks import blocks, held_for
from restore_cli.streaming.source import Source, read_singles
from restore_cli.streaming.spill import SpillStore
from restore_cli.streaming.workers import LIGHT_BYTES

BLOCK_STEPS, LEAST_BLOCK_STEPS, MARGIN_STEPS = 12, 6, 1
# The most samples in a block: of all channels, and of one pair with its margins. They bound memory at high rates.
BLOCK_SAMPLES, PAIR_SAMPLES = 2**20, 740_000
CONTINUED_FRAMES, CONTINUED_ORDER = 8192, 32  # of the autoregression that continues the audio beyond its ends


def block_grid(source: Source) -> list[range]:
    step = step_frames(source.rate)
    padded_steps = PAIR_SAMPLES // min(2, source.channels) // step
    steps = min(BLOCK_STEPS, BLOCK_SAMPLES // source.channels // step, padded_steps - 2 * MARGIN_STEPS)
    return blocks(source, max(steps, LEAST_BLOCK_STEPS) * step)


def held_bytes(source: Source, bytes_a_sample: int) -> int:
    """For one block. At low rates it is the network that takes most, and that does not shrink with the rate."""
    frames = len(block_grid(source)[0]) + 2 * MARGIN_STEPS * step_frames(source.rate)
    return max(held_for(source, frames, bytes_a_sample * min(2, source.channels)), LIGHT_BYTES)


def steps_of(source: Source, block: range, margin: int = 0) -> range:
    step = step_frames(source.rate)
    return range(block.start // step - margin, -(-block.stop // step) + margin)


def read_steps(source: Source, steps: range) -> Singles:
    """Beyond each end the audio is continued. A mirror would make a corner in a note, which comes back as a click."""
    start, stop = (step_frames(source.rate) * each for each in (steps.start, steps.stop))
    first, last = max(start, 0), min(stop, source.frames)
    samples = read_singles(source, first, last)
    if (first, last) == (start, stop):
        return samples
    whole = np.pad(samples, ((0, 0), (first - start, stop - last)))
    for out, x in zip(whole, samples):
        out[: first - start] = _continuation(x[::-1], first - start)[::-1]
        out[last - start :] = _continuation(x, stop - last)
    return whole


def _continuation(x: Singles, frames: int) -> Floats:
    """Notes ring on in phase, and the noise goes on at its level, since the model is driven by its own past errors."""
    end = x[-CONTINUED_FRAMES:].astype(np.float64)
    if not frames or len(end) < 4 * CONTINUED_ORDER:
        return np.zeros(frames)
    taps = fit(end, CONTINUED_ORDER, NO_DRAW, 0.0).taps
    return extrapolate(end, taps, np.resize(np.convolve(end, taps, "valid")[::-1], frames))[len(end) :]


def stored_steps(source: Source, store: SpillStore, steps: range) -> Singles:
    """Arrays whose last axes are steps by bands, joined. Beyond the audio, the nearest step stands in."""
    step = step_frames(source.rate)
    starts, parts = zip(*store.get(steps.start * step, steps.stop * step))
    joined = np.concatenate([part[0] for part in parts], axis=-2)
    return np.asarray(joined.take(np.array(steps) - starts[0] // step, axis=-2, mode="clip"))


def steady_at(store: SpillStore, frame: int) -> SteadyNoise:
    ((_, arrays),) = store.get(frame, frame + 1)
    return SteadyNoise(*arrays[-2:])
