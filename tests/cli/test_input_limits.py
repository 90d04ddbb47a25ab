"""Input past a stated limit is refused at once, in little memory."""

import os
import resource
import struct
from pathlib import Path

import numpy as np
import pytest

from tests.support import chord, chunk, fmt, riff, run, write


def sparse(name, head, size):
    Path(name).write_bytes(head)
    os.truncate(name, size)


def alias_bomb():
    levels = "".join(f"  - &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))
    Path("bad").write_text("gaps:\n  - &a0 [0.1, 0.2]\n" + levels)


def pickled():
    with Path("bad").open("wb") as file:
        np.save(file, np.array([os.getcwd] * 9))


def lying_array():
    with Path("bad").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})


@pytest.mark.parametrize(
    ("make", "words", "status", "message"),
    [
        (alias_bomb, ["a.wav", "--gaps"], 2, "aliases"),
        (lambda: Path("bad").write_text("gaps: " + "[" * 10**6), ["a.wav", "--gaps"], 2, "bad, line 1"),
        (lambda: sparse("bad", b"gaps:", 2**36), ["a.wav", "--gaps"], 2, "over the limit"),
        (lambda: sparse("bad", b"seed: 1", 2**36), ["a.wav", "--profile"], 2, "over the limit"),
        (pickled, ["a.wav", "--mask"], 2, "not a plain"),
        (lying_array, ["a.wav", "--mask"], 2, "not a plain"),
        (lambda: sparse("bad", riff(fmt()) + b"iXML" + struct.pack("<I", 2**31), 2**36), [], 1, "over the limit"),
        (lambda: Path("bad").write_bytes(riff(fmt(), chunk(b"JUNK", b"") * 10**6)), [], 1, "10,000 chunks"),
        (lambda: Path("bad").write_bytes(riff(fmt()) + b"data\0\0\0\xf0abcd"), [], 1, "truncated"),
    ],
    ids=[
        "aliases",
        "nesting",
        "huge list",
        "huge profile",
        "pickle",
        "array size",
        "huge chunk",
        "many chunks",
        "data size",
    ],
)
def test_past_a_limit_under_a_cap_on_memory_and_time(make, words, status, message):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (15, 15))

    write("a.wav", chord())
    make()
    assert message in run("fix", *words, "bad", status=status, preexec_fn=cap).stderr
