"""What several stages need to know of one recording. Each thing is measured once, when it is first asked for."""

from functools import cached_property
from typing import TYPE_CHECKING

from restore_cli.streaming.source import Source
from restore_cli.streaming.workers import Workers

if TYPE_CHECKING:
    from restore_cli.analysis.channels import ChannelPair
    from restore_cli.analysis.overview import Overview
    from restore_cli.analysis.programme import Programme
    from restore_cli.analysis.statistics import Statistics


class Measurements:
    """Each measurement imports its own module, so that a run which needs none starts sooner."""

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
    def overview(self) -> "Overview":
        from restore_cli.analysis.overview import Overview

        return Overview(self.source, self._workers)

    @cached_property
    def has_programme(self) -> bool:
        """The same answer as `programme.is_present`, usually from the first few seconds."""
        from restore_cli.analysis.programme import has_programme

        return has_programme(self.overview)

    @cached_property
    def programme(self) -> "Programme":
        from restore_cli.analysis.programme import find_programme

        return find_programme(self.overview)
