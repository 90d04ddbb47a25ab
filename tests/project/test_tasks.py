"""The manual's tasks, followed to the letter. Each prints what its page says, and repairs its recording."""

import shutil
from pathlib import Path

import numpy as np
from scipy.ndimage import binary_dilation

from restore_cli import fix
from sample_audio.make_sample import disc_side
from tests import support
from tests.formats import ffmpeg, metered, probed
from tests.project.manual import follow, page
from tests.support import SAMPLES, needs, read, record, run, sdr, with_clicks, write
from tests.tracks.support import RATE, joined, side, tracks_in

SONG = read(SAMPLES / "song.clean.wav")


def levelled(audio, truth):
    return audio * np.vdot(truth, truth) / np.vdot(truth, audio)


def test_gaps_are_filled_from_a_list_or_found():
    shutil.copy2(SAMPLES / "song.wav", ".")
    follow(page("gaps.md"))
    broken = read("song.wav")
    assert Path("gaps.yaml").read_text() == (SAMPLES / "gaps.yaml").read_text()
    is_intact = ~binary_dilation(broken[:, 0] == 0)  # times are rounded outwards, to the next sample
    assert np.array_equal(read("song.restored.wav")[is_intact], broken[is_intact])
    assert all(sdr(SONG, read(name)) > sdr(SONG, broken) + 10 for name in ("song.restored.wav", "song.filled.wav"))


@needs("ffmpeg")
def test_a_78_gets_a_copy_to_keep_and_copies_to_listen_to():
    clean, worn = disc_side()
    write("disc.wav", worn)
    follow(page("78.md"))
    assert sdr(clean, read("disc.restored.wav")) > sdr(clean, worn) + 1
    assert sdr(clean, levelled(read("access/disc.mp3"), clean)) > sdr(clean, worn) + 8
    # The speed and the curve alone, which tests/transforms checks against formulas, give the references.
    clean, worn = (
        fix(each, support.RATE, remove="none", speed="45:78", eq="riaa:columbia-78").audio for each in (clean, worn)
    )
    assert sdr(clean, levelled(read("corrected/disc.mp3"), clean)) > sdr(clean, worn) + 2
    assert abs(metered("corrected/disc.mp3")[0] + 18) < 0.3


def test_a_collection_is_repaired_once():
    Path("archive").mkdir()
    for name, source in {"disc.wav": "side.wav", "dat.wav": "song.wav", "concert.wav": "song.clean.wav"}.items():
        shutil.copy2(SAMPLES / source, f"archive/{name}")
    follow(page("collection.md"))
    assert all(
        sdr(SONG, read(f"restored/{name}")) > sdr(SONG, read(f"archive/{name}")) + 2 for name in ("disc.wav", "dat.wav")
    )
    assert Path("restored/concert.wav").read_bytes() == Path("archive/concert.wav").read_bytes()


@needs("ffmpeg")
def test_an_lp_becomes_a_tagged_album():
    write("side.wav", with_clicks(side().audio, RATE, per_second=1)[0], RATE)
    ffmpeg("-f", "lavfi", "-i", "color=red:16x16", "-frames:v", 1, "cover.jpg")
    follow(page("lp.md"))
    assert sdr(side().audio, read("side.restored.wav")) > sdr(side().audio, read("side.wav")) + 6
    assert tracks_in("album/side")[-1] == "03 Coda.mp3"

    follow(page("albums.md"))
    listed = Path("side.gaps.yaml")
    listed.write_text(listed.read_text().replace('"Coda"', '"Coda (Reprise)"'))
    follow(page("lp.md").partition("`cover.jpg`.")[2].partition("```output")[0])
    run("verify", "album")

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
