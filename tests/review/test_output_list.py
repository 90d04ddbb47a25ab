"""Writing a review's decisions into lists as people lay them out."""

from pathlib import Path

import pytest

from restore_cli.basics.errors import RestoreError
from restore_cli.damage.entries import Shape
from restore_cli.report.decisions import Decision
from restore_cli.review.draft import Draft
from restore_cli.review.output_list import OutputList

SHAPE = Shape(8000, 2, 80_000)
UNDO, GAP = Decision(100, 120, (2,), "click", True), Decision(900, 950, (), "missing", False)
DRAFT = Draft((UNDO, GAP), (), (("reduction", 9.0), ("remove", ())))
LAYOUTS = {
    "empty": "",
    "comment": "# nothing yet",
    "blank sections": "keep:   # later\ngaps: []\nsettings: ~\n",
    "indented": "---\n# mine\nunit: ms\nKeep:\n   -  start: 10 # a\n      end: 20\n\n# rest\ngaps:\n- [1, 2]\n...\n",
    "tabs and CRLF": "gaps:\r\n\t- {start:\t0:01.49, end: 0:01.5, label: “pop”}\r\n",
    "bare": "  - [1.5, 1.51]  # first\n  - [2.5, 2.51]\n",
    "bare brackets": "[[1.5, 1.51], [2.5, 2.51]]",
    "JSON": '{"keep": [[1.5, 1.6],\n [2.5, 2.6], [3.5, 3.6]], "settings": {"seed": 3}}',
    "long label": "gaps:\n- start: 1.5\n  end: 1.51\n  label: |\n    two\n    lines\nsettings:\n    seed: 010\n",
    "samples": "- [60000, 60010]\n",
}


def own(content):
    return OutputList(Path("a.gaps.yaml"), content, SHAPE)


def is_within(old, new):
    rest = iter(new)
    return all(each in rest for each in old)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_decisions_are_added_and_taken_back_around_what_a_person_wrote(layout):
    first = own(LAYOUTS[layout].encode())
    second = own(first.with_draft(DRAFT))
    assert set(second.decisions) == {*first.decisions, UNDO, GAP}
    assert second.settings == first.settings | {"reduction": 9, "remove": ()}
    assert is_within(first.content.replace(b"[]", b"").replace(b"~", b""), second.content)
    third = own(second.with_draft(Draft((), (UNDO, GAP), (("reduction", None), ("remove", None)))))
    assert (third.decisions, third.settings) == (first.decisions, first.settings) and b"review" not in third.content
    for decision in first.decisions:
        left = own(first.with_draft(Draft(withdrawn=(decision,)))).decisions
        assert left == [each for each in first.decisions if each != decision]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_what_a_person_wrote_stays_as_a_comment_when_it_is_taken_back(encoding):
    first = own("settings:\r\n  reduction: 12  # café\r\nkeep:\r\n  - [1.5, 1.6]  # Dvorák\r\n".encode(encoding))
    assert first.with_draft(Draft((UNDO,), tuple(first.decisions), (("reduction", 9.0),))).decode(encoding) == (
        "settings:\r\n  reduction: 9.0  # review\r\n  # taken back: reduction: 12  # café\r\nkeep:\r\n"
        "  - {start: 100 samples, end: 120 samples, channel: 2, kind: click}  # review, at 0:00.012\r\n"
        "  # taken back: - [1.5, 1.6]  # Dvorák\r\n"
    )


def test_a_list_that_would_then_say_something_else_is_refused():
    first = own(b"- [1.5, 1.51]\n- [60000 samples, 60010 samples]\n- [2, 3]\n")  # the decimal gives [2, 3] its unit
    with pytest.raises(RestoreError, match="cannot take these decisions"):
        first.with_draft(Draft(withdrawn=(first.decisions[0],)))


def test_a_list_to_which_no_key_can_be_added_is_refused():
    with pytest.raises(RestoreError, match="cannot take these decisions"):
        own(b"|\n").with_draft(DRAFT)
