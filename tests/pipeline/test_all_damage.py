"""Every kind of damage in one recording."""

from pathlib import Path

import numpy as np

from tests.support import cut, mains, noise, read, record, run, sdr, song, with_clicks, write


def test_everything_at_once_and_its_list_gives_the_same_audio():
    truth = np.tile(song(), (2, 1))
    worn = with_clicks(truth + mains(len(truth), 50) + 0.002 * noise(truth.shape), per_second=6, size=0.1)[0].clip(
        -0.28, 0.28
    )
    before = write("tape.wav", cut(worn, [(50_000, 50_300)]))
    everything = "--remove", "hiss,hum,clicks,clipping,dropouts"
    run("fix", "tape.wav", *everything, "-o", "auto.wav")
    assert set(record("auto.wav")["totals"]["repairs"]) == {"hiss", "hum", "click", "clipped", "dropout"}
    assert sdr(truth, read("auto.wav")) > sdr(truth, before) + 12
    run("detect", "tape.wav", *everything, "-o", "list.yaml")
    run("fix", "tape.wav", "--gaps", "list.yaml", "-o", "listed.wav")
    assert Path("listed.wav").read_bytes() == Path("auto.wav").read_bytes()
