"""Declaring a setting as a dataclass field, with its help and the way to read it from text."""

import re
from collections.abc import Callable, Iterable
from dataclasses import field
from difflib import get_close_matches
from enum import StrEnum
from typing import Any, NamedTuple

from restore_cli.basics.errors import shown
from restore_cli.basics.times import Time, parse_time

FLAG = ""  # the metavar of a flag


class Section(StrEnum):
    """The headings of `--help`, in their order there."""

    COMMON = "Common options"
    DAMAGE = "What to repair"
    METHOD = "How to repair"
    PLAYBACK = "Playback and level"
    TRACKS = "Trimming and tracks"
    OUTPUT = "Output format and other files"
    FILES = "Choosing among many files"
    RUNNING = "Messages and cores"
    ENGINE = "Engine details (rarely needed)"


def choose(text: str, choices: Iterable[str]) -> str:
    """The choice that `text` names, in any letter case."""
    word, known = text.strip().lower(), list(choices)
    if word in known:
        return word
    guess = "".join(f" (did you mean {near}?)" for near in get_close_matches(word[:40], known, 1))
    raise ValueError(f"{shown(text)} is not one of {', '.join(known)}{guess}")


def parse_stretch(text: str) -> tuple[Time, Time]:
    parts = re.split(r"(?<![eE])[-\u2013]", text)
    if len(parts) != 2:
        raise ValueError(f"{shown(text)} is not a stretch; write START-END, like 0.5-2.0 or 1:10-1:12")
    return parse_time(parts[0]), parse_time(parts[1])


def number(convert: type[int] | type[float], least: int, most: int, suffix: str = "") -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = convert(text.lower().strip().removesuffix(suffix).replace(",", ".").replace("\u2212", "-"))
            if least <= value <= most:
                return value
        except ValueError:
            pass
        raise ValueError(f"{shown(text)} is not a {'whole ' * (convert is int)}number from {least} to {most}")

    return parse


def checked_text(check: Callable[[str], object]) -> Callable[[str], str]:
    def parse(text: str) -> str:
        check(text)
        return text.strip()

    return parse


class Slider(NamedTuple):
    """How the review offers a stage's setting, from zero up."""

    most: float
    step: float
    unit: str = ""


def option(
    default: object,
    metavar: str,
    parse: Callable[[str], object],
    text: str,
    choices: Iterable[str] = (),
    slider: Slider | None = None,
    section: Section = Section.METHOD,
) -> Any:
    shown_as = {"metavar": metavar, "help": text, "section": section, "slider": slider}
    return field(default=default, metadata={"parse": parse, "choices": list(choices), **shown_as})


def choice(default: str | None, choices: Iterable[str], text: str, section: Section = Section.METHOD) -> Any:
    return option(default, "|".join(choices), lambda word: choose(word, choices), text, choices, section=section)


def flag(text: str, section: Section = Section.METHOD) -> Any:
    """A setting that is True or None, and takes no value on the command line."""
    return option(None, FLAG, lambda word: bool(choose(word, ("true", "yes", "on"))), text, section=section)
