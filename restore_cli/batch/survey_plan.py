"""From the names on the command line to jobs that only survey."""

from dataclasses import replace
from pathlib import Path

from restore_cli.basics.errors import UsageError
from restore_cli.batch.discovery import Request, discover
from restore_cli.batch.job import Job
from restore_cli.batch.originals import Originals, real
from restore_cli.batch.plan import NearbyFiles, Plan, with_files
from restore_cli.batch.tree import Skip, record_of_own
from restore_cli.records.record import PIPE, record_path


def plan_survey(request: Request, template: Job) -> Plan:
    if request.inputs == (PIPE,) and request.is_single:
        return Plan([with_files(template, NearbyFiles(), None, None)])
    if PIPE in request.inputs:
        raise UsageError("- stands for one recording; give it alone")
    found = discover(request)
    plan, template = Plan(skipped=found.skipped), replace(template, in_collection=not request.is_single)
    for path, fault in found.faults.items():
        plan.refuse(replace(template, input=path), fault, 1)
    near = NearbyFiles(found.sidecars)
    paths = [each.path for each in found.chosen]
    paths += _outputs_without_inputs(found.skipped, Originals(paths))
    for path in {real(path.parent) / path.name: path for path in paths}.values():
        plan.skipped.pop(path, None)
        plan.jobs.append(with_files(template, near, path, None))
    return plan


def _outputs_without_inputs(skipped: dict[Path, Skip], inputs: Originals) -> list[Path]:
    """Our own outputs are surveyed too, to show what damage is left, unless their inputs are in the same survey."""
    records = {path: record_of_own(path) for path, reason in skipped.items() if reason is Skip.OWN_OUTPUT}
    return [path for path, own in records.items() if own and not inputs.find(own.input.location(record_path(path)))]
