"""The settings and lists that an output was made with, and the settings that a draft would give it."""

from dataclasses import replace

from restore_cli.batch.listed import Lists
from restore_cli.batch.plan import NearbyFiles
from restore_cli.batch.redo import own_list, recorded_job
from restore_cli.batch.up_to_date import result_if_not_due
from restore_cli.report.decisions import Decision, kept_by_lists
from restore_cli.report.repaired_file import RepairedFile
from restore_cli.review.draft import SLIDER_STAGES, Draft
from restore_cli.review.output_list import OutputList, content_of
from restore_cli.settings.options import REMOVABLE, Settings, Unnamed
from restore_cli.settings.profiles import open_settings


class RepairConfig:
    def __init__(self, repaired: RepairedFile) -> None:
        output, path, record = repaired.output_path, own_list(repaired.output_path), repaired.record
        self.output_list = OutputList(path, content_of(path), repaired.shape)
        job = recorded_job(output, record, NearbyFiles(), repaired.input_path)
        others = Lists((file for file in job.lists if file.path != path), job.input, output)
        self._job, self.settles = others.over(job), others.settles | self.output_list.settles
        # The settings that the survey chooses, unless the output's list states them.
        self._open = {"remove", *SLIDER_STAGES} & {
            *open_settings(job.asked.profile, job.asked.settings | others.settings)
        }
        self._overridden = record.overridden
        self.made = job.settings.with_values({name: getattr(repaired.settings, name) for name in record.overridden})
        self.made_removals = replace(job, settings=self.made).removals
        was_surveyed = job.is_auto and "remove" not in job.asked.settings | record.overridden
        sought = set(REMOVABLE).difference(self.made.leave or ()) if was_surveyed else set(self.made_removals)
        self.sought = sought - self.settles  # the kinds that the run looked for
        self.other_damage = others.damage(repaired.original, self.settings(Draft()).kind, is_kind_stated=True)
        self.other_keeps = kept_by_lists(repaired, path)
        # True if a list has changed since the output was made.
        self.has_changed_list = not result_if_not_due(Lists(job.lists, job.input, output).over(job))

    def decisions(self, draft: Draft) -> list[Decision]:
        """All that would be in force once the draft is saved."""
        return [*draft.decisions_over(self.output_list.decisions), *self.other_keeps]

    def stated(self, draft: Draft) -> Settings:
        """The settings with the draft applied. One that the survey is to choose has the value that the output had."""
        values = draft.settings_over(self.output_list.settings)
        return self._job.settings.with_values({name: getattr(self.made, name) for name in self._open} | values)

    def settings(self, draft: Draft) -> Settings:
        """As `stated`, but `remove` holds every stage that would run."""
        stated = self.stated(draft)
        removals = replace(self._job, settings=stated).removals
        return stated.with_values({"remove": Unnamed(removals), "also": stated.named, "leave": None})

    def is_on(self, kind: str, draft: Draft) -> bool | None:
        """None if only a new survey can say: the last one had no say in this kind."""
        stated = self.stated(draft)
        was_stated = "remove" in self._overridden or _is_switched(kind, self.made)
        if was_stated and self._is_left_to_survey("remove", draft) and not _is_switched(kind, stated):
            return None
        return kind in replace(self._job, settings=stated).removals

    def slider_value(self, name: str, draft: Draft) -> float | None:
        """None if only a new survey can say: the last one had no say in this setting."""
        stage = SLIDER_STAGES[name]
        is_new = stage not in self.made_removals and self.is_on(stage, draft) is not False
        if self._is_left_to_survey(name, draft) and (name in self._overridden or is_new):
            return None
        return float(getattr(self.stated(draft), name))

    def _is_left_to_survey(self, name: str, draft: Draft) -> bool:
        return name in self._open and name not in draft.settings_over(self.output_list.settings)


def _is_switched(kind: str, settings: Settings) -> bool:
    return kind in (*(settings.also or ()), *(settings.leave or ()))
