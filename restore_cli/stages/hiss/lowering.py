"""The correction that lowers the hiss in one block."""

import numpy as np

from restore_cli.analysis.measurements import ChannelGroup
from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.pipeline.context import Context
from restore_cli.stages.hiss.bands import mean_power, step_frames
from restore_cli.stages.hiss.grid import MARGIN_STEPS, read_steps, steady_at, steps_of, stored_steps
from restore_cli.stages.hiss.noise import Noise
from restore_cli.stages.hiss.separation import evened, sound_in
from restore_cli.stages.hiss.steady import SteadyNoise
from restore_cli.streaming.blocks import crossfade, with_margins
from restore_cli.streaming.source import Source, spare_silence
from restore_cli.streaming.spill import SpillStore

UNLIKE_DB = 12  # channels whose noise differs by more are not given one gain


def lowered(source: Source, floors: SpillStore, context: Context, block: range) -> tuple[int, Singles]:
    settings, rate, steps = context.settings, source.rate, steps_of(source, block, MARGIN_STEPS)
    samples, floor = read_steps(source, steps), stored_steps(source, floors, steps)
    steady = steady_at(floors, block.start)
    share = np.float32(10 ** (-settings.reduction / 20))
    for group in _groups(mean_power(floor, rate).mean(axis=1), context.measured.channel_groups):
        generator = np.random.default_rng([settings.seed, block.start]) if settings.method == "gabor-smc" else None
        shared = Noise(floor[group].mean(axis=0), SteadyNoise(*(each[group].mean(axis=0) for each in steady)), rate)
        noise = samples[group] - sound_in(samples[group], shared, settings.effort, generator)
        left = noise
        if settings.effort != "fast":  # a small reduction leaves the noise's swish and crackle too
            left = evened(noise, shared) * (1 - share) + noise * share
        samples[group] = spare_silence(share * left - noise, samples[group])  # the correction takes their place
        del noise, left
    overlap, origin = MARGIN_STEPS * step_frames(rate) // 4, steps.start * step_frames(rate)
    kept = with_margins(block, overlap, source.frames)
    correction = samples[:, kept.start - origin : kept.stop - origin]
    return kept.start, crossfade(correction, kept, block, overlap, source.frames)


def _groups(noise_powers: Floats, related: list[ChannelGroup]) -> list[slice]:
    """Pairs of channels that share a gain, so that the stereo image holds still, and channels that stand alone."""
    groups: list[slice] = []
    for channels, _ in related:
        is_alike = np.ptp(10 * np.log10(noise_powers[channels])) < UNLIKE_DB
        groups += [channels] if is_alike else [slice(each, each + 1) for each in range(channels.start, channels.stop)]
    return groups
