"""Memory stays bounded however long the audio is."""

import tracemalloc

import numpy as np
import pytest
import soundfile

from restore_cli import Settings, fix
from restore_cli.cli.main import restore
from restore_cli.settings.options import REMOVABLE
from restore_cli.streaming.workers import LIGHT_BYTES, Workers
from tests.support import RATE, chord, cut, with_clicks


def test_hiss_is_lowered_alike_whether_or_not_its_spectra_are_kept():
    worn = chord(4, channels=2, floor=0.01)
    kept, lean = (fix(worn, RATE, settings=Settings(remove="hiss"), jobs=jobs).audio for jobs in (1, 16))
    assert np.array_equal(kept, lean) and not np.array_equal(kept, worn)


def test_no_pass_holds_much_more_than_it_says(monkeypatch):
    rate, shares, unweighed = 96_000, {}, Workers.map
    hum = 0.01 * np.sin(2 * np.pi * 50 / rate * np.arange(7 * rate))[:, None]
    worn = with_clicks(chord(7, rate, channels=2, floor=0.003) + hum, rate, per_second=5)[0]
    settings = Settings(remove="all", mono="best", eq="riaa", loudness=-18)

    def weighed(self, label, work, items, held_bytes=LIGHT_BYTES):
        def measured(item):
            tracemalloc.start()
            result = work(item)
            kept, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
            if kept < LIGHT_BYTES:  # else it loaded a library or built a table, once
                shares[label] = max(shares.get(label, 0), peak / max(held_bytes, LIGHT_BYTES))
            return result

        return unweighed(self, label, measured, items, held_bytes)

    fix(worn[: 3 * rate], rate, settings=settings, jobs=1)  # loads the kernels
    monkeypatch.setattr(Workers, "map", weighed)
    fix(worn, rate, settings=settings, jobs=1)
    assert {"finding clicks", "filling", "finding hum", "lowering hiss", "finding wow", "writing"} <= set(shares)
    assert max(shares.values()) < 1.3, shares


FINISHING = "--mono best --eq riaa:flat --speed 0.9 --loudness -20 --format mp3"


@pytest.mark.parametrize(
    "options", [*(f"--remove {name}" for name in REMOVABLE), "--remove none --mono sum", FINISHING]
)
def test_memory_does_not_grow_with_the_audio(options):
    rate = 16_000
    time = np.arange(8 * rate)[:, None] / rate
    music = chord(8, rate, channels=2, floor=0.003) + 0.01 * np.sin(2 * np.pi * 50 * time)
    worn = cut(with_clicks(music, rate, per_second=3)[0].clip(-0.3, 0.3), [(9000, 9100)])

    def peak_bytes(repeats):
        soundfile.write("a.wav", np.tile(worn, (repeats, 1)), rate)
        tracemalloc.start()
        with pytest.raises(SystemExit, match="0"):
            restore(f"fix a.wav --force -q -j 1 --effort fast --removed r.wav {options}".split())
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    _, short, long = map(peak_bytes, (1, 12, 30))  # the first loads the kernels
    assert long - short < 2 * 18 * worn.size  # less than the added audio takes as 16 bits
