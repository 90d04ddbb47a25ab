"""What several stages need to know of one recording. Each thing is measured once, when it is first asked for."""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from restore_cli.streaming.source import Source
from restore_cli.streaming.workers import Workers

if TYPE_CHECKING:
    from restore_cli.analysis.channels import ChannelPair
    from restore_cli.analysis.contour import Contour
    from restore_cli.analysis.extent import ProgrammeExtent
    from restore_cli.analysis.overview import Overview
    from restore_cli.analysis.pauses import Pause
    from restore_cli.analysis.programme import Programme
    from restore_cli.analysis.statistics import Statistics


class ChannelGroup(NamedTuple):
    """One channel, or a pair that carries the same sound, so that each is evidence about the other."""

    channels: slice
    is_inverted: bool = False  # its second channel has the opposite polarity


class Measurements:
    """Each measurement imports its own module, so that a run which needs none starts sooner.

    Threads may ask at the same time. At worst, a thing is then measured twice with the same result.
    """

    def __init__(self, source: Source, workers: Workers) -> None:
        self.source, self._workers = source, workers

    @cached_property
    def statistics(self) -> "Statistics":
        from restore_cli.analysis.statistics import gather

        return gather(self.source, self._workers)

    @cached_property
    def channels(self) -> "tuple[ChannelPair, ...]":
        from restore_cli.analysis.channels import channel_relations

        return channel_relations(self.source, self._workers)

    @cached_property
    def channel_groups(self) -> list[ChannelGroup]:
        """Every channel, in order."""
        pairs = {pair.first: pair for pair in self.channels if pair.shares_sound}
        alone = [channel for channel in range(self.source.channels) if channel & ~1 not in pairs]
        groups = {channel: ChannelGroup(slice(channel, channel + 1)) for channel in alone}
        groups |= {
            first: ChannelGroup(slice(first, first + 2), pair.inverted_probability > 0.5)
            for first, pair in pairs.items()
        }
        return [groups[first] for first in sorted(groups)]

    @cached_property
    def overview(self) -> "Overview":
        from restore_cli.analysis.overview import Overview

        return Overview(self.source, self._workers)

    @cached_property
    def programme_probability(self) -> float:
        """That the file has any. Unlike `programme`, it usually reads only the first few seconds."""
        from restore_cli.analysis.programme import programme_probability

        return programme_probability(self.overview)

    @cached_property
    def programme(self) -> "Programme":
        from restore_cli.analysis.programme import find_programme

        return find_programme(self.overview)

    @cached_property
    def contour(self) -> "Contour":
        from restore_cli.analysis.contour import contour_of

        return contour_of(self.overview, self.programme)

    @cached_property
    def extent(self) -> "ProgrammeExtent":
        from restore_cli.analysis.extent import find_extent

        return find_extent(self.programme, self.contour, self.source.frames)

    @cached_property
    def pauses(self) -> "list[Pause]":
        from restore_cli.analysis.pauses import find_pauses

        return (
            find_pauses(self.contour, self.extent.heard, self.programme.stretches) if self.programme.is_present else []
        )
