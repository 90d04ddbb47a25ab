"""What a run on a stretch is told: the settings, the damage that is known, and what it must search for."""

from collections.abc import Iterable

import numpy as np

from restore_cli.basics.declarations import Stage
from restore_cli.damage.entries import Shape
from restore_cli.damage.spans import Listed, join, select
from restore_cli.review.draft import Draft, as_gap_list, decisions_near
from restore_cli.review.events import Table, spans_in, touching
from restore_cli.review.recipe import Recipe
from restore_cli.stages import KINDS, STAGES


def _codes(stages: Iterable[Stage]) -> list[int]:
    return [kind.code for stage in stages for kind in stage.kinds]


_STEADY = [stage for stage in STAGES if all(kind.is_continuous for kind in stage.kinds)]
_MOVING = [stage for stage in STAGES if stage.moves_samples]  # they take the whole recording


class Brief:
    """The saved table of repairs serves for whatever a search would find again."""

    def __init__(self, recipe: Recipe, table: Table, shape: Shape, draft: Draft) -> None:
        self.settings, saved_removals = recipe.settings(draft), recipe.settings(Draft()).remove or ()
        wanted = [stage for stage in STAGES if stage.name in (self.settings.remove or ()) and not stage.moves_samples]
        steady = [stage for stage in wanted if stage in _STEADY and stage.name in saved_removals]
        trusted = steady if draft.settings or draft.withdrawn else STAGES
        self.removals = {stage.name for stage in wanted if stage not in trusted} - recipe.settles
        self._trusted_codes, self._table, self._shape = _codes(trusted), table, shape
        # Noise that was found anywhere is measured here too, since release 0.1 left most of a hum out of its tables.
        found = _codes(stage for stage in steady if stage.name not in recipe.settles)
        self._throughout = spans_in(select(table, np.isin(table["kind"], found)))
        self._throughout["start"], self._throughout["end"] = 0, shape.frames
        self._decisions, self._others = draft.decisions_over(recipe.own.decisions), recipe.other_damage

    def listed(self, frames: range) -> Listed:
        others, rows = self._others, touching(self._table, frames)
        found = select(spans_in(rows), np.isin(rows["kind"], self._trusted_codes))
        own = as_gap_list(decisions_near(self._decisions, frames)).spans(self._shape, KINDS[self.settings.kind])
        damage = join(found, self._throughout, own.damage, others.near(frames.start, frames.stop, *others))
        is_steady = np.isin(damage["kind"], _codes(_STEADY))
        for edge in ("start", "end"):  # removing it from further away would only cost time
            damage[edge][is_steady] = damage[edge][is_steady].clip(frames.start, frames.stop)
        return Listed(
            select(damage, ~np.isin(damage["kind"], _codes(_MOVING))),
            join(own.keep, *(others.kept(frames.start, frames.stop, kind) for kind in KINDS.values())),
            join(own.points, others.points),
        )
