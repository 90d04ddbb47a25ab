"""The commands of docs/albums.md, run on a worn side."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

from tests.formats import ffmpeg, probed
from tests.support import RESTORE, ROOT, needs, record, with_clicks, write
from tests.tracks.support import RATE, joined, side, tracks_in


@needs("ffmpeg")
def test_an_lp_becomes_a_tagged_album():
    write("side.wav", with_clicks(side().audio, RATE, per_second=1)[0], RATE)
    ffmpeg("-f", "lavfi", "-i", "color=red:16x16", "-frames:v", 1, "cover.jpg")
    environment = os.environ | {"PATH": f"{Path(RESTORE).parent}:{os.environ['PATH']}"}
    shells = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
    page = (ROOT / "docs" / "albums.md").read_text()
    for language, text in re.findall(r"^```(sh|python)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        subprocess.run([*shells[language], text], check=True, env=environment, stdin=subprocess.DEVNULL)

    files = tracks_in("album/side")
    assert files == ["01 Morning Song.mp3", "02 Who's There.mp3", "03 Coda (Reprise).mp3"]
    tags = probed(f"album/side/{files[1]}")[1]
    assert [tags[name] for name in ("title", "track", "album", "artist")] == [
        "Who's There?",
        "2/3",
        "Three Tunes",
        "The Pluckers",
    ]
    assert all(Path("cover.jpg").read_bytes() in Path("album/side", name).read_bytes() for name in files)
    stored, known = record("album/side.mp3"), side()
    assert stored["totals"]["repairs"]["click"] > 20
    assert known.has_breaks_at([track["start"] for track in stored["tracks"][1:]])
    start, stop = stored["kept"]
    assert RATE < start < known.tracks[0].start and known.tracks[-1].stop < stop < len(known.audio) - 2 * RATE
    audio = joined("album/side")
    loud, quiet, _ = (audio[track.start - start : track.stop - start].std() for track in known.tracks)
    assert len(audio) == stop - start and np.isclose(quiet / loud, 0.3, rtol=0.05)  # the quiet track stays quiet
    assert len(tracks_in("lossless/side")) == 3
