"""Masks in every form that numpy saves."""

from pathlib import Path

import numpy as np
import pytest

from restore_cli import UsageError
from restore_cli.damage.entries import Shape
from restore_cli.damage.masks import read_mask
from tests.support import write

MASK, MASK_SHAPE = np.isin(np.arange(50), [3, 4, 30]), Shape(8000, 2, 50)


def mask_from(name):
    return np.concatenate(list(read_mask(Path(name), MASK_SHAPE)), axis=1)


def test_masks_of_every_kind():
    both = np.array([MASK, MASK[::-1]])
    np.save("column.npy", MASK * 0.5)
    np.save("rows.npy", both)
    np.save("columns.npy", np.asfortranarray(both.T.astype(">i2")))
    write("audio.wav", MASK * -0.5, 8000)
    Path("column.txt").write_text("damaged\n" + "\r\n".join(map(str, MASK)) + "\n\n", "utf-16")
    Path("columns.csv").write_text("".join(f"{a:d},0;{b:d},0\n" for a, b in both.T.tolist()))
    for name in ("column.npy", "audio.wav", "column.txt"):
        assert np.array_equal(mask_from(name), [MASK, MASK])
    for name in ("rows.npy", "columns.npy", "columns.csv"):
        assert np.array_equal(mask_from(name), both)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (MASK[1:], "length of 49, but the audio has 50"),
        (~MASK, "inverted"),
        (np.zeros((50, 3)), "3 columns"),
        (np.array([{"pickled": 1}] * 50), "not a plain"),
        (np.array(["a"] * 50), "column of numbers"),
    ],
)
def test_a_wrong_mask_is_named(array, message):
    np.save("mask.npy", array)
    with pytest.raises(UsageError, match=message):
        mask_from("mask.npy")
