"""Reading the small text files that users write: gap lists, marker files and profiles."""

import codecs
import io
import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TextIO

import yaml

from restore_cli.basics.errors import UsageError, shown

MOST_TEXT_BYTES = 256 * 2**20
YamlLoader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# Programs still save cue sheets in Windows's code pages.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS += ["cp1252", "cp1250", "cp1251", "cp1253", "cp932", "gb18030", "cp949", "big5hkscs"]
# A key or value that is quoted, in straight or curly quotes. Group 1 is what curly ones enclose.
_QUOTED = re.compile(
    r"""(?<![^\s:,\[{])(?:"(?:[^"\\\n]|\\.){0,4000}+"|'[^'\n]{0,4000}+'"""
    r"""|[\u201c\u201d\u2018\u2019]([^\u201c\u201d\u2018"\n]{0,4000}?)[\u201c\u201d\u2018\u2019])"""
    r"""(?= *(?:[:,\]}#\r\n]|$))"""
)


def open_text(path: Path) -> TextIO:
    """Open UTF-8 or UTF-16, for a file of numbers. In other encodings bad bytes are replaced."""
    file = path.open("rb")
    return io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), errors="replace")


def encoding_of(data: bytes) -> str:
    """Plain ASCII counts as UTF-8, so that any text can be added to it."""
    import chardet  # here, since most runs read no text

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    return "utf-8" if found in (None, "ascii") else str(found)


def check_size(path: Path, most_bytes: int = MOST_TEXT_BYTES) -> None:
    if path.stat().st_size > most_bytes:
        raise UsageError(f"{path} is over the limit of {most_bytes // 2**20} MiB; is it the right file?")


def read_text(path: Path, most_bytes: int = MOST_TEXT_BYTES) -> str:
    try:
        check_size(path, most_bytes)
        with path.open("rb") as file:
            data = file.read(most_bytes)
        text = io.TextIOWrapper(io.BytesIO(data), encoding_of(data), errors="replace").read()
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    if "\0" in text:
        raise UsageError(f"{path} is not a text file; save it as YAML, CSV or plain text")
    return text


def file_names(data: bytes) -> tuple[str, ...]:
    """One a line, or separated by NUL. They are the disk's own bytes, or UTF-16 as Windows PowerShell writes it."""
    try:
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            data = os.fsencode(data.decode("utf-16"))
        data = data.removeprefix(codecs.BOM_UTF8)
        names = data.split(b"\0") if b"\0" in data else data.splitlines()
        return tuple(os.fsdecode(name) for name in names if name.strip())
    except UnicodeError:  # a guess at a code page could name another file
        raise UsageError("the names in --files-from are in an unknown encoding; save them as UTF-8") from None


def plain(text: str) -> str:
    """Replace the tabs, no-break spaces and curly quotes that editors insert. Quotes within a title stay as typed."""

    def straightened(found: re.Match[str]) -> str:
        starts_value = text[max(0, found.start() - 80) : found.start()].rstrip(" ")[-1:] in ":,[{-\r\n"
        return f'"{found[1]}"' if found[1] is not None and starts_value else found[0]

    text = text.expandtabs(2).replace("\xa0", " ")
    return _QUOTED.sub(straightened, text) if re.search("[\u201c\u201d\u2018\u2019]", text) else text


