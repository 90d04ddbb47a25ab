"""All that decides how a file is repaired, but for its own list; and what follows from a draft of that list."""

from dataclasses import replace

from restore_cli.batch.listed import Lists
from restore_cli.batch.redo import own_list, recorded_job
from restore_cli.batch.sidecars import Sidecars
from restore_cli.batch.up_to_date import result_if_not_due
from restore_cli.report.decisions import kept_by_lists
from restore_cli.report.subject import Subject
from restore_cli.review.draft import Draft
from restore_cli.review.own_list import OwnList, content_of
from restore_cli.settings.options import Settings


class Recipe:
    def __init__(self, subject: Subject) -> None:
        output, path = subject.output_path, own_list(subject.output_path)
        self.own = OwnList(path, content_of(path), subject.shape)
        job = recorded_job(output, subject.record, Sidecars(), subject.input_path)
        others = Lists((file for file in job.lists if file.path != path), job.input, output)
        self._job, self.settles = others.over(job), others.settles | self.own.settles
        self.other_damage = others.damage(subject.original, self.settings(Draft()).kind, is_kind_stated=True)
        self.other_keeps = kept_by_lists(subject, path)
        self.is_due = not result_if_not_due(Lists(job.lists, job.input, output).over(job))  # a list has changed since

    def settings(self, draft: Draft) -> Settings:
        """With `remove` spelt out."""
        job = replace(self._job, settings=self._job.settings.with_values(draft.settings_over(self.own.settings)))
        return job.settings.with_values({"remove": job.removals})
