"""Running the stages on one stretch of an input, to preview a draft."""

import copy
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from restore_cli.basics.declarations import Stage
from restore_cli.damage.spans import Listed, join, select, touching
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.damage_map import DamageMap
from restore_cli.pipeline.driver import prepared, run_stages
from restore_cli.pipeline.ledger import Ledger
from restore_cli.pipeline.transformed import Transformed
from restore_cli.report.repaired_file import RepairedFile
from restore_cli.review.draft import Draft, as_gap_list, decisions_near
from restore_cli.review.events import REPAIR_DTYPE, RepairTable, spans_in, table_of
from restore_cli.review.repair_config import RepairConfig
from restore_cli.stages import KINDS, STAGES
from restore_cli.streaming.source import Source
from restore_cli.streaming.workers import Workers

# Wow and azimuth need the whole recording, so a preview moves its samples as the saved output's were moved.
_PREVIEWED = [stage for stage in STAGES if not stage.moves_samples]
_CONTINUOUS = [stage for stage in _PREVIEWED if all(kind.is_continuous for kind in stage.kinds)]


class PreviewRuns:
    """Each run takes the saved repairs and findings as they are, unless its draft could change them."""

    def __init__(self, repaired: RepairedFile, config: RepairConfig, table: RepairTable, threads: int) -> None:
        self._repaired, self._config, self._table = repaired, config, table
        self._saved = prepared(Context.of(repaired.original, config.settings(Draft()), Workers(threads)))

    def run(self, draft: Draft, stretch: range) -> tuple[Source, RepairTable]:
        """The input with this stretch repaired as the draft says, and the repairs that were made."""
        settings, saved = self._config.settings(draft), self._saved.settings
        wanted = [stage for stage in _PREVIEWED if stage.name in (settings.remove or ())]
        unchanged = set(saved.remove or ()) - (set(settings.named) - set(saved.named))
        still_wanted = [stage for stage in wanted if stage in _CONTINUOUS and stage.name in unchanged]
        trusted = still_wanted if draft.settings or draft.withdrawn else _PREVIEWED
        # A stage works on what the earlier ones left, so its finding holds only if the same ones run.
        known = self._repaired.findings if (settings.remove, settings.named) == (saved.remove, saved.named) else {}
        # Continuous noise whose finding was not stored is searched for again, since old tables may lack some of it.
        searched = [stage for stage in wanted if stage not in trusted or self._lacks_finding(stage)]

        damage, tables = DamageMap(), [np.empty(0, REPAIR_DTYPE)]
        damage.add_listed(self._listed(draft, trusted, stretch))
        ledger = Ledger(on_rows=lambda repairs: tables.append(table_of(repairs)))
        context = replace(
            self._saved, settings=settings, damage=damage.within([stretch]), stretch=stretch, known=known, ledger=ledger
        )
        source = run_stages(context, {stage.name for stage in searched} - self._config.settles)
        return source, np.concatenate(tables)

    def _lacks_finding(self, stage: Stage) -> bool:
        was_repaired = any(kind.word in self._repaired.totals.repairs for kind in stage.kinds)
        return stage in _CONTINUOUS and was_repaired and stage.name not in self._repaired.findings

    def _listed(self, draft: Draft, trusted: list[Stage], stretch: range) -> Listed:
        """The trusted stages' saved repairs, the decisions, and what the file's other lists say, near the stretch."""
        others, rows = self._config.other_damage, touching(self._table, stretch)
        decisions = decisions_near(draft.decisions_over(self._config.output_list.decisions), stretch)
        own = as_gap_list(decisions).spans(self._repaired.shape, KINDS[self._saved.settings.kind])
        saved = select(spans_in(rows), np.isin(rows["kind"], _codes(trusted)))
        damage = join(saved, own.damage, others.near(stretch.start, stretch.stop, *others))
        return Listed(
            select(damage, np.isin(damage["kind"], _codes(_PREVIEWED))),
            join(own.keep, *(others.kept(stretch.start, stretch.stop, kind) for kind in KINDS.values())),
            join(own.points, others.points),
        )


def transformed_like(model: Source, source: Source) -> Source:
    """`source` under the same transforms as `model`, reusing what they measured in the whole recording."""
    if not isinstance(model, Transformed):
        return source
    transform = copy.copy(model)
    transform.base = transformed_like(model.base, source)
    return transform


def _codes(stages: Iterable[Stage]) -> list[int]:
    return [kind.code for stage in stages for kind in stage.kinds]
