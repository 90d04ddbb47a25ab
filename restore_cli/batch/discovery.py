"""From the names on the command line to jobs: which files, and where their outputs go."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from pathlib import Path

from restore_cli.basics.errors import UsageError
from restore_cli.batch.guards import check_outside_bag
from restore_cli.batch.job import CONTAINERS, Job, Result
from restore_cli.batch.tree import OUTPUT_MARK, is_own_output, removed_files, walk
from restore_cli.records.record import PIPE, record_path
from restore_cli.settings.options import EMBEDDED

# The second group cannot be read. They fail by name, since passing them over would hide them.
AUDIO_SUFFIXES = {*CONTAINERS, ".mp3", ".ogg", ".oga", ".opus", ".caf", ".au"} | {".m4a", ".aac", ".wma", ".ape", ".wv"}
SIDECAR_SUFFIXES = (".gaps.yaml", ".gaps.yml")


@dataclass(frozen=True)
class Request:
    """What the user named."""

    inputs: tuple[str, ...]
    listed: tuple[str, ...] | None  # from --files-from
    output: str | None
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    @property
    def is_single(self) -> bool:
        return (
            self.listed is None
            and len(self.inputs) == 1
            and (self.inputs[0] == PIPE or not Path(self.inputs[0]).is_dir())
        )

    @property
    def output_folder(self) -> Path | None:
        if self.output in (None, PIPE):
            return None
        named_as_folder = self.output.endswith(("/", os.sep)) or Path(self.output).is_dir()
        return Path(self.output) if named_as_folder or not self.is_single else None


@dataclass
class Plan:
    jobs: list[Job] = field(default_factory=list)
    refused: list[Result] = field(default_factory=list)


def plan_jobs(request: Request, template: Job) -> Plan:
    """`template` carries all but the input and the output."""
    if request.is_single:
        return Plan([_single_job(request, template)])
    _check_collection(request, template)
    plan, folder = Plan(), request.output_folder
    for source, mirrored in dict(_found(request, plan, template)).items():
        output = folder / _named_as_output(mirrored) if folder else _beside(source)
        plan.jobs.append(_with_files(replace(template, in_collection=True), source, output))
    return _without_collisions(plan)


def _single_job(request: Request, template: Job) -> Job:
    source = None if request.inputs[0] == PIPE else Path(request.inputs[0])
    if folder := request.output_folder:
        if source is None:
            raise UsageError("standard input has no name to keep; give -o a file name")
        output: Path | None = folder / _named_as_output(Path(source.name))
    elif request.output:
        output = None if request.output == PIPE else Path(request.output)
    else:
        output = source and _beside(source)
    if output and output.suffix.lower() not in CONTAINERS:
        raise UsageError(f"{output} must end in .wav, .flac, .aiff or .w64, or in / if it is a folder")
    if output and template.record:
        raise UsageError(f"--record goes with -o -; this run's record is {record_path(output)}")
    return _with_files(template, source, output)


def _check_collection(request: Request, template: Job) -> None:
    if PIPE in request.inputs or request.output == PIPE:
        raise UsageError("- stands for one recording; give it alone")
    if set(template.lists) - {EMBEDDED}:
        raise UsageError("one --gaps or --mask cannot serve several inputs; put song.gaps.yaml beside each song.wav")
    if template.removed or template.record:
        raise UsageError("--removed and --record name one file, so they take one input")
    folder, trees = request.output_folder, [Path(name) for name in request.inputs if Path(name).is_dir()]
    if folder is None:
        if trees:
            raise UsageError(f"{trees[0]} is a folder, so say where its outputs go with -o FOLDER")
        return
    if folder.is_file() or (folder.suffix.lower() in CONTAINERS and not folder.is_dir()):
        raise UsageError(f"several inputs need a folder for -o, and {folder} names a file")
    if folder.exists() and any(folder.samefile(tree) for tree in trees):
        raise UsageError(f"outputs in {folder} would overwrite the inputs; give -o another folder")
    check_outside_bag(folder)


def _with_files(template: Job, source: Path | None, output: Path | None) -> Job:
    lists = template.lists
    if source and EMBEDDED in lists:
        lists = {**lists, EMBEDDED: source}
    if source and set(lists) <= {EMBEDDED}:
        sidecars = [source.with_name(source.stem + suffix) for suffix in SIDECAR_SUFFIXES]
        if sidecar := next(filter(os.path.lexists, sidecars), None):
            lists = {**lists, "sidecar": sidecar}
    return replace(
        template, input=source, output=output, record=record_path(output) if output else template.record, lists=lists
    )


def _beside(source: Path) -> Path:
    suffix = source.suffix if source.suffix.lower() in CONTAINERS else ".wav"
    return source.with_name(source.stem + OUTPUT_MARK + suffix)


def _named_as_output(path: Path) -> Path:
    """`a.mp3` becomes `a.mp3.wav`, which cannot clash with the output of an `a.wav` that arrives later."""
    return path if path.suffix.lower() in CONTAINERS else path.with_name(path.name + ".wav")


def _found(request: Request, plan: Plan, template: Job) -> Iterator[tuple[Path, Path]]:
    """Each input, with its path below the output folder."""
    folder = request.output_folder
    for name in request.inputs:
        path = Path(name)
        if not path.is_dir():
            if not path.exists() or _is_wanted(path, Path(path.name), request):
                yield path, Path(path.name)
            continue
        prefix = Path(path.resolve().name if len(request.inputs) > 1 else "")
        files = list(walk(path, folder))
        by_products = removed_files(files)
        for found in files:
            if isinstance(found, OSError):
                job = replace(template, input=Path(found.filename))
                plan.refused.append(
                    Result(job, "failed", f"the folder cannot be read: {found.strerror}", error_status=1)
                )
            elif found not in by_products and _is_wanted(found, below := found.relative_to(path), request):
                yield found, prefix / below
    for path in map(Path, request.listed or ()):
        whole = Path(os.path.abspath(path))  # noqa: PTH100 (resolve() would follow links out of the tree)
        below = whole.relative_to(Path.cwd() if whole.is_relative_to(Path.cwd()) else whole.anchor)
        is_hidden = any(
            part.startswith(".") and part != ".." for part in (path.parts if below == path else path.parts[-1:])
        )
        if not path.is_dir() and not is_hidden and _is_wanted(path, below, request):
            yield path, below


def _is_wanted(path: Path, below: Path, request: Request) -> bool:
    def matches(patterns: tuple[str, ...]) -> bool:
        names = (below.as_posix(), *below.parts, *(parent.as_posix() for parent in below.parents[:-1]))
        return any(fnmatch(name.lower(), pattern.lower().rstrip("/")) for pattern in patterns for name in names)

    if path.name.startswith(".") or path.suffix.lower() not in AUDIO_SUFFIXES or is_own_output(path):
        return False
    return (not request.include or matches(request.include)) and not (request.exclude and matches(request.exclude))


def _without_collisions(plan: Plan) -> Plan:
    folders: dict[Path, Path] = {}

    def real(path: Path | None) -> Path:
        assert path is not None
        if path.parent not in folders:
            folders[path.parent] = path.parent.resolve()
        return folders[path.parent] / path.name

    jobs = list({(real(job.input), real(job.output)): job for job in plan.jobs}.values())
    claims = Counter(real(job.output) for job in jobs)
    sources = {job.input.resolve() if job.input.is_symlink() else real(job.input) for job in jobs if job.input}
    plan.jobs = []
    for job in jobs:
        if claims[real(job.output)] > 1 or real(job.output) in sources:
            message = f"its output {job.output} is also another file's input or output; run it with its own -o"
            plan.refused.append(Result(job, "failed", message, error_status=2))
        else:
            plan.jobs.append(job)
    return plan
