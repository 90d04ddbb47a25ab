"""Working on some channels only. The stages see a recording that has no others, and their work is put back in place."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain

import numpy as np

from restore_cli.analysis.measurements import Measurements
from restore_cli.damage.spans import overlapping, select
from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.layer import Layer, layers_between
from restore_cli.pipeline.shifted import Moved
from restore_cli.streaming.source import ChannelSubset, Source


class _Widened(Layer):
    """Layers over the chosen channels, as one layer over the whole."""

    def __init__(self, context: Context, indices: list[int], layers: list[Layer]) -> None:
        super().__init__(context.input, context.damage, raises_peaks=any(layer.raises_peaks for layer in layers))
        self._indices, self._layers = indices, layers

    def changes(self, start: int, stop: int) -> bool:
        return any(layer.changes(start, stop) for layer in self._layers)

    def lay_over(self, samples: Floats, start: int) -> None:
        part = samples[self._indices]
        for layer in self._layers:
            layer.lay_over(part, start)
        samples[self._indices] = part


@contextmanager
def narrowed(context: Context, indices: list[int]) -> Iterator[Context]:
    """A context whose input and damage have only these channels. Its ledger still counts in the whole recording."""
    names = ", ".join(str(index + 1) for index in indices)
    note = f"the repairs were limited to channel{'s' * (len(indices) > 1)} {names} of {context.input.channels}"
    context.ledger.notes.append(note + ", so damage listed in others was left" * _lists_others(context, indices))
    context.damage.renumber({index: own for own, index in enumerate(indices)})
    measured = Measurements(ChannelSubset(context.input, indices), context.workers)
    yield replace(context, measured=measured, ledger=context.ledger.for_channels(indices))
    context.damage.renumber(dict(enumerate(indices)))


def widened(repaired: Source, subset: Source, context: Context, indices: list[int]) -> Source:
    """The whole input, with the repairs that made `repaired` of the `subset` of its channels."""
    if isinstance(repaired, Moved):
        return repaired.within(widened(repaired.base, subset, context, indices), indices)
    layers = layers_between(subset, repaired)
    assert layers is not None
    return _Widened(context, indices, layers)


def _lists_others(context: Context, indices: list[int]) -> bool:
    """Whether any entry is only for channels that are left out. One that names no channel is obeyed in the rest."""
    for table in chain([context.damage.points], context.damage.tables(context.input)):
        is_chosen, spans = np.isin(table["channel"], indices), table.copy()
        spans["channel"] = 0
        if not overlapping(select(spans, ~is_chosen), select(spans, is_chosen)).all():
            return True
    return False
