"""Files that were cut or joined without decoding are whole, though their headers and timestamps are odd."""

import subprocess
from pathlib import Path

import numpy as np
import soundfile

from tests.formats import assert_refused, encoded, ffmpeg, fix_all, flipped, heard, id3v1, notes
from tests.support import chord, needs, read, sdr, write

pytestmark = needs("ffmpeg")

FIRST, SECOND = chord(2.5, channels=2), chord(1.3, channels=2, seed=1)


def contents(pattern):
    return {path.name: path.read_bytes() for path in Path().glob(pattern)}


def make_both(suffix, *options):
    Path(f"a{suffix}").write_bytes(encoded(FIRST, suffix, *options))
    Path(f"b{suffix}").write_bytes(encoded(SECOND, suffix, *options))


def test_ogg_that_ffmpeg_cut_or_joined():
    for suffix in (".opus", ".ogg"):
        make_both(suffix)
        Path("list").write_text(f"file a{suffix}\nfile b{suffix}\n" * 3)
        ffmpeg("-f", "concat", "-i", "list", "-c", "copy", f"x-joined{suffix}")
        ffmpeg("-i", f"a{suffix}", "-f", "segment", "-segment_time", 1, f"x-piece%d{suffix}")
        ffmpeg("-ss", 1.3, "-i", f"a{suffix}", "-c", "copy", f"x-from{suffix}")
        ffmpeg("-i", f"a{suffix}", "-ss", 1.3, "-t", 0.7, "-c", "copy", f"x-between{suffix}")
        ffmpeg("-y", "-i", f"a{suffix}", "-c", "copy", "a.webm")
        ffmpeg("-i", "a.webm", "-c", "copy", f"x-from-webm{suffix}")
    outputs = fix_all(contents("x-*"))
    assert len(outputs) == 14
    for name, output in outputs.items():
        found, expected = read(output), heard(name)
        assert found.shape == expected.shape and sdr(expected, found) > 30, name
    assert "end is not marked" in notes(outputs["x-piece1.opus"])


def test_opus_is_decoded_at_48_khz_whatever_rate_went_in():
    links = [encoded(audio, ".opus", "-ar", rate, rate=48_000) for audio, rate in ((FIRST, 16_000), (SECOND, 48_000))]
    assert links[0][40:44] == (16_000).to_bytes(4, "little")
    outputs = fix_all({"low.opus": links[0], "high.opus": links[1], "chain.opus": b"".join(links)})
    assert {soundfile.info(each).samplerate for each in outputs.values()} == {48_000}
    assert np.array_equal(read(outputs["chain.opus"]), np.vstack([read(outputs[f"{x}.opus"]) for x in ("low", "high")]))
    assert sdr(FIRST, read(outputs["low.opus"])[: len(FIRST)]) > 10


def test_mp3_that_ffmpeg_joined():
    make_both(".mp3")
    Path("tagged.mp3").write_bytes(Path("b.mp3").read_bytes() + id3v1(b"Two"))
    ffmpeg("-i", "concat:a.mp3|b.mp3|a.mp3", "-c", "copy", "x-three.mp3")
    ffmpeg("-i", "concat:tagged.mp3|tagged.mp3", "-c", "copy", "x-tagged.mp3")
    outputs = fix_all(files := contents("x-*"))
    three = read(outputs["x-three.mp3"])
    assert np.abs(three[: len(FIRST)] - heard("a.mp3")).max() < 1e-4
    assert np.abs(three[-len(FIRST) :] - heard("a.mp3")).max() < 1e-4
    assert 0 <= len(three) - 2 * len(FIRST) - len(SECOND) < 2304
    assert 0 <= len(read(outputs["x-tagged.mp3"])) - 2 * len(SECOND) < 2304

    Path("in").rename("whole")
    joined = files["x-three.mp3"]
    assert_refused(
        {
            "short.mp3": (joined[:-3000], "truncated"),
            "first only.mp3": (joined[: joined.index(b"ID3", 100)], "truncated"),
            "bit.mp3": (flipped(joined, len(joined) - 1000), "checksum"),
        }
    )


@needs("lame")
def test_the_second_track_of_a_gapless_album():
    write("a.wav", FIRST), write("b.wav", SECOND)
    subprocess.run(["lame", "--quiet", "--nogaptags", "--nogap", "a.wav", "b.wav"], check=True)
    second = Path("b.mp3").read_bytes()
    outputs = fix_all({"b.mp3": second, "short.mp3": second[:-2000]}, status=1)
    assert np.abs(read(outputs["b.mp3"]) - heard("b.mp3")).max() < 1e-4 and not outputs["short.mp3"].exists()


def test_flac_that_ffmpeg_cut():
    truth = write("a.flac", FIRST)
    ffmpeg("-ss", 1.3, "-i", "a.flac", "-c", "copy", "piece.flac")
    piece = Path("piece.flac").read_bytes()
    outputs = fix_all({"piece.wav": piece, "short.wav": piece[:-2000], "bit.wav": flipped(piece, -2000)}, status=1)
    found = read(outputs["piece.wav"])
    assert len(found) >= 1.2 * 44_100 and np.array_equal(found, truth[-len(found) :])
    assert not outputs["short.wav"].exists() and not outputs["bit.wav"].exists()
