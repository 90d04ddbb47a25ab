"""Loading the kernels and networks ahead of the first preview."""

import numpy as np

from restore_cli.damage.spans import join, make_spans
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.driver import run_stages
from restore_cli.settings.options import Settings
from restore_cli.stages import STAGES
from restore_cli.stages.clicks import CLICK
from restore_cli.stages.gaps import MISSING
from restore_cli.streaming.source import ArraySource
from restore_cli.streaming.workers import Workers

RATE = 44_100


def warm_up() -> None:
    """Run every stage on a second of hum and hiss with a click and a gap. Gaps and clicks, needed most, go first."""
    audio = 0.1 * np.sin(2 * np.pi * 50 * np.arange(RATE) / RATE)[:, None]
    source = ArraySource(audio + np.random.default_rng(0).normal(0, 0.01, (RATE, 2)), RATE)
    for removals in ([], [stage.name for stage in STAGES if not stage.moves_samples]):
        context = Context.of(source, Settings(), Workers())
        context.damage.add(join(make_spans([10_000], 10_020, 0, CLICK), make_spans([30_000], 30_200, 0, MISSING)))
        run_stages(context, removals)
