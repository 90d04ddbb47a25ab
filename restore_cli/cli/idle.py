"""Settings that were typed for a stage that will not run. A profile may hold such, since it serves many runs."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

from restore_cli.basics.declarations import Stage
from restore_cli.basics.errors import RestoreError, UsageError
from restore_cli.batch.list_files import ALBUM_ROLES, FOUND_ROLES, GIVEN_ROLES, ListFile
from restore_cli.cli.console import say
from restore_cli.cli.options import typed_settings
from restore_cli.settings.options import Settings
from restore_cli.stages import STAGES


def check_idle_settings(options: dict[str, Any], settings: Settings, lists: Collection[ListFile] = ()) -> None:
    """Refused, unless the command line itself says what is to be done: a script may pass all options every time."""
    typed, is_given = typed_settings(options), any(file.role in GIVEN_ROLES for file in lists)
    removals = settings.removals(is_given)
    running = [stage for stage in STAGES if stage.name in removals or not stage.is_optional]
    for stage in reversed(STAGES):  # a setting that several stages read is named with the last of them
        names = [name for name in stage.setting_names if name in typed and not _is_read(name, running, settings, lists)]
        if not names:
            continue
        typed = {name: value for name, value in typed.items() if name not in names}
        flags = " and ".join("--" + name.replace("_", "-") for name in names)
        remedy = f"give --remove {','.join((*removals, stage.name))}, or leave out {flags}"
        message = f"{flags} can do nothing, since this run does not remove {stage.name}; {remedy}"
        if not (is_given or "remove" in typed):
            raise UsageError(message)
        say(f"restore: {message}")


def _is_read(name: str, running: list[Stage], settings: Settings, lists: Iterable[ListFile]) -> bool:
    readers = (stage for stage in STAGES if name in stage.setting_names)
    return any(stage in running or _is_listed(stage, settings, lists) for stage in readers)


def _is_listed(stage: Stage, settings: Settings, lists: Iterable[ListFile]) -> bool:
    for file in (each for each in lists if each.role not in ALBUM_ROLES):
        if not (file.role in FOUND_ROLES and file.is_text) and any(kind.word == settings.kind for kind in stage.kinds):
            return True
        if file.is_text and file.path.is_file():
            from restore_cli.damage.lists import read_gap_list

            with suppress(RestoreError):  # its job reports that
                if read_gap_list(file.path).calls_for(stage):
                    return True
    return False
