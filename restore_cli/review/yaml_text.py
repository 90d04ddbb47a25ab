"""Adding to YAML and taking from it, while every other character stays as a person typed it.

A round-trip library would indent and space the whole file its own way. So the parser only says where things are.
A section is a list or a mapping under a key at the top. The caller checks what the result says.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate
from typing import Any, NamedTuple

import yaml

from restore_cli.basics.textfiles import YamlLoader, plain

_LINE = re.compile(r"[^\r\n\x85\u2028\u2029]*(?:\r\n|[\r\n\x85\u2028\u2029])")
_COMMA = re.compile(r"\s*,[ \t]*")

Splice = tuple[int, int, str]  # the characters from one offset to the next, and what replaces them


class Item(NamedTuple):
    """One element of a list (`first` and `last` are the same node), or one key of a mapping and its value."""

    first: yaml.Node
    last: yaml.Node
    is_in_brackets: bool

    @property
    def line(self) -> int:
        return int(self.first.start_mark.line) + 1

    @property
    def key(self) -> str:
        return str(self.first.value).strip().lower()


class NewItem(NamedTuple):
    text: str
    comment: str = ""  # written only where the item has a line to itself


class YamlText:
    """YAML source text. It is immutable: each edit returns a new one."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self.text = text + self._newline if text and not text.endswith(("\n", "\r")) else text
        self._lines: list[str] = _LINE.findall(self.text)
        self._offsets = list(accumulate(map(len, self._lines), initial=0))
        documents = yaml.compose_all(plain(self.text.encode(errors="replace").decode()), YamlLoader)
        self._root: yaml.Node | None = next(documents, None)

    def keyed(self, key: str) -> "YamlText":
        """If the document is a bare list, put it under `key`. The items keep their order."""
        if not isinstance(self._root, yaml.SequenceNode):
            return self
        if self._root.flow_style:
            return self._inserted(self._offset(self._root.start_mark), f"{key}: ")
        return self._inserted(self._offsets[self._root.start_mark.line], f"{key}:{self._newline}")

    def items(self, *keys: str) -> list[Item]:
        """The items of these sections, or of a bare list, in the order of the text."""
        if isinstance(self._root, yaml.SequenceNode):
            return _items_of(self._root)
        return [item for each in _items_of(self._root) if each.key in keys for item in _items_of(each.last)]

    def without(self, items: Iterable[Item], disposable: re.Pattern[str], remark: str) -> "YamlText":
        """Remove items. Lines that match `disposable` are deleted, and others become comments led by `remark`."""
        splices = []
        for item in items:
            if item.is_in_brackets:
                stop = self._offset(item.last.end_mark)
                comma = _COMMA.match(self.text, stop)
                splices.append((self._offset(item.first.start_mark), comma.end() if comma else stop, ""))
                continue
            for number in range(item.line - 1, _last_line(item.last) + 1):
                line = self._lines[number]
                left = "" if disposable.search(line) else re.sub(r"^[ \t]*", rf"\g<0># {remark}", line)
                splices.append((self._offsets[number], self._offsets[number + 1], left))
        return self._spliced(splices)

    def with_items(self, key: str, items: list[NewItem], is_list: bool) -> "YamlText":
        """Append items to the section `key`, which is created if there is none."""
        if not items:
            return self
        entry = next((each for each in _items_of(self._root) if each.key == key), None)
        if entry is None:
            longer = self._appended(self._root, [NewItem(f"{key}:")])
            if not any(each.key == key for each in _items_of(longer._root)):  # as after `|`, where all is one text
                raise yaml.YAMLError(f"{key} cannot be added")
            return longer.with_items(key, items, is_list)
        if _items_of(entry.last):
            return self._appended(entry.last, items)
        empty = self._offset(entry.last.start_mark), self._offset(entry.last.end_mark)  # nothing, null or []
        if entry.is_in_brackets:
            inner = ", ".join(item.text for item in items)
            return self._spliced([(*empty, f" [{inner}]" if is_list else f" {{{inner}}}")])
        below = self._offsets[_last_line(entry.last) + 1]
        lines = self._block(items, entry.first.start_mark.column + 2, is_list)
        return self._spliced([(*empty, ""), (below, below, lines)])

    def _appended(self, node: yaml.Node | None, items: list[NewItem]) -> "YamlText":
        if not isinstance(node, yaml.CollectionNode):
            return self._inserted(len(self.text), self._block(items, 0, False))
        if not node.flow_style:
            lines = self._block(items, node.start_mark.column, isinstance(node, yaml.SequenceNode))
            return self._inserted(self._offsets[_last_line(node) + 1], lines)
        words, present = ", ".join(item.text for item in items), _items_of(node)
        if present:
            return self._inserted(self._offset(present[-1].last.end_mark), f", {words} ")
        return self._inserted(self._offset(node.start_mark) + 1, f"{words} ")

    def _block(self, items: list[NewItem], indent: int, is_list: bool) -> str:
        lead = " " * indent + "- " * is_list
        return "".join(f"{lead}{text}{f'  # {comment}' * bool(comment)}{self._newline}" for text, comment in items)

    def _offset(self, mark: Any) -> int:
        """The character offset of a parser's mark. Its column counts tabs as the spaces that `plain` made of them."""
        line = self._lines[mark.line]
        column = bisect_left(range(len(line)), mark.column, key=lambda count: len(plain(line[:count])))
        return int(self._offsets[mark.line]) + column

    def _inserted(self, offset: int, words: str) -> "YamlText":
        return self._spliced([(offset, offset, words)])

    def _spliced(self, splices: list[Splice]) -> "YamlText":
        parts, position = [], 0
        for start, stop, words in sorted(splices):
            parts += [self.text[position:start], words]
            position = stop
        return YamlText("".join(parts) + self.text[position:]) if splices else self


def _items_of(node: yaml.Node | None) -> list[Item]:
    if isinstance(node, yaml.MappingNode):
        return [Item(key, value, bool(node.flow_style)) for key, value in node.value]
    return (
        [Item(each, each, bool(node.flow_style)) for each in node.value] if isinstance(node, yaml.SequenceNode) else []
    )


def _last_line(node: yaml.Node) -> int:
    """A node's last line, from 0. A block's own end mark lies past any comments that follow, so it is not used."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        return _last_line(_items_of(node)[-1].last)
    return int(node.end_mark.line) - (node.end_mark.column == 0)
