"""Finished copies through the command: their containers, depths and tags."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import signal

from restore_cli import Settings, fix
from restore_cli.settings.options import REMOVABLE
from tests.formats import ffmpeg, heard, metered, probed
from tests.support import RATE, chord, names, needs, noise, read, record, run, sdr, song, with_clicks, write

TITLE = "Caf\u00e9 \u65e5\u672c"


def tagged_flac(path, audio, rate=RATE):
    """Returns the cover, which is too large for one Ogg page."""
    write("bare.flac", audio, rate, "PCM_24")
    ffmpeg(
        "-y",
        "-f",
        "rawvideo",
        "-pix_fmt",
        "gray",
        "-s",
        "300x300",
        "-i",
        "-",
        "cover.png",
        input=np.random.default_rng(0).bytes(90_000),
    )
    tags = (f"title={TITLE}", "comment=side A", "matrix=CO 123", "REPLAYGAIN_TRACK_GAIN=-3 dB")
    Path(path).parent.mkdir(exist_ok=True)
    ffmpeg(
        "-i",
        "bare.flac",
        "-i",
        "cover.png",
        "-map",
        0,
        "-map",
        1,
        "-c",
        "copy",
        "-disposition:v",
        "attached_pic",
        *(word for tag in tags for word in ("-metadata", tag)),
        path,
    )
    return Path("cover.png").read_bytes()


def cover_of(path):
    return ffmpeg("-i", path, "-map", "0:v", "-c", "copy", "-f", "image2pipe", "-")


@needs("ffmpeg")
def test_one_run_makes_an_access_copy_of_a_78():
    """The disc is cut with Columbia's curve, played at 45 through an RIAA preamplifier, and transferred at 48 kHz."""

    def through(x, rate, zeros, poles):
        s = 2j * np.pi * np.append(np.fft.rfftfreq(len(x), 1 / rate), 1000)[:, None] / 1e6
        gain = np.polyval(zeros, s) / np.polyval(poles, s)
        return np.fft.irfft(np.fft.rfft(x, axis=0) * gain[:-1] / abs(gain[-1]), len(x), axis=0)

    truth = song()
    groove = signal.resample(through(truth, RATE, [100, 1, 0], [530, 1]), round(4 * 48_000 * 78 / 45))
    sides = [with_clicks(0.3 * groove + 5e-4 * noise(groove.shape, side), 48_000, 6, 0.5, side)[0] for side in (1, 2)]
    transfer = through(np.hstack(sides), 48_000, [318, 1], np.polymul([3180, 1], [75, 1]))
    cover = tagged_flac("78s/side.flac", 0.5 * transfer / np.abs(transfer).max(), 48_000)
    finish = "--eq riaa:columbia-78 --speed 45:78 --rate 44100 --loudness -18"
    command = f"fix 78s/ -o access/ --remove all --mono best {finish} --format mp3 -j 1".split()
    run(*command)

    assert names("access") == ["side.mp3", "side.mp3.findings.zip", "side.mp3.json", "side.mp3.repairs.csv.gz"]
    (stream, tags), out, stored = probed("access/side.mp3"), heard("access/side.mp3", 1), record("access/side.mp3")
    assert (stream["codec_name"], stream["sample_rate"], stream["channels"], len(out)) == (
        "mp3",
        "44100",
        1,
        len(truth),
    )
    assert tags["title"] == TITLE and cover_of("access/side.mp3") == cover
    assert metered("access/side.mp3")[0] == pytest.approx(-18, abs=0.1)
    assert stored["settings"]["remove"] == list(REMOVABLE) and stored["totals"]["repairs"]["click"] > 60

    def quality(x):
        return sdr(truth, x * np.sum(x * truth) / np.sum(x * x))

    run("fix", "78s/side.flac", "-o", "worn.wav", "--remove", "none", "--mono", "sum", *finish.split())
    assert quality(out) > max(20, quality(read("worn.wav")) + 3)
    run("verify", "access", "--inputs")
    assert json.loads(run(*command, "--json").stdout)["status"] == "current"
    run("report", "access/side.mp3")
    assert "--eq riaa:columbia-78" in Path("access/side.mp3.report.html").read_text()


@needs("ffmpeg")
@pytest.mark.parametrize("kind", ["mp3", "ogg"])
def test_a_lossy_copy_has_its_tags_cover_and_length_and_is_the_same_in_a_pipe(kind):
    music = np.hstack([song(96_000), -0.5 * song(96_000)])[:96_000]
    cover = tagged_flac("a.flac", music, 96_000)
    run("fix", "a.flac", "-o", f"b.{kind}", "--remove", "none", "--removed", "r.wav")
    (stream, tags), rate = probed(f"b.{kind}"), {"mp3": 48_000, "ogg": 96_000}[kind]
    tags |= {name.lower(): value for name, value in stream.get("tags", {}).items()}
    assert (tags["title"], tags["comment"], tags["matrix"]) == (TITLE, "side A", "CO 123")
    assert "replaygain_track_gain" not in tags and cover_of(f"b.{kind}") == cover and int(stream["sample_rate"]) == rate
    assert sdr(signal.resample_poly(music, rate, 96_000), read(f"b.{kind}")) > 20 and not read("r.wav").any()
    assert "up to date" in run("fix", "a.flac", "-o", f"b.{kind}", "--remove", "none").stderr
    piped = run("fix", "-", "-o", "-", "--format", kind, "--remove", "none", input=Path("a.flac").read_bytes())
    assert piped.stdout == Path(f"b.{kind}").read_bytes()
    run("fix", f"b.{kind}", "--format", "flac", "--remove", "none")
    assert probed("b.restored.flac")[1]["title"] == TITLE and cover_of("b.restored.flac") == cover


