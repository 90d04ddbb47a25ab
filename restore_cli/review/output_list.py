"""The gap list beside an output, which holds the review's decisions: reading it, and writing a draft into it."""

import hashlib
import re
from collections import Counter, defaultdict
from pathlib import Path

import yaml

from restore_cli.basics.errors import RestoreError
from restore_cli.basics.textfiles import check_size, encoding_of
from restore_cli.basics.times import clock
from restore_cli.damage.entries import GapList, Shape
from restore_cli.damage.lists import parse_gap_list
from restore_cli.damage.track_list import entry_text
from restore_cli.report.decisions import Decision, decisions_in
from restore_cli.review.draft import Draft, cells_of
from restore_cli.review.yaml_text import Item, NewItem, YamlText

_SIGNATURE = "review"
# Matches a line that the review wrote and whose comment nobody has edited, which can be deleted outright.
_OUR_LINE = re.compile(rf"  # {_SIGNATURE}(, at [\d:.]+)?\s*$")
_TAKEN_BACK = "taken back: "  # starts the comment that a person's own line becomes when it is withdrawn
_NEW_LIST = """\
# Decisions from restore review, which every later run obeys. You may edit them, and add your own.
audio: {{rate: {0.rate}, frames: {0.frames}}}
"""


def content_of(path: Path) -> bytes | None:
    if not path.is_file():
        return None
    check_size(path)
    return path.read_bytes()


class OutputList:
    def __init__(self, path: Path, content: bytes | None, shape: Shape) -> None:
        """`content` is None if there is no such file yet."""
        self.path, self.content, self._shape = path, content, shape
        self._encoding = encoding_of(content or b"")
        self.digest = hashlib.sha256(content or b"").hexdigest()
        listed = self._parsed(content or b"")
        self.settings, self.settles, self.decisions = listed.settings, listed.settles, decisions_in(listed, shape)
        self.tracks = tuple(listed.tracks.placed(shape)) if listed.tracks else ()
        self._lines = [entry.line for entry in listed.entries]

    def with_draft(self, draft: Draft) -> bytes:
        """The list's bytes with the draft written in.

        They are parsed again, and refused unless they match the draft.
        """
        try:
            content = self._edited(draft).encode(self._encoding, "surrogateescape")
            written = OutputList(self.path, content, self._shape)
            has_decisions = Counter(written.decisions) == Counter(draft.decisions_over(self.decisions))
            has_tracks = written.tracks == (draft.tracks or self.tracks)
            if has_decisions and has_tracks and written.settings == draft.settings_over(self.settings):
                return content
        except (RestoreError, yaml.YAMLError, UnicodeError):
            pass
        raise RestoreError(
            f"{self.path} cannot take these decisions without changing what else it says; "
            "write it as YAML with a unit and one entry on each line"
        )

    def _parsed(self, content: bytes) -> GapList:
        return parse_gap_list("\n".join(re.split(r"\r\n?", content.decode(self._encoding, "replace"))), str(self.path))

    def _edited(self, draft: Draft) -> str:
        is_new = self.content is None
        text = YamlText(_NEW_LIST.format(self._shape) if is_new else self._text)
        text = text.without(self._items_of(set(draft.withdrawn), text), _OUR_LINE, _TAKEN_BACK)
        if draft.added or draft.settings or draft.tracks:
            text = text.keyed("gaps")
        changed = dict(draft.settings)
        text = text.without((item for item in text.items("settings") if item.key in changed), _OUR_LINE, _TAKEN_BACK)
        values = [
            NewItem(f"{name}: {_as_yaml(value)}", _SIGNATURE) for name, value in draft.settings if value is not None
        ]
        text = text.with_items("settings", values, is_list=False)
        for key in ("gaps", "keep"):
            entries = [self._entry(each) for each in draft.added if each.is_keep == (key == "keep")]
            text = text.with_items(key, entries, is_list=True)
        if draft.tracks:
            tracks = [NewItem(entry_text(track, self._shape.rate), _SIGNATURE) for track in draft.tracks]
            text = text.without(text.items("tracks"), _OUR_LINE, _TAKEN_BACK).with_items("tracks", tracks, is_list=True)
        return text.text

    @property
    def _text(self) -> str:
        return (self.content or b"").decode(self._encoding, "surrogateescape")

    def _items_of(self, wanted: set[Decision], text: YamlText) -> list[Item]:
        """The YAML items that hold these decisions. Items that share a line are told apart by their order."""
        on_line, seen, found = defaultdict(list), Counter[int](), []
        for item in text.items("gaps", "keep") if wanted else ():
            on_line[item.line].append(item)
        for decision, line in zip(self.decisions, self._lines):
            if decision in wanted:
                found += on_line[line][seen[line] : seen[line] + 1]
            seen[line] += 1
        return found

    def _entry(self, decision: Decision) -> NewItem:
        cells = ", ".join(f"{key}: {value}" for key, value in cells_of(decision).items())
        return NewItem(f"{{{cells}}}", f"{_SIGNATURE}, at {clock(decision.start, self._shape.rate)}")


def _as_yaml(value: object) -> str:
    return f"[{', '.join(value) or 'none'}]" if isinstance(value, tuple) else str(value)
