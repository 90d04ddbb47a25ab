"""The settings and lists that an output was made with, and the settings that a draft would give it."""

from dataclasses import replace

from restore_cli.batch.listed import Lists
from restore_cli.batch.plan import Surroundings
from restore_cli.batch.redo import own_list, recorded_job
from restore_cli.batch.up_to_date import result_if_not_due
from restore_cli.report.decisions import kept_by_lists
from restore_cli.report.repaired_file import RepairedFile
from restore_cli.review.draft import Draft
from restore_cli.review.output_list import OutputList, content_of
from restore_cli.settings.options import Settings


class RepairConfig:
    def __init__(self, repaired: RepairedFile) -> None:
        output, path = repaired.output_path, own_list(repaired.output_path)
        self.output_list = OutputList(path, content_of(path), repaired.shape)
        job = recorded_job(output, repaired.record, Surroundings(), repaired.input_path)
        others = Lists((file for file in job.lists if file.path != path), job.input, output)
        self._job, self.settles = others.over(job), others.settles | self.output_list.settles
        self.other_damage = others.damage(repaired.original, self.settings(Draft()).kind, is_kind_stated=True)
        self.other_keeps = kept_by_lists(repaired, path)
        # True if a list has changed since the output was made.
        self.has_changed_list = not result_if_not_due(Lists(job.lists, job.input, output).over(job))

    def settings(self, draft: Draft) -> Settings:
        """The settings with the draft applied, and with `remove` naming every stage that would run."""
        job = replace(
            self._job, settings=self._job.settings.with_values(draft.settings_over(self.output_list.settings))
        )
        return job.settings.with_values({"remove": job.removals})
