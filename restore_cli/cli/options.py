"""Options that several commands share. Those that affect the audio come from `Settings`."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from restore_cli.basics.cores import usable_cores
from restore_cli.basics.errors import UsageError
from restore_cli.basics.options import FLAG, Section
from restore_cli.basics.textfiles import file_names
from restore_cli.batch.list_files import ListFile, named_lists
from restore_cli.cli.help import Command, option_in
from restore_cli.settings.options import OPTIONS, Settings, flag_of, overlaid

if TYPE_CHECKING:
    from restore_cli.batch.discovery import Request
    from restore_cli.records.record import Asked

FILE = click.Path(readable=False, path_type=Path)
NAME = click.Path(readable=False, allow_dash=True)
MOST_JOBS = 1024

jobs_option = option_in(
    Section.RUNNING,
    "--jobs",
    "-j",
    type=click.IntRange(1, MOST_JOBS),
    default=usable_cores,
    metavar="N",
    help="The most cores to use. Default: all.",
)
quiet_option = option_in(Section.RUNNING, "--quiet", "-q", is_flag=True, help="Print only what is wrong.")
json_option = option_in(
    Section.RUNNING, "--json", "as_json", is_flag=True, help="Print one line of JSON for each file."
)
force_option = click.option("--force", is_flag=True, help="Replace existing outputs, whoever made them.")
scheduler_option = option_in(
    Section.RUNNING, "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, which must see the same paths."
)


def choosing_options(command: Command) -> Command:
    for flag, text in (
        ("--exclude", "Skip files and folders that match, such as '*.mp4'. May be repeated."),
        ("--include", "Take only files that match. May be repeated."),
    ):
        command = option_in(Section.FILES, flag, multiple=True, metavar="PATTERN", help=text)(command)
    text = "Read the inputs' names from this file, one a line or NUL separated; - for stdin."
    return option_in(Section.FILES, "--files-from", metavar="FILE", type=click.File("rb"), help=text)(command)


def request_from(inputs: tuple[str, ...], output: str | None, options: dict[str, Any], verb: str) -> "Request":
    from restore_cli.batch.discovery import Request

    names = options["files_from"]
    if "" in inputs or (not inputs and names is None):
        raise click.UsageError(f"Name a file or a folder to {verb}.")
    if "-" in (*inputs, output) and options["scheduler"]:
        raise UsageError("a cluster cannot reach a pipe; give files, or leave out --scheduler")
    return Request(inputs, file_names(names.read()) if names else None, output, options["include"], options["exclude"])


def option_files(options: dict[str, Any]) -> tuple[Path, ...]:
    """The files of --profile and --files-from, which must not be overwritten."""
    names = options["files_from"]
    return (*profile_files(options), *([Path(names.name)] if names and names.fileno() else []))


def list_options(command: Command) -> Command:
    gaps = "A list of the damage: YAML, an editor's markers, or 'embedded' for a WAV's own regions. May be repeated."
    mask = "The damage, as one value for each sample, non-zero where damaged: .npy, text or audio."
    for section, flag, text in ((Section.DAMAGE, "--mask", mask), (Section.COMMON, "--gaps", gaps)):
        command = option_in(section, flag, type=FILE, metavar="FILE", multiple=True, help=text)(command)
    return command


def lists_from(options: dict[str, Any]) -> tuple[ListFile, ...]:
    if len(options["mask"]) > 1:
        raise UsageError("--mask takes one file; join them first")
    return named_lists(options["gaps"], next(iter(options["mask"]), None), options.get("tracks"))


def _completions(words: Callable[[], list[str]]) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    return lambda _context, _parameter, typed: [word for word in words() if word.startswith(typed)]


def _profile_names() -> list[str]:
    from restore_cli.settings.profiles import built_in_profiles

    return list(built_in_profiles())


def settings_options(*names: str) -> Callable[[Command], Command]:
    """Add the named settings, or all of them, and --profile."""

    def decorate(command: Command) -> Command:
        for name in reversed(names or OPTIONS):
            about, default = OPTIONS[name].metadata, OPTIONS[name].default
            text = about["help"] + ("" if default is None else f" Default: {str(default).removesuffix('.0')}.")
            complete = _completions(about["choices"].copy)
            # `--remove hum --remove hiss` means both. click would otherwise keep only the last.
            repeats = name in ("remove", "also", "leave", "channels", "tags")
            if about["metavar"] == FLAG:
                command = option_in(about["section"], f"--{name}/--no-{name}", default=None, help=text)(command)
                continue
            command = option_in(
                about["section"],
                flag_of(name),
                name,
                metavar=about["metavar"],
                help=text,
                shell_complete=complete,
                multiple=repeats,
            )(command)
        text = (
            "A set of options: shellac, vinyl, tape, gentle, access-shellac, access-vinyl, access-tape, a YAML file, "
            "or auto for what a survey suggests. Options that you type win."
        )
        return click.option(
            "--profile", metavar="NAME_OR_FILE", help=text, shell_complete=_completions(_profile_names)
        )(command)

    return decorate


def typed_settings(options: dict[str, Any]) -> dict[str, Any]:
    """Those that the command line itself gives."""
    return {name: options[name] for name in OPTIONS if options.get(name) not in (None, ())}


def settings_from(options: dict[str, Any]) -> Settings:
    return Settings(**overlaid(_profile_settings(options["profile"]), typed_settings(options)))


def asked_from(options: dict[str, Any]) -> "Asked":
    from restore_cli.batch.asking import asked_for

    return asked_for(options["profile"], _profile_settings(options["profile"]), typed_settings(options))


def profile_files(options: dict[str, Any]) -> tuple[Path, ...]:
    from restore_cli.settings import profiles

    return profiles.profile_files(options["profile"])


@cache
def _profile_settings(name: str | None) -> dict[str, Any]:
    """Read once, since it may come from a pipe."""
    if name is None:
        return {}
    from restore_cli.settings.profiles import read_profile

    return read_profile(name)
