"""Silent and inverted channels. A survey reports them, and a repair records them so that it is not taken for a pass."""

from collections.abc import Sequence
from typing import NamedTuple

from restore_cli.analysis.channels import ChannelPair, Relation
from restore_cli.analysis.programme import SURE_PROBABILITY
from restore_cli.analysis.statistics import Statistics
from restore_cli.pipeline.assessment import MARKED, SEVERE, decibels
from restore_cli.pipeline.context import Context
from restore_cli.stages import KINDS

UNUSED_DB = 40  # under the loudest channel; crosstalk reaches about this


class Fault(NamedTuple):
    name: str
    severity: float
    words: str


def channel_fault(pairs: Sequence[ChannelPair], statistics: Statistics | None, numbers: Sequence[int]) -> Fault | None:
    """`numbers` are the channels' own, from 1. Without `statistics`, only what the pairs show is found."""
    if statistics and statistics.is_silent:
        return Fault("silent", SEVERE, "silent throughout")
    levels = [decibels(power) for power in statistics.covariances.diagonal()] if statistics else []
    unused = {channel for channel, level in enumerate(levels) if level < max(levels) - UNUSED_DB}
    dead = {pair.dead_channel for pair in pairs}
    if silent := [str(number) for channel, number in enumerate(numbers) if channel in unused | dead]:
        words = f"channel {silent[0]} is" if len(silent) == 1 else f"channels {', '.join(silent)} are"
        return Fault("silent-channel", MARKED, f"{words} silent")
    if len(numbers) == 2 and pairs[0].relation is Relation.INVERTED:
        return Fault("inverted-channel", MARKED, "one channel is inverted, or the groove was cut vertically")
    return None


def enter_channel_fault(context: Context) -> None:
    """Put it in the totals, unless this run mends it: by rewiring, or by a mix that picks or subtracts channels."""
    measured, settings, totals = context.measured, context.settings, context.ledger.totals
    # The statistics take a pass over every sample, which a plain run is spared unless the file may be silent.
    may_be_silent = measured.programme_probability < SURE_PROBABILITY
    statistics = measured.statistics if context.is_assessing or may_be_silent else None
    numbers = settings.channels or range(1, context.input.channels + 1)
    fault = channel_fault(measured.channels, statistics, numbers)
    if fault is None or any(fault.name in KINDS[word].mends for word in totals.repairs):
        return
    if fault.name == "silent" or settings.mono in (None, "sum"):
        totals.faults[fault.name] = fault.words
