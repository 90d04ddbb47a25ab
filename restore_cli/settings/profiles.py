"""Profiles: the options of `fix`, from YAML."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from restore_cli.basics.errors import UsageError, shown
from restore_cli.basics.tag_values import parse_tags
from restore_cli.basics.textfiles import YamlReader, read_text
from restore_cli.settings.options import FINISHING, OPTIONS, Settings, Unnamed, overlaid, parse_option

AUTO = "auto"  # the built-in profile that surveys each file
MOST_PROFILE_BYTES = 2**20
# In the wheel, and in a checkout.
_FOLDERS = (Path(__file__).parents[1] / "configs", Path(__file__).parents[2] / "configs")


def built_in_profiles() -> dict[str, Path]:
    folder = next(folder for folder in _FOLDERS if folder.is_dir())
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def profile_files(name: str | None) -> tuple[Path, ...]:
    """The user's own profile, if one is named."""
    return () if name is None or name.lower() in built_in_profiles() else (Path(name),)


def open_settings(profile: str | None, stated: Collection[str]) -> list[str]:
    """The settings that a run may choose for itself: under `auto`, all that nobody has `stated`."""
    return [name for name in OPTIONS if name not in stated] if profile == AUTO else []


def load_profile(name: str | os.PathLike[str], **changes: Any) -> Settings:
    """The settings of a built-in profile or a YAML file. `changes` win, as the command line does."""
    if os.fspath(name).lower() == AUTO:
        raise UsageError("profile auto depends on the recording; give it to fix_file, or use the settings from survey")
    return Settings(**overlaid(read_profile(os.fspath(name)), changes))


def read_profile(name: str) -> dict[str, Any]:
    """A built-in name wins over a file of that name, so that a script means the same in every folder."""
    path = built_in_profiles().get(name.lower(), Path(name))
    if not path.exists():
        raise UsageError(f"profile {shown(name)} is not a file, nor one of {', '.join(built_in_profiles())}")
    options = parse_profile(read_text(path, MOST_PROFILE_BYTES), str(path))
    return options | {"remove": Unnamed(options["remove"])} if name.lower() in built_in_profiles() else options


def parse_profile(text: str, name: str) -> dict[str, Any]:
    reader = YamlReader(text, name)
    options = read_settings(reader)
    reader.finish()
    return options


def read_settings(reader: YamlReader) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for key in () if reader.skip_blank() else reader.keys({option: option for option in OPTIONS} | {"tag": "tags"}):
        if key == "tags":
            options |= read_tags(reader)
        elif not reader.skip_blank():
            line, value = reader.line, reader.words()
            try:
                options[key] = parse_option(key, value)
            except UsageError as error:
                raise reader.fault(error, line) from None
        elif key in FINISHING:
            options[key] = None
    return options


def read_tags(reader: YamlReader) -> dict[str, Any]:
    """The setting `tags`, if any are stated: as a mapping, or as one or a list of KEY=VALUE."""
    tags: dict[str, str] = {}
    for line, typed in _typed_tags(reader):
        try:
            new = parse_tags(typed)
            if repeated := new.keys() & tags.keys():
                raise ValueError(f"{min(repeated)} is given twice; remove one, or list its values in [ ]")
            tags = parse_tags(tags | new)
        except ValueError as error:
            raise reader.fault(f"tags: {error}", line) from None
    return {"tags": tags} if tags else {}


def _typed_tags(reader: YamlReader) -> Iterator[tuple[int, object]]:
    """Each tag with its line. One that is left blank, as in a form that is half filled in, says nothing."""
    if reader.at_mapping:
        for line, key in reader.any_keys():
            if reader.at_sequence:
                yield line, {key: [reader.text() or "" for _ in reader.items()]}
            elif (value := reader.text()) is not None:
                yield line, {key: value}
    elif reader.at_sequence:
        for _ in reader.items():
            if reader.at_sequence:
                raise reader.fault("expected a tag here, such as 'title: Side A'")
            yield from _typed_tags(reader)
    elif (line := reader.line) and (word := reader.text()):
        yield line, word
