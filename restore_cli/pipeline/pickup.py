"""The signal as a disc's pickup gave it, before the preamplifier's filter smeared its clicks.

Clicks are found and removed best there. Only `--eq USED:WANTED` says which filter that was.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.damage_map import DamageMap
from restore_cli.pipeline.layer import Layer
from restore_cli.streaming.blocks import blocks, overlaps, with_margins
from restore_cli.streaming.source import Source, block_frames, read_sound
from restore_cli.streaming.workers import Workers

SMALLEST_CHANGE = 2.0**-24  # a filter's tail ends here
SEARCH_MARGIN_SECONDS = 12  # a search of one stretch reads no further than this beyond it


class Preamplifier(NamedTuple):
    undo: Callable[[Source], Source]
    redo: Callable[[Source], Source]


class Pickup:
    def __init__(
        self, preamplifier: Preamplifier | None = None, workers: Workers | None = None, stretch: range | None = None
    ) -> None:
        """With no preamplifier, the pickup's signal is the recording itself. `stretch` is as in `Context`."""
        self.preamplifier, self._workers, self._stretch = preamplifier, workers or Workers(), stretch
        self._last: Layer | None = None

    def signal(self, source: Source) -> Source:
        """`source` with the preamplifier's filter undone."""
        if self.preamplifier is None:
            return source
        if self._last is None or self._last.base is not source:
            self._last = self._plus(source, _Difference(self.preamplifier.undo(source), source))
        return self._last

    def repaired(self, source: Source, repair: Callable[[Source], Source]) -> Source:
        """Repair the pickup's signal, and give `source` those changes, filtered as its damage was."""
        signal = self.signal(source)
        repaired = repair(signal)
        if self.preamplifier is None:
            return repaired
        if isinstance(repaired, Layer) and not repaired.changes(0, source.frames):
            return source
        return self._plus(source, self.preamplifier.redo(_Difference(repaired, signal)))

    def _plus(self, source: Source, change: Source) -> Layer:
        """The change is stored, since stages read each part many times."""
        wanted = with_margins(self._stretch or range(source.frames), SEARCH_MARGIN_SECONDS * source.rate, source.frames)
        layer = Layer(source, DamageMap())
        grid = [block for block in blocks(source, block_frames(source)) if overlaps(block, wanted)]
        for block, part in zip(grid, self._workers.map("filtering", lambda at: change.read(at.start, at.stop), grid)):
            layer.add_freely(block.start, np.where(np.abs(part) < SMALLEST_CHANGE, 0, part))
        return layer


class _Difference:
    is_float = False

    def __init__(self, one: Source, other: Source) -> None:
        self.rate, self.channels, self.frames, self._pair = one.rate, one.channels, one.frames, (one, other)

    def read(self, start: int, stop: int) -> Floats:
        one, other = (read_sound(each, start, stop) for each in self._pair)
        return one - other
