"""From recordings to jobs: where each output goes, and which lists go with it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from msgspec import structs

from restore_cli.basics.errors import UsageError
from restore_cli.batch.delivery import Deliveries
from restore_cli.batch.discovery import Discovery, Request, discover
from restore_cli.batch.inherited import OtherOutputs
from restore_cli.batch.job import CONTAINERS, LOSSY_SUFFIXES, Job, JobResult
from restore_cli.batch.list_files import ListFile, Role
from restore_cli.batch.originals import Originals, check_outside_bag, identity, real
from restore_cli.batch.sidecars import Sidecars, is_named_in_full, is_sidecar, unmatched_message
from restore_cli.batch.tree import Skip, has_audio_suffix
from restore_cli.records.record import PIPE, ChosenBy, record_path

OUTPUT_MARK = ".restored"


@dataclass
class Plan:
    jobs: list[Job] = field(default_factory=list)
    refused: list[JobResult] = field(default_factory=list)
    skipped: dict[Path, Skip] = field(default_factory=dict)

    def refuse_shared_outputs(self, key: Callable[[Path], object]) -> None:
        """Refuse jobs that would write the same file, which is when `key` gives their outputs equal values."""
        outputs = [job.output and key(job.output) for job in self.jobs]
        claims, jobs, self.jobs = Counter(outputs), self.jobs, []
        for job, output in zip(jobs, outputs):
            if claims[output] > 1:
                self.refuse(job, f"its output {job.output} is also another file's; run it with its own -o", 2)
            else:
                self.jobs.append(job)

    def refuse(self, job: Job, message: str, status: int) -> None:
        self.refused.append(JobResult(job, "failed", message, error_status=status))


def plan_jobs(request: Request, template: Job) -> Plan:
    """A job for each recording. `template` is a job with the run's options, and no input or output."""
    if request.is_single:
        job = _single_job(request, template)
        Originals(job.sources).check_streams()
        return Plan([job])
    _check_collection(request, template)
    found, folder = discover(request), request.output_folder
    plan, real_folder, template = Plan(skipped=found.skipped), cache(real), replace(template, in_collection=True)
    for path, fault in found.faults.items():
        plan.refuse(replace(template, input=path), fault, 1)

    def place(path: Path) -> Path:
        return real_folder(path.parent) / path.name

    jobs, near = {}, NearbyFiles(found.sidecars, folder)
    for source, below, chosen_by in {each.path: each for each in found.chosen}.values():
        output = folder / _named_as_output(below, template) if folder else _beside(source, template)
        jobs[place(source), place(output)] = with_files(template, near, source, output, chosen_by)
    taken = Originals(dict.fromkeys(path for job in jobs.values() for path in job.sources))
    taken.check_streams()
    Originals(path for path in found.skipped if has_audio_suffix(path)).check_streams()
    reached = Originals(found.reached)

    @cache
    def is_in_input_folder(path: Path) -> bool:
        return bool(reached.find(path)) or (path != path.parent and is_in_input_folder(path.parent))

    for (_, output), job in jobs.items():
        if source_at_risk := taken.find(output):
            plan.refuse(job, f"its output would overwrite the input {source_at_risk}; give -o another folder", 2)
        elif reached.find(output) or is_in_input_folder(output.parent):
            plan.jobs.append(replace(job, among_inputs=True))
        else:
            plan.jobs.append(job)
    plan.refuse_shared_outputs(place)
    for path in _unread_lists(request, found, [*jobs.values()]):
        if is_sidecar(path):
            plan.refuse(replace(template, input=path), unmatched_message(path), 1)
        else:
            plan.skipped[path] = Skip.NOT_AUDIO
    return plan


def _unread_lists(request: Request, found: Discovery, jobs: list[Job]) -> list[Path]:
    """YAML and masks in the output folder that belong to no recording, not even to one that --exclude left out."""
    if not ((folder := request.output_folder) and request.folders):
        return []
    parents = (parent.relative_to(folder) for parent in {job.output.parent for job in jobs if job.output})
    places = {folder / below for parent in parents for below in (parent, *parent.parents)}
    strays = found.sidecars.strays(
        sorted(places), (path for path, why in found.skipped.items() if why is Skip.EXCLUDED)
    )
    known = Originals([*found.faults, *(path for job in jobs for path in job.sources)] if strays else [])
    return [path for path in strays if not known.find(path)]


