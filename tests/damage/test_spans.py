"""Operations on tables of spans, against painting them sample by sample."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from restore_cli.damage.spans import inside, make_spans, merge, overlapping, paint
from restore_cli.stages.clicks import CLICK

tables = st.lists(st.tuples(st.integers(0, 300), st.integers(1, 40), st.integers(0, 1)), max_size=12).map(
    lambda rows: make_spans([r[0] for r in rows], [r[0] + r[1] for r in rows], [r[2] for r in rows], CLICK)
)


@given(tables, tables)
def test_span_algebra_agrees_with_painting(table, others):
    painted, merged = paint(table, 2, 0, 400), merge(table)
    assert np.array_equal(paint(merged, 2, 0, 400), painted)
    assert len(merged) == np.count_nonzero(np.diff(painted.astype(int), prepend=0) == 1)
    expected = [painted[channel, start:end].any() for start, end, channel, _, _ in others.tolist()]
    assert overlapping(others, table).tolist() == expected
    expected = [painted[channel, start:end].all() for start, end, channel, _, _ in others.tolist()]
    assert inside(others, table).tolist() == expected