@needs("ffmpeg")
def test_a_mixed_folder_becomes_ogg_or_mp3_and_nothing_clips():
    six = write("in/six.wav", chord(0.5, channels=6) * np.linspace(1, 0.3, 6), format="WAVEX")
    write("in/loud.aiff", (20 * song()[:RATE]).clip(-1, 1))
    write("in/odd.w64", chord(0.5, 7000), 7000)
    write("in/empty.wav", np.zeros((0, 1)))
    for kind in ("ogg", "mp3"):
        said = run("fix", "in", "-o", kind, "--format", kind, "--remove", "none", "-j", 1, status=1).stderr
        loud = record(f"{kind}/loud.{kind}")
        assert 0.9 < np.abs(heard(f"{kind}/loud.{kind}", 1)).max() <= 1 and loud["totals"]["gain_db"] < 0
        assert "when it is decoded" in loud["notes"][0] and "no samples" in said
        assert soundfile.info(f"{kind}/odd.{kind}").samplerate == 8000
    assert "MP3 cannot hold its 6 channels" in said
    assert min(map(sdr, six.T[[0, 1, 2, 4, 5]], heard("ogg/six.ogg", 6).T[[0, 1, 2, 4, 5]])) > 15


def test_a_cluster_makes_the_same_copies(cluster):
    write("in/a.wav", chord(channels=2, floor=0.003))
    write("in/b.flac", chord(channels=2, seed=1))
    finish = [
        "--remove",
        "none",
        "--mono",
        "best",
        "--eq",
        "riaa",
        "--speed",
        1.02,
        "--loudness",
        -20,
        "--format",
        "ogg",
    ]
    run("fix", "in", "-o", "far", *finish, "--scheduler", cluster[0])
    run("fix", "in", "-o", "near", *finish, "-j", 1)
    assert all(Path("far", name).read_bytes() == Path("near", name).read_bytes() for name in ("a.ogg", "b.ogg"))


def test_removing_all_leaves_a_clean_recording_as_it_is():
    write("a.wav", song().repeat(2, axis=1) * [1, 0.7], subtype="PCM_24")
    run("fix", "a.wav", "--remove", "all")
    assert Path("a.restored.wav").read_bytes() == Path("a.wav").read_bytes()


def test_wrong_containers_are_refused_and_an_extension_wins_over_a_profile():
    write("a.wav", chord(0.1))
    assert "disagree" in run("fix", "a.wav", "-o", "b.wav", "--format", "mp3", status=2).stderr
    assert "give --rate 48000" in run("fix", "a.wav", "-o", "b.mp3", "--rate", "96000", status=1).stderr
    Path("profile.yaml").write_text("format: mp3\nspeed: 45:78\nremove: none\n")
    run("fix", "a.wav", "-o", "b.flac", "--profile", "profile.yaml")
    assert (soundfile.info("b.flac").format, soundfile.info("b.flac").frames) == ("FLAC", round(4410 * 45 / 78))


def test_a_chosen_depth_is_written_in_every_container_and_never_clips():
    hot = write("in/hot.wav", 12 * chord(0.2), subtype="FLOAT")
    for name, subtype in (("a.aiff", "PCM_24"), ("b.flac", "PCM_24"), ("c.w64", "ULAW"), ("d.wav", "PCM_16")):
        write(f"in/{name}", chord(0.2), subtype=subtype)
    run("fix", "in", "-o", "16", "--bits", 16, "--remove", "none", "-j", 1)
    for name in names("in"):
        wanted = fix(read(f"in/{name}"), RATE, settings=Settings(bits=16, remove="none")).audio
        assert soundfile.info(f"16/{name}").subtype == "PCM_16" and np.array_equal(read(f"16/{name}"), wanted)
    gain = 10 ** (record("16/hot.wav")["totals"]["gain_db"] / 20)
    assert gain < 1 and sdr(gain * hot, read("16/hot.wav")) > 80
    assert Path("16/d.wav").read_bytes() == Path("in/d.wav").read_bytes()
    said = run("fix", "in", "-o", "float", "--bits", "float", "--remove", "none", "-j", 1, status=1).stderr
    assert "give --bits 24" in said and np.array_equal(read("float/a.aiff"), read("in/a.aiff"))


def test_flac_is_judged_by_the_output_and_not_the_input():
    write("a.wav", chord(0.1, 70_001, 2), 70_001, "FLOAT")
    run("fix", "a.wav", "-o", "b.flac", "--remove", "none", "--rate", 48_000, "--bits", 24, "--mono", "sum")
    assert read("b.flac").shape == (4800, 1)