def _single_job(request: Request, template: Job) -> Job:
    source = None if request.inputs[0] == PIPE else Path(request.inputs[0])
    folder = request.output_folder
    if template.settings.split and request.output not in (None, PIPE) and not has_audio_suffix(Path(request.output)):
        folder = Path(request.output)  # tracks go in a folder, so `-o album` needs no slash
    if folder:
        if source is None:
            raise UsageError("standard input has no name to keep; give -o a file name")
        output: Path | None = folder / _named_as_output(Path(source.name), template)
    elif request.output:
        output = None if request.output == PIPE else Path(request.output)
    else:
        output = source and _beside(source, template)
    if output and output.suffix.lower() not in CONTAINERS:
        raise UsageError(
            f"{output} must end in .wav, .flac, .aiff, .w64, .mp3, .ogg, .opus or .m4a, or in / if it is a folder"
        )
    if output and template.record:
        raise UsageError(f"--record goes with -o -; this run's record is {record_path(output)}")
    if template.record and has_audio_suffix(template.record):
        raise UsageError(f"--record writes JSON, and {template.record} is a name for audio; end it in .json")
    if template.removed and template.removed.suffix.lower() != ".wav":
        raise UsageError(f"--removed writes float WAV, so {template.removed} must end in .wav")
    return with_files(template, NearbyFiles(), source, output)


def _check_collection(request: Request, template: Job) -> None:
    if PIPE in request.inputs or request.output == PIPE:
        raise UsageError("- stands for one recording; give it alone")
    if _has_named_lists(template):
        raise UsageError("one --gaps or --mask cannot serve several inputs; put song.gaps.yaml beside each song.wav")
    if any(file.role is Role.TRACKS for file in template.lists):
        raise UsageError("one --tracks cannot serve several inputs; put side.cue beside each side.wav")
    if template.removed or template.record:
        raise UsageError("--removed and --record name one file, so they take one input")
    folder, trees = request.output_folder, request.folders
    if folder is None:
        if trees:
            raise UsageError(f"{trees[0]} is a folder, so say where its outputs go with -o FOLDER")
        return
    if folder.is_file() or (folder.suffix.lower() in CONTAINERS and not folder.is_dir()):
        raise UsageError(f"several inputs need a folder for -o, and {folder} names a file")
    if folder.exists() and identity(folder) in map(identity, trees):
        raise UsageError(f"outputs in {folder} would overwrite the inputs; give -o another folder")
    check_outside_bag(folder)


class NearbyFiles:
    """What lies near the inputs and outputs of a run. Each part lists a folder once, however many jobs ask."""

    def __init__(self, sidecars: Sidecars | None = None, output_tree: Path | None = None) -> None:
        self.sidecars, self.deliveries = sidecars or Sidecars(), Deliveries()
        self.other_outputs = OtherOutputs(output_tree)


def with_files(
    template: Job, near: NearbyFiles, source: Path | None, output: Path | None, chosen_by: ChosenBy = "name"
) -> Job:
    """The job for one input, with its output, record, lists and checksums."""
    lists = [ListFile(file.role, source) if source and file.role is Role.EMBEDDED else file for file in template.lists]
    if source and not _has_named_lists(template):
        lists += near.sidecars.of_input(source)
    if output:
        named, found = Originals(file.path for file in template.lists), near.sidecars.of_output(output, source)
        inherited = near.other_outputs.lists_for(source, output, lists + found, template.force) if source else []
        # The list in the output's own full name is read last, so that its settings win.
        beside = sorted(found + inherited, key=lambda file: is_named_in_full(file.path, output))
        lists += (file for file in beside if not named.find(file.path))
    if source and (template.settings.split or any(file.is_text for file in lists)):  # a list may set `split`
        album = near.sidecars.of_album(source, any(file.role is Role.TRACKS for file in lists))
        read = Originals(file.path for file in lists)  # `side.txt` may be the labels of --gaps
        lists += [file for file in album if not read.find(file.path)]
    record = record_path(output) if output else template.record
    asked = structs.replace(template.asked, chosen_by=chosen_by)
    checksums = near.deliveries.checksums_of(source) if source else ()
    return replace(
        template, input=source, output=output, record=record, lists=tuple(lists), asked=asked, checksums=checksums
    )


def shut_out_lists(job: Job) -> list[ListFile]:
    """The lists beside the input that are not read, because --gaps or --mask was given."""
    read = Originals(job.sources)
    beside = Sidecars().of_input(job.input) if job.input and _has_named_lists(job) else []
    return [file for file in beside if not read.find(file.path)]


def _has_named_lists(job: Job) -> bool:
    return any(file.role in (Role.GAPS, Role.MASK) for file in job.lists)


def _suffix(source: Path, template: Job) -> str:
    """The output's extension: that of --format, or else the input's if that is lossless and can be written."""
    own, wanted = source.suffix.lower(), template.settings.format
    if wanted:
        return source.suffix if CONTAINERS.get(own) == wanted else f".{wanted}"
    return source.suffix if own in CONTAINERS and own not in LOSSY_SUFFIXES else ".wav"


def _beside(source: Path, template: Job) -> Path:
    return source.with_name(source.stem + OUTPUT_MARK + _suffix(source, template))


def _named_as_output(path: Path, template: Job) -> Path:
    """Without --format, `a.mp3` becomes `a.mp3.wav`, which cannot clash with the output of a later `a.wav`."""
    suffix = _suffix(path, template)
    is_replaced = suffix == path.suffix or (template.settings.format and has_audio_suffix(path))
    return path.with_name((path.stem if is_replaced else path.name) + suffix)