class YamlReader:
    """Walks YAML event by event.

    Loading it whole would be ten times slower, read 010 as 8 and 1:30 as 90, drop repeated keys and
    lose line numbers. Callers ask for the shape that they expect, so nesting cannot run away.
    """

    def __init__(self, text: str, name: str) -> None:
        self.name = name
        self._next_event: Callable[[], yaml.Event] = YamlLoader(plain(text)).get_event
        self._advance()
        self._skip(yaml.StreamStartEvent, yaml.DocumentStartEvent)

    @property
    def line(self) -> int:
        return self._event.start_mark.line + 1 if self._event.start_mark else 1

    @property
    def at_mapping(self) -> bool:
        return type(self._event) is yaml.MappingStartEvent

    @property
    def at_sequence(self) -> bool:
        return type(self._event) is yaml.SequenceStartEvent

    def fault(self, message: object, line: int | None = None) -> UsageError:
        return UsageError(f"{self.name}, line {line or self.line}: {message}")

    def skip_blank(self) -> bool:
        """Pass over a value that was left empty, if one comes next."""
        event = self._event
        if type(event) is yaml.ScalarEvent and event.value in ("", "~", "null"):
            self._advance()
            return True
        return type(event) is yaml.StreamEndEvent

    def keys(self, known: dict[str, str]) -> Iterator[str]:
        """A mapping's keys, by their names in `known`. The caller reads each value."""
        if not self.at_mapping:
            raise self.fault(f"expected keys with values, such as '{next(iter(known))}: ...'")
        self._advance()
        seen = set()
        while type(event := self._event) is not yaml.MappingEndEvent:
            text = event.value if type(event) is yaml.ScalarEvent else self.scalar()
            key = known.get(text) or known.get(re.sub(r"[\s-]+", "_", text.strip(" -").lower()))
            if key is None:
                raise self.fault(_unknown_key(text, known))
            if key in seen:
                raise self.fault(f"{shown(text)} is given twice; remove one, or start a new entry with '- '")
            self._advance()
            seen.add(key)
            yield key
        self._advance()

    def any_keys(self) -> Iterator[tuple[int, str]]:
        """The line and text of each key of the mapping that comes next. The caller reads each value."""
        is_in_braces = getattr(self._event, "flow_style", False)
        self._advance()
        while type(self._event) is not yaml.MappingEndEvent:
            line, key = self.line, self.scalar()
            if is_in_braces and type(event := self._event) is yaml.ScalarEvent and not (event.value or event.style):
                raise self.fault(f"{shown(key)} has no value; between braces, put text with a comma in quotes", line)
            yield line, key
        self._advance()

    def text(self) -> str | None:
        """A value as it was typed, or None if it was left empty. Quotes make text of anything, even of nothing."""
        event = self._event
        value = self.scalar()
        return str(event.value) if isinstance(event, yaml.ScalarEvent) and event.style else value or None

    def items(self) -> Iterator[int]:
        """The line of each item in a sequence. The caller reads each item."""
        if not self.at_sequence:
            raise self.fault("expected a list, with each entry after '- '")
        self._advance()
        while type(self._event) is not yaml.SequenceEndEvent:
            yield self.line
        self._advance()

    def scalar(self) -> str:
        event = self._event
        if type(event) is not yaml.ScalarEvent:
            raise self.fault("expected a single value here")
        self._advance()
        return "" if event.value in ("~", "null") else str(event.value)

    def words(self) -> str:
        """A value, or a list of values joined by spaces."""
        if type(self._event) is yaml.SequenceStartEvent:
            return " ".join(self.scalar() for _ in self.items())
        return self.scalar()

    def finish(self) -> None:
        while type(self._event) is not yaml.StreamEndEvent:
            self._skip(yaml.DocumentEndEvent, yaml.DocumentStartEvent)
            if not self.skip_blank():
                raise self.fault("a second document starts here; remove the '---' and join the two")

    def _skip(self, *kinds: type) -> None:
        while type(self._event) in kinds:
            self._advance()

    def _advance(self) -> None:
        try:
            self._event: yaml.Event = self._next_event()
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            hint = "check the indentation and brackets, and put a space after each colon"
            raise self.fault(f"not valid YAML: {error.problem}; {hint}", line) from None
        except yaml.YAMLError as error:
            raise UsageError(f"{self.name} is not valid YAML: {str(error).splitlines()[0]}") from None
        if type(self._event) is yaml.AliasEvent:
            raise self.fault("YAML aliases are not supported; write the value out")


def _unknown_key(text: str, known: dict[str, str]) -> str:
    names = ", ".join(dict.fromkeys(name.replace("_", "-") for name in known.values()))
    if text[:1].isdigit():
        return f"stray value {shown(text)}; between braces a comma separates values, so write decimals with a point"
    if ":" in text:
        return f"{shown(text)} needs a space after its colon"
    return f"unknown key {shown(text)}; the keys here are {names}"
