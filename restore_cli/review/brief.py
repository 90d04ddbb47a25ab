"""The inputs of a preview run: its settings, the damage that is already known, and the kinds to search for."""

from collections.abc import Iterable

import numpy as np

from restore_cli.basics.declarations import Stage
from restore_cli.damage.entries import Shape
from restore_cli.damage.spans import Listed, join, select
from restore_cli.review.draft import Draft, as_gap_list, decisions_near
from restore_cli.review.events import RepairTable, spans_in, touching
from restore_cli.review.repair_config import RepairConfig
from restore_cli.stages import KINDS, STAGES


def _codes(stages: Iterable[Stage]) -> list[int]:
    return [kind.code for stage in stages for kind in stage.kinds]


# Stages for continuous noise, such as hum and hiss.
_STEADY = [stage for stage in STAGES if all(kind.is_continuous for kind in stage.kinds)]
_MOVING = [stage for stage in STAGES if stage.moves_samples]  # wow and azimuth, which need the whole recording


class Brief:
    """Takes known damage from the saved table of repairs, unless the draft could change what a search finds."""

    def __init__(self, config: RepairConfig, table: RepairTable, shape: Shape, draft: Draft) -> None:
        self.settings, saved_removals = config.settings(draft), config.settings(Draft()).remove or ()
        wanted = [stage for stage in STAGES if stage.name in (self.settings.remove or ()) and not stage.moves_samples]
        steady = [stage for stage in wanted if stage in _STEADY and stage.name in saved_removals]
        trusted = steady if draft.settings or draft.withdrawn else STAGES
        self.removals = {stage.name for stage in wanted if stage not in trusted} - config.settles
        self._trusted_codes, self._table, self._shape = _codes(trusted), table, shape
        # Continuous noise that was found anywhere is listed for the whole recording, because the tables of release
        # 0.1 leave out most of a hum's extent.
        found = _codes(stage for stage in steady if stage.name not in config.settles)
        self._throughout = spans_in(select(table, np.isin(table["kind"], found)))
        self._throughout["start"], self._throughout["end"] = 0, shape.frames
        self._decisions, self._others = draft.decisions_over(config.output_list.decisions), config.other_damage

    def listed(self, frames: range) -> Listed:
        """The damage, keep stretches and point markers that touch these frames of the input."""
        others, rows = self._others, touching(self._table, frames)
        found = select(spans_in(rows), np.isin(rows["kind"], self._trusted_codes))
        own = as_gap_list(decisions_near(self._decisions, frames)).spans(self._shape, KINDS[self.settings.kind])
        damage = join(found, self._throughout, own.damage, others.near(frames.start, frames.stop, *others))
        is_steady = np.isin(damage["kind"], _codes(_STEADY))
        for edge in ("start", "end"):  # removing continuous noise outside the frames would only cost time
            damage[edge][is_steady] = damage[edge][is_steady].clip(frames.start, frames.stop)
        return Listed(
            select(damage, ~np.isin(damage["kind"], _codes(_MOVING))),
            join(own.keep, *(others.kept(frames.start, frames.stop, kind) for kind in KINDS.values())),
            join(own.points, others.points),
        )
