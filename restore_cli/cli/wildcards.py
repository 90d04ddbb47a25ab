"""What a shell does to the command line on Linux and macOS, and leaves to each program on Windows.

click's own way is turned off. It expands every word, so the pattern of `--exclude "*.mp3"` would become more inputs,
`take[1].wav` would become `take1.wav`, and a `$` or `%` in a tag would be taken for a variable.
"""

import glob
from pathlib import Path

import click


def expand_like_a_shell(group: click.Group, words: list[str]) -> list[str]:
    """Make each command expand `*` and `?` in its inputs. Returns the words with `~` for the home folder expanded."""
    for command in group.commands.values():
        for parameter in command.params:
            if isinstance(parameter, click.Argument) and parameter.nargs == -1:
                parameter.callback = _with_matches
    return [str(Path.home()) + word[1:] if word.startswith(("~/", "~\\")) else word for word in words]


def _with_matches(_: click.Context, __: click.Parameter, names: tuple[str | Path, ...]) -> tuple[str | Path, ...]:
    """No file on Windows has `*` or `?` in its name. A pattern that matches nothing stays, and fails by name."""
    return tuple(type(name)(each) for name in names for each in _matches(str(name)))


def _matches(name: str) -> list[str]:
    return sorted(glob.glob(name.replace("[", "[[]"))) or [name]  # noqa: PTH207 (Path.glob takes no absolute pattern)
