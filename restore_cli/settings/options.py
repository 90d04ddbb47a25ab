"""Every option that affects the audio, declared once for the command, profiles, records and Python."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from typing import Any

from restore_cli.basics.errors import UsageError, shown
from restore_cli.basics.times import Time, parse_time
from restore_cli.engines import ENGINES

REMOVABLE = ("dropouts", "clipping", "clicks", "hum", "hiss")
EFFORTS = ("fast", "normal", "best")
LIST_KINDS = ("missing", "click")
EMBEDDED = "embedded"  # in place of a gap list's name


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


def _removals(text: str) -> tuple[str, ...]:
    words = {choose(word, (*REMOVABLE, "none")) for word in re.findall(r"[^\s,;+]+", text)}
    return tuple(name for name in REMOVABLE if name in words)


def _number(kind: type[int] | type[float], least: int, most: int, suffix: str = "") -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = kind(text.lower().removesuffix(suffix).replace(",", "."))
            if least <= value <= most:
                return value
        except ValueError:
            pass
        raise ValueError(f"{shown(text)} is not a {'whole ' * (kind is int)}number from {least} to {most}")

    return parse


def _checked_text(check: Callable[[str], object]) -> Callable[[str], str]:
    def parse(text: str) -> str:
        check(text)
        return text.strip()

    return parse


def _option(
    default: object, metavar: str, parse: Callable[[str], object], text: str, choices: Iterable[str] = ()
) -> Any:
    return field(default=default, metadata={"metavar": metavar, "parse": parse, "help": text, "choices": list(choices)})


def _choice(default: str, choices: Iterable[str], text: str) -> Any:
    return _option(default, "|".join(choices), lambda word: choose(word, choices), text, choices)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to repair. Each value may also be given as the text that the command line takes."""

    remove: tuple[str, ...] | None = _option(
        None,
        "LIST",
        _removals,
        f"Damage to find: any of {', '.join(REMOVABLE)}. Without a list or mask: clicks.",
        REMOVABLE,
    )
    method: str = _choice("ml", ENGINES, "The engine that fills gaps and clicks.")
    effort: str = _choice("normal", EFFORTS, "Trade time for accuracy.")
    sensitivity: float = _option(0.5, "0..1", _number(float, 0, 1), "Higher finds more clicks, at more risk to music.")
    reduction: float = _option(15.0, "DB", _number(float, 0, 120, "db"), "The most that hiss is lowered.")
    noise_from: str | None = _option(
        None, "START-END", _checked_text(parse_stretch), "A stretch that holds only hiss, in seconds."
    )
    kind: str = _choice("missing", LIST_KINDS, "The kind of listed or masked damage that states none.")
    order: int | None = _option(None, "N", _number(int, 1, 8192), "AR order. Default: chosen from the audio.")
    window: str | None = _option(
        None, "LENGTH", _checked_text(parse_time), "Window, gap included: 4096 (samples) or 200ms. Default: chosen."
    )
    iterations: int | None = _option(None, "N", _number(int, 1, 100_000), "Iterations, burn-in included.")
    burn_in: int | None = _option(None, "N", _number(int, 0, 100_000), "Gibbs iterations to discard.")
    seed: int = _option(0, "N", _number(int, 0, 2**63 - 1), "Seed for the samplers and for dither.")

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if value is not None or option.default is not None:
                object.__setattr__(self, option.name, parse_option(option.name, value))
        if self.iterations is not None and self.burn_in is not None and self.burn_in >= self.iterations:
            raise UsageError(f"burn-in {self.burn_in} leaves none of the {self.iterations} iterations; lower it")

    def removals(self, damage_is_given: bool) -> tuple[str, ...]:
        """What is to be found in the audio."""
        if self.remove is None:
            return () if damage_is_given else ("clicks",)
        return self.remove

    def as_json(self) -> dict[str, Any]:
        return {name: list(value) if isinstance(value, tuple) else value for name, value in vars(self).items()}


OPTIONS = {option.name: option for option in fields(Settings)}


def parse_option(name: str, value: object) -> Any:
    """Check one value, given as text or in its own type."""
    text = ",".join(map(str, value)) if isinstance(value, list | tuple | set) else str(value)
    try:
        return OPTIONS[name].metadata["parse"](text)
    except ValueError as error:
        raise UsageError(f"{name.replace('_', '-')}: {error}") from None
