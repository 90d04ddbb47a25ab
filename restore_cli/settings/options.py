"""Every option that affects the audio, declared once for the command, profiles, records and Python.

Those that only one stage or transform reads are declared in its package.
"""

import re
from dataclasses import dataclass, fields, replace
from typing import Any

from restore_cli.basics.channels import parse_channels
from restore_cli.basics.errors import UsageError, shown
from restore_cli.basics.options import FLAG, Section, checked_text, choice, choose, flag, number, option
from restore_cli.basics.tag_values import parse_tags
from restore_cli.basics.times import parse_time
from restore_cli.engines import ENGINES
from restore_cli.stages import STAGES
from restore_cli.transforms import TRANSFORMS


class Unnamed(tuple[str, ...]):
    """A value of `remove` that no person spelt out: the default, or a built-in profile's."""


REMOVABLE = tuple(stage.name for stage in STAGES if stage.is_optional)
REMOVED_BY_DEFAULT = Unnamed(["clicks"])
EFFORTS = ("fast", "normal", "best")
FILE_TYPES = ("wav", "flac", "mp3", "ogg", "opus", "m4a", "aiff", "w64")
LIST_KINDS = ("missing", "click")


def _removals(text: str) -> tuple[str, ...]:
    words = {choose(word, (*REMOVABLE, "all", "none")) for word in re.findall(r"[^\s,;+]+", text)}
    return tuple(name for name in REMOVABLE if name in words or "all" in words)


def _kilobits(text: str) -> int:
    """As in 128, 128k, 128 kbps or 128000."""
    found = re.fullmatch(r"([0-9]{1,7}) ?(k|kb|kbps|kbits?|kb/s|kbits?/s)?", text.strip().lower())
    kbps = int(found[1]) if found else 0
    if found and not found[2] and kbps >= 6000:  # in bits a second, as FFmpeg takes it
        kbps //= 1000
    if not 6 <= kbps <= 2048:
        raise ValueError(f"{shown(text)} is not a whole number of kbit/s from 6 to 2048, such as 128")
    return kbps


@dataclass(frozen=True, kw_only=True)
class _Shared:
    remove: tuple[str, ...] | None = option(
        None,
        "LIST",
        _removals,
        f"The damage to find and repair: any of {', '.join(REMOVABLE)}; or all, or none. "
        f"Default: {', '.join(REMOVED_BY_DEFAULT)}, unless a list or mask is given.",
        (*REMOVABLE, "all"),
        section=Section.COMMON,
    )
    also: tuple[str, ...] | None = option(
        None,
        "LIST",
        _removals,
        "Look for these kinds of damage too, besides the profile's.",
        REMOVABLE,
        section=Section.DAMAGE,
    )
    leave: tuple[str, ...] | None = option(
        None,
        "LIST",
        _removals,
        "Do not look for these kinds, whatever else asks for them.",
        REMOVABLE,
        section=Section.DAMAGE,
    )
    channels: tuple[int, ...] | None = option(
        None,
        "LIST",
        parse_channels,
        "Work on these channels only, such as 1,2 or left. Default: all.",
        section=Section.DAMAGE,
    )
    method: str = choice("ml", ENGINES, "The engine that fills gaps and clicks.")
    effort: str = choice("normal", EFFORTS, "More effort takes longer, and repairs more exactly.")
    kind: str = choice(
        "missing", LIST_KINDS, "What listed or masked damage is, where the list does not say.", Section.DAMAGE
    )
    order: int | None = option(
        None,
        "N",
        number(int, 1, 8192),
        "The order of the autoregressive model. Default: chosen from the audio.",
        section=Section.ENGINE,
    )
    window: str | None = option(
        None,
        "LENGTH",
        checked_text(parse_time),
        "The audio that a fill is made from, gap included: 4096 (samples) or 200ms. Default: chosen from the audio.",
        section=Section.ENGINE,
    )
    iterations: int | None = option(
        None,
        "N",
        number(int, 1, 100_000),
        "How often the model is fitted again, burn-in included.",
        section=Section.ENGINE,
    )
    burn_in: int | None = option(
        None, "N", number(int, 0, 100_000), "How many of its first iterations gibbs discards.", section=Section.ENGINE
    )
    seed: int = option(
        0, "N", number(int, 0, 2**63 - 1), "The seed for the samplers, texture and dither.", section=Section.ENGINE
    )


@dataclass(frozen=True, kw_only=True)
class _Output:
    bits: str | None = choice(None, ("16", "24", "float"), "The output's bit depth. 16 is dithered.", Section.OUTPUT)
    format: str | None = choice(
        None, FILE_TYPES, "The type of file to write, where no extension of -o says it.", Section.OUTPUT
    )
    split: bool | None = flag("Split into tracks, by a list, a cue sheet or the pauses.", Section.TRACKS)
    bitrate: int | None = option(
        None,
        "KBPS",
        _kilobits,
        "The bit rate of MP3, Ogg, Opus or M4A, in kbit/s. Default in stereo: 128 for Opus, else about 190.",
        section=Section.OUTPUT,
    )


