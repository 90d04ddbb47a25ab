"""Mutated files never crash a parser."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fuzz import SEEDS, try_parser

pieces = st.binary(max_size=4) | st.sampled_from(
    [b"\xff\xff\xff\xff", bytes(4), b"\n", b": ", b"-", b",", b'"', b"[", b"9" * 30]
)
edits = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 6), pieces), min_size=1, max_size=4)


@pytest.mark.parametrize("parser", SEEDS, ids=lambda parser: parser.__name__)
@given(choice=st.integers(0, 99), edits=edits)
def test_a_mutated_file_is_read_or_refused(parser, choice, edits):
    data = bytearray(SEEDS[parser][choice % len(SEEDS[parser])])
    parser(bytes(data))
    for place, length, piece in edits:
        start = int(place * len(data))
        data[start : start + length] = piece
    try_parser(parser, bytes(data))
