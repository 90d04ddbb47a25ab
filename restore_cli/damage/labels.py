"""What a marker's label says about its stretch. Labels are free text, so only unambiguous ones are obeyed."""

import re
from functools import lru_cache
from typing import NamedTuple

from restore_cli.basics.declarations import Kind
from restore_cli.stages import KINDS

_KEEP = "keep"
_KEEP_PHRASE = re.compile(
    r"\b(keep|kept|leave|protect(ed)?|preserved?|retain|untouched"
    r"|(do not|don.?t|never) (touch|repair|fix|change|alter))\b"
)
# Words that are ignored, since they change nothing in a label such as `big click 3` or `keep this as it is`.
_FILLERS = frozenset(
    re.findall(
        r"\w+",
        "a alone and are as bad big bit digital faint few heavy here intact is it large light long lots loud many "
        "marker of out part passage please region section short small some stretch that the these this tiny very",
    )
)
_REPAIR_VERBS = frozenset(("de", "fill", "fix", "remove", "repair"))  # ignored too, unless the label also says `keep`
_KIND_BY_WORD = {
    word + ending: kind for kind in KINDS.values() for word in (kind.word, *kind.aliases) for ending in ("", "s", "es")
}


class Meaning(NamedTuple):
    kinds: tuple[Kind, ...] = ()  # with `is_keep`, the only ones that are held back
    is_keep: bool = False
    may_be_keep: bool = False  # it mentions keeping, among words that are not understood

    @property
    def is_plain(self) -> bool:
        return bool(self.kinds) or self.is_keep


@lru_cache(1024)
def meaning_of(label: str) -> Meaning:
    text = label.strip().lower()
    if text in KINDS:
        return Meaning((KINDS[text],))
    text = _KEEP_PHRASE.sub(_KEEP, re.sub(r"\bdrop[ -]out", "dropout", text.replace("_", " ")))
    words = [word for word in re.findall(r"[^\W\d]+|\?", text) if word not in _FILLERS]
    is_keep = _KEEP in words
    words = [word for word in words if word != _KEEP and (is_keep or word not in _REPAIR_VERBS)]
    if all(word in _KIND_BY_WORD for word in words):
        return Meaning(tuple(dict.fromkeys(_KIND_BY_WORD[word] for word in words)), is_keep)
    return Meaning(may_be_keep=is_keep)


@lru_cache(1024)
def meaning_of_all(*labels: str) -> Meaning:
    """The joint meaning of a row's labels, such as its name, type and note.

    Any that says keep wins. If they name different kinds, the row gets none.
    """
    meanings = set(map(meaning_of, labels)) - {Meaning()}
    if len(meanings) == 1:
        return meanings.pop()
    if any(each.is_keep for each in meanings):
        return Meaning(is_keep=True)
    return Meaning(may_be_keep=any(each.may_be_keep for each in meanings))
