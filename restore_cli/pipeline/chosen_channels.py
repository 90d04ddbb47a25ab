"""Working on some channels only. The stages see a recording that has no others, and their work is put back in place."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain

import numpy as np

from restore_cli.damage.spans import overlapping, select
from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.layer import Layer, layers_between
from restore_cli.pipeline.shifted import Shifted
from restore_cli.streaming.source import Source, block_frames


class Chosen:
    """Some channels of a source, as a source."""

    def __init__(self, whole: Source, indices: list[int]) -> None:
        self.rate, self.channels, self.frames, self.is_float = whole.rate, len(indices), whole.frames, whole.is_float
        self.whole, self.indices = whole, indices

    def read(self, start: int, stop: int) -> Floats:
        """In pieces, since the caller has sized its blocks for fewer channels."""
        samples, step = np.empty((self.channels, max(0, stop - start))), block_frames(self.whole)
        for at in range(start, stop, step):
            samples[:, at - start :][:, :step] = self.whole.read(at, min(at + step, stop))[self.indices]
        return samples


class _Widened(Layer):
    """Layers over the chosen channels, as one layer over the whole."""

    def __init__(self, chosen: Chosen, layers: list[Layer], context: Context) -> None:
        super().__init__(chosen.whole, context.damage)
        self._indices, self._layers = chosen.indices, layers

    def changes(self, start: int, stop: int) -> bool:
        return any(layer.changes(start, stop) for layer in self._layers)

    def lay_over(self, samples: Floats, start: int) -> None:
        part = samples[self._indices]
        for layer in self._layers:
            layer.lay_over(part, start)
        samples[self._indices] = part


@contextmanager
def narrowed(context: Context, chosen: Chosen) -> Iterator[Context]:
    """Inside, the damage counts in the chosen channels. The ledger always counts in the whole."""
    names = ", ".join(str(index + 1) for index in chosen.indices)
    note = f"the repairs were limited to channel{'s' * (chosen.channels > 1)} {names} of {chosen.whole.channels}"
    context.ledger.notes.append(note + ", so damage listed in others was left" * _lists_others(context, chosen))
    context.damage.renumber({index: own for own, index in enumerate(chosen.indices)})
    yield replace(context, ledger=context.ledger.for_channels(chosen.indices))
    context.damage.renumber(dict(enumerate(chosen.indices)))


def widened(repaired: Source, chosen: Chosen, context: Context) -> Source:
    """The whole, with what the stages made of its chosen channels."""
    if isinstance(repaired, Shifted):
        return repaired.within(widened(repaired.base, chosen, context), chosen.indices)
    layers = layers_between(chosen, repaired)
    assert layers is not None
    return _Widened(chosen, layers, context)


def _lists_others(context: Context, chosen: Chosen) -> bool:
    """An entry that names no channel is in the chosen ones too, and has been obeyed."""
    for table in chain([context.damage.points], context.damage.tables(chosen.whole)):
        is_chosen, spans = np.isin(table["channel"], chosen.indices), table.copy()
        spans["channel"] = 0
        if not overlapping(select(spans, ~is_chosen), select(spans, is_chosen)).all():
            return True
    return False