@dataclass(frozen=True, kw_only=True)
class _Labels:
    tags: dict[str, str] | None = option(  # noqa: RUF009
        None,
        "KEY=VALUE",
        parse_tags,
        "Set a tag, or a field of Broadcast WAV's bext. With no VALUE, remove it. May be repeated.",
        section=Section.OUTPUT,
    )


_FINISHING = [*(each.options for each in TRANSFORMS), _Output]
FINISHING = tuple(each.name for options in _FINISHING for each in fields(options))
_OFF = ("none", "off", "no", "false")  # so that one file can be spared what its profile asks for
_OWN_OPTIONS = [*dict.fromkeys(options for stage in STAGES for options in stage.options), *_FINISHING, _Labels]
_Declared: Any = type("Declared", tuple(reversed(_OWN_OPTIONS)), {})  # a dataclass takes the last base's fields first


@dataclass(frozen=True, kw_only=True)
class Settings(_Declared, _Shared):  # type: ignore[misc]
    """How to repair. Each value may also be given as the text that the command line takes."""

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if value is not None or each.default is not None:
                object.__setattr__(self, each.name, parse_option(each.name, value))
        if self.iterations is not None and self.burn_in is not None and self.burn_in >= self.iterations:
            raise UsageError(f"burn-in {self.burn_in} leaves none of the {self.iterations} iterations; lower it")

    def removals(self, damage_is_given: bool) -> tuple[str, ...]:
        """What is to be found in the audio."""
        by_default = () if damage_is_given else REMOVED_BY_DEFAULT
        return self._adjusted(by_default if self.remove is None else self.remove)

    @property
    def named(self) -> tuple[str, ...]:
        """The kinds that a person has named in `remove` or `also`, and so vouches for. `all` names none."""
        is_named = self.remove and not isinstance(self.remove, Unnamed) and len(self.remove) < len(REMOVABLE)
        return self._adjusted(self.remove if self.remove and is_named else ())

    def _adjusted(self, kinds: tuple[str, ...]) -> tuple[str, ...]:
        wanted = {*kinds, *(self.also or ())}.difference(self.leave or ())
        return tuple(name for name in REMOVABLE if name in wanted)

    def chosen_channels(self, count: int) -> list[int]:
        """The indices of those that are worked on, in audio that has `count`."""
        if self.channels and max(self.channels) > count:
            raise UsageError(f"channels: there is no channel {max(self.channels)}; the audio has {count}")
        return [number - 1 for number in self.channels] if self.channels else list(range(count))

    def with_values(self, values: dict[str, Any]) -> "Settings":
        return replace(self, **overlaid({"tags": self.tags}, values))

    def changes_from_defaults(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value != OPTIONS[name].default}

    def for_repairs_alone(self) -> "Settings":
        return self.with_values(dict.fromkeys(FINISHING))

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Settings":
        """A newer version may have stored settings that this one lacks."""
        return cls(**{name: value for name, value in values.items() if name in OPTIONS})

    def as_json(self) -> dict[str, Any]:
        return {name: list(value) if isinstance(value, tuple) else value for name, value in vars(self).items()}


OPTIONS = {each.name: each for each in fields(Settings)}


def parse_option(name: str, value: object) -> Any:
    """Check one value, given as text or in its own type."""
    if isinstance(value, Unnamed):
        return value
    text = ",".join(map(str, value)) if isinstance(value, list | tuple | set) else str(value)
    if name in FINISHING and text.strip().lower() in _OFF:
        return None
    try:
        return (parse_tags(value) or None) if name == "tags" else OPTIONS[name].metadata["parse"](text)
    except ValueError as error:
        raise UsageError(f"{name.replace('_', '-')}: {error}") from None


def overlaid(*layers: dict[str, Any]) -> dict[str, Any]:
    """Settings by name, where a later layer wins. Tags add up: a layer wins only for those that it names."""
    values = {name: value for layer in layers for name, value in layer.items()}
    stated = [parse_option("tags", layer["tags"]) for layer in layers if layer.get("tags")]
    return values | ({"tags": {name: value for tags in stated for name, value in tags.items()}} if stated else {})


def flag_of(name: str) -> str:
    return "--tag" if name == "tags" else "--" + name.replace("_", "-")


def as_options(values: dict[str, Any]) -> list[str]:
    """The words that give these settings to `fix`."""

    def typed(name: str, value: object) -> str:
        if value is None:
            return "all" if name == "channels" else "none"
        if isinstance(value, list | tuple):
            return ",".join(map(str, value)) or "none"
        return str(value).removesuffix(".0") if isinstance(value, float) else str(value)

    def words(name: str, value: Any) -> list[str]:
        if name == "tags":
            return [word for key, text in (value or {}).items() for word in (flag_of(name), f"{key}={text}")]
        if name in OPTIONS and OPTIONS[name].metadata["metavar"] == FLAG:
            return [f"--{name}" if value else f"--no-{name}"]
        return [flag_of(name), typed(name, value)]

    return [word for name, value in values.items() for word in words(name, value)]
