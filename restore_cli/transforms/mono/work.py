"""Mixing two channels to one."""

import numpy as np

from restore_cli.basics.errors import RestoreError, UsageError
from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.transformed import Transformed
from restore_cli.settings.options import Settings
from restore_cli.streaming.source import Source, read_sound
from restore_cli.transforms.mono import WEIGHTS


class Mono(Transformed):
    def __init__(self, base: Source, mix: str) -> None:
        super().__init__(base, f"made mono ({mix})")
        self.channels, self._weights = 1, np.array([WEIGHTS[mix]])

    def read(self, start: int, stop: int) -> Floats:
        return np.asarray(self._weights @ read_sound(self.base, start, stop))


def transform(source: Source, settings: Settings) -> Source:
    """What is mono already stays as it is, so that one setting serves a mixed collection."""
    if source.channels > 2:
        raise RestoreError(f"it has {source.channels} channels, and --mono takes two; split it, or leave --mono out")
    if source.channels == 1:
        return source
    if settings.mono not in ("left", "right") and len(settings.chosen_channels(2)) < 2:
        raise UsageError(
            f"--mono {settings.mono} would mix in the channel that --channels leaves alone; give --mono left or right"
        )
    if settings.mono in WEIGHTS:
        return Mono(source, settings.mono)
    from restore_cli.transforms.mono.best import BestMix

    return BestMix(source)
