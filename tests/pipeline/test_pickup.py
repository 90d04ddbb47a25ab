"""With `--eq USED:WANTED`, clicks are removed with the preamplifier's filter undone, and gaps still filled once."""

import numpy as np
import pytest

from tests.support import cut, read, record, run, sdr, song, with_clicks, write

GAP = slice(60_000, 60_300)


@pytest.mark.parametrize("eq", ["riaa:flat", "riaa:columbia-78"])
def test_a_dropout_among_ticks_is_filled_once(eq):
    write("clean.wav", song(), subtype="PCM_24")
    write("a.wav", cut(with_clicks(song(), per_second=5)[0], [(GAP.start, GAP.stop)]), subtype="PCM_24")
    finish = "--eq", eq, "--bits", "float"
    run("fix", "clean.wav", "--remove", "none", *finish)
    run("fix", "a.wav", "--remove", "clicks,dropouts", *finish)
    run("detect", "a.wav", "--remove", "clicks,dropouts", "--eq", eq, "-o", "found.yaml")
    run("fix", "a.wav", "--gaps", "found.yaml", "-o", "listed.wav", *finish)
    for output in ("a.restored.wav", "listed.wav"):
        repairs = record(output)["totals"]["repairs"]
        assert repairs["dropout"] == 1 and repairs["click"] >= 18
    assert np.array_equal(read("listed.wav"), read("a.restored.wav"))
    assert sdr(read("clean.restored.wav")[GAP], read("listed.wav")[GAP]) > 15
