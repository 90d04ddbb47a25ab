"""What only FFmpeg decodes is an ordinary input: every bit, every stream and its tags, or a failure by name."""

import hashlib
import json
import os
import shutil
import struct
import subprocess
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import soundfile

from restore_cli.audio import ffmpeg as ffmpeg_module
from restore_cli.audio.recording import open_recording
from restore_cli.basics.errors import RestoreError
from tests.formats import (
    GAP,
    assert_refused,
    encoded,
    ffmpeg,
    fix_all,
    flipped,
    heard,
    id3v1,
    id3v2,
    notes,
    outside_gap,
    probed,
)
from tests.support import RATE, chord, names, needs, read, record, run, write

pytestmark = needs("ffmpeg")

MUSIC = chord(1, channels=2) * 2
LONG = chord(3, channels=2, floor=0.01)
PICTURE = ("-f", "lavfi", "-i", "color=size=32x32:d=4")  # it outlasts the sound
ALAC = ("-c:a", "alac")


def of_depth(bits, audio=MUSIC):
    return np.rint(audio * 2 ** (bits - 1)) / 2 ** (bits - 1)


def flac_of_depth(bits):
    """The flac tool takes an odd depth only from a WAV's valid bits."""
    soundfile.write(wave := BytesIO(), of_depth(bits), RATE, "PCM_24" if bits > 16 else "PCM_16", format="WAVEX")
    content = wave.getvalue()
    Path("odd.wav").write_bytes(content[:38] + struct.pack("<H", bits) + content[40:])
    subprocess.run(["flac", "-sf", "--lax", "-T", "TITLE=Kalanta", "odd.wav"], check=True)
    return Path("odd.flac").read_bytes()


def test_lossless_audio_keeps_every_bit():
    cases = {
        "16.m4a": (16, ".m4a", *ALAC, "-sample_fmt", "s16p"),
        "24.m4a": (24, ".m4a", *ALAC),
        "16.caf": (16, ".caf", *ALAC, "-sample_fmt", "s16p"),
        "24.caf": (24, ".caf", *ALAC),
        "32.wv": (32, ".wv", "-sample_fmt", "s32p"),
        "24.tta": (24, ".tta"),
        "24.mov": (24, ".mov", *PICTURE, "-c:a", "pcm_s24be"),
        "24.mkv": (24, ".mkv", *PICTURE, "-c:a", "flac"),
        "8.avi": (8, ".avi", *PICTURE, "-c:a", "pcm_u8"),
    }
    files = {name: encoded(of_depth(bits), *options) for name, (bits, *options) in cases.items()}
    outputs = fix_all(files | {"float.wv": encoded(MUSIC * 9, ".wv", "-sample_fmt", "fltp")})
    for name, (bits, *_) in cases.items():
        assert np.array_equal(read(outputs[name]), of_depth(bits)), name
        assert soundfile.info(outputs[name]).subtype == ("PCM_U8" if bits == 8 else f"PCM_{bits}")
    assert np.array_equal(read(outputs["float.wv"]), (MUSIC * 9).astype(np.float32))


@needs("flac")
def test_flac_of_12_and_20_bits():
    files = {f"{bits}.{suffix}": flac_of_depth(bits) for bits in (12, 20) for suffix in ("flac", "wav")}
    for name, output in fix_all(files, gap=True).items():
        truth = of_depth(int(name[:2]))
        assert np.array_equal(outside_gap(read(output)), outside_gap(truth)), name
        assert np.abs(read(output) - truth)[GAP].max() < 0.01 and probed(output)[1]["title"] == "Kalanta"
    shutil.rmtree("in")
    odd = files["20.flac"]
    assert_refused({"short.flac": (odd[:-9000], "it is "), "md5.flac": (flipped(odd, 30), "MD5")})


def test_no_video_is_passed_over_in_a_quiet_folder_run():
    Path("in").mkdir()
    videos = [f"a.{suffix}" for suffix in ("MP4", "mov", "mkv", "avi", "wmv", "webm", "mpg", "ts", "flv")]
    inputs = {name: encoded(MUSIC, Path(name).suffix, *PICTURE) for name in videos}
    inputs |= {f"a{suffix}": encoded(MUSIC, suffix) for suffix in (".m4a", ".wma", ".ac3", ".spx")}
    inputs |= {"no extension": inputs["a.MP4"], "yamaha.wave": encoded(MUSIC, ".wav", "-c:a", "adpcm_yamaha")}
    inputs["tagged.aac"] = id3v2((b"TIT2", b"\0Kalanta")) + encoded(MUSIC, ".aac") + id3v1(b"Kalanta")
    for name, content in (inputs | {"code.ts": b"let a = 1;\n" * 200}).items():
        Path("in", name).write_bytes(content)
    assert not run("fix", "in", "-o", "out", "-q", "--remove", "none", "--jobs", 1).stderr
    for name in inputs:
        output = Path("out", name if name.endswith(".wave") else f"{name}.wav")
        expected = np.frombuffer(ffmpeg("-i", f"in/{name}", "-vn", "-f", "f64le", "-")).reshape(-1, 2)
        assert read(output).shape == expected.shape and np.abs(read(output) - expected).max() < 1e-4, name
        assert record(output)["input"]["sha256"] == hashlib.sha256(inputs[name]).hexdigest()
    assert "only its sound" in notes("out/a.MP4.wav") and not Path("out/code.ts.wav.json").exists()


def test_a_video_takes_neither_the_list_nor_the_output_of_its_namesake():
    write("in/talk.wav", MUSIC)
    Path("in/talk.mp4").write_bytes(encoded(MUSIC, ".mp4", *PICTURE))
    run("fix", "in", "-o", "out", "--format", "flac", "--remove", "none", "--jobs", 1)
    assert {"talk.flac", "talk.mp4.flac"} <= set(names("out"))
    Path("in/talk.gaps.yaml").write_text("[[0.1, 0.101]]")
    run("fix", "in/talk.wav", "-o", "a.wav")
    assert record("a.wav")["lists"]


def test_other_commands_and_pipes():
    truth = of_depth(24)
    Path("in").mkdir()
    Path("in/a.mov").write_bytes(content := encoded(truth, ".mov", *PICTURE, *ALAC))  # its index comes last
    piped = run("fix", "-", "-o", "-", "--remove", "none", input=content).stdout
    assert np.array_equal(soundfile.read(BytesIO(piped))[0], truth)
    assert json.loads(run("survey", "in", "--json").stdout)["input"] == "in/a.mov"
    run("fix", "in", "-o", "out")
    run("verify", "out", "--inputs")
    run("report", "out/a.mov.wav", "-o", "page.html")
    assert "a.mov" in Path("page.html").read_text()


def test_tags_pictures_and_chapters():
    ffmpeg("-f", "lavfi", "-i", "color=size=16x16", "-frames:v", 1, "cover.png")
    Path("tags.txt").write_text(
        ";FFMETADATA1\ntitle=Κάλαντα\nalbum_artist=Choir\ntrack=3/12\ndate=1931-05-17\n"
        "[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=400\ntitle=One\n"
        "[CHAPTER]\nTIMEBASE=1/1000\nSTART=400\nEND=900\ntitle=Two\n"
    )
    extras = ("-i", "cover.png", "-i", "tags.txt", "-map", 0, "-map", 1, "-map_metadata", 2, "-map_chapters", 2)
    encoded(MUSIC, ".m4a", *extras, *ALAC, "-c:v", "copy", "-disposition:v", "attached_pic")
    for output in ("a.wav", "a.aiff", "a.flac", "a.mp3"):
        run("fix", "made.m4a", "-o", output, "--remove", "none")
        tags = probed(output)[1]
        assert (tags["title"], tags["track"], tags["date"]) == ("Κάλαντα", "3/12", "1931-05-17"), output
        assert "major_brand" not in tags and "cannot carry" not in notes(output)
        content = Path(output).read_bytes()
        assert all(each in content for each in (Path("cover.png").read_bytes(), b"Choir", b"00:00:00.400", b"Two"))


def test_surround_keeps_its_order_and_speakers():
    six = of_depth(16, chord(0.3, channels=6))
    layout = ("-af", "channelmap=channel_layout=5.1", "-sample_fmt", "s16p")
    outputs = fix_all({"a.m4a": encoded(six, ".m4a", *ALAC, *layout), "b.wv": encoded(six, ".wv", *layout)})
    for output in outputs.values():
        assert np.array_equal(read(output), six) and probed(output)[0]["channel_layout"] == "5.1"


def test_every_audio_stream_is_read_or_the_file_fails():
    first, second = of_depth(16), of_depth(24, chord(0.9, seed=1))
    soundfile.write("second.wav", second, RATE, "DOUBLE")
    both = ("-i", "second.wav", "-map", 0, "-map", 1, "-c:a:0", "pcm_s16le", "-c:a:1", "pcm_s24le")
    files = {"a.mov": encoded(first, ".mov", *both), "late.mkv": encoded(first, ".mkv", "-itsoffset", 0.1, *both)}
    outputs, pad = fix_all(files), len(first) - len(second)
    assert np.array_equal(read(outputs["a.mov"]), np.hstack([first, np.pad(second, ((0, pad), (0, 0)))]))
    assert np.array_equal(read(outputs["late.mkv"]), np.hstack([first, np.pad(second, ((pad, 0), (0, 0)))]))
    assert "2 audio streams" in notes(outputs["a.mov"])
    shutil.rmtree("in")
    assert_refused(
        {
            "rates.mkv": (encoded(first, ".mkv", *both, "-ar:a:1", 8000), "2 audio streams that differ in sample rate"),
            "lengths.mkv": (encoded(LONG, ".mkv", *both), "2 audio streams that differ in length"),
        }
    )


def test_files_that_lack_audio_fail_by_name():
    whole = {suffix: encoded(LONG, suffix, *PICTURE) for suffix in (".mp4", ".mkv", ".avi", ".wmv", ".flv")}
    whole |= {suffix: encoded(LONG, suffix) for suffix in (".wv", ".tta", ".wma")}
    whole[".m4a"] = encoded(LONG, ".m4a", *ALAC, "-movflags", "faststart")
    cases = {f"short{suffix}": (content[: len(content) * 2 // 3], "truncated") for suffix, content in whole.items()}
    ffmpeg(*PICTURE, "silent.mp4")
    broadcast, index = encoded(LONG, ".ts"), whole[".m4a"][: whole[".m4a"].index(b"mdat") + 4]
    middle = len(broadcast) // 376 * 188
    assert_refused(
        cases
        | {
            "silent.mp4": (Path("silent.mp4").read_bytes(), "a video with no sound"),
            "only an index.m4a": (index, "none of its audio"),
            "bit.wv": (flipped(whole[".wv"], len(whole[".wv"]) // 2), "it is "),
            "hole.ts": (broadcast[:middle] + broadcast[middle + 188 * 5 :], "corrupt"),
            "joined.aac": (encoded(LONG, ".aac") + encoded(LONG, ".aac", "-ac", 1), "changes from 2 channels"),
        }
    )


def test_a_capture_may_begin_and_end_inside_a_packet():
    broadcast = encoded(LONG, ".ts", *PICTURE, "-c:v", "mpeg2video")
    for output in fix_all({"a.ts": broadcast[10_000:-10_000], "a.aac": encoded(LONG, ".aac")[700:-300]}).values():
        assert len(read(output)) > 2.4 * RATE


def test_a_file_that_was_written_to_a_pipe_states_no_true_length():
    write("a.wav", LONG)
    kinds = {"a.avi": "avi", "a.wma": "asf", "a.mka": "matroska"}
    for output in fix_all({name: ffmpeg("-i", "a.wav", "-f", kind, "-") for name, kind in kinds.items()}).values():
        assert abs(len(read(output)) - len(LONG)) < 4096


def test_ffmpeg_opens_the_named_file_and_nothing_else():
    truth = of_depth(24)
    content, odd_names = (
        encoded(truth, ".m4a", *ALAC),
        ("-x.m4a", "a:b.mp4", "concat:made.m4a|made.m4a", "%d\udcff.m4a"),
    )
    for name in odd_names:
        Path(name).write_bytes(content)
    run("fix", "-o", "named", "--remove", "none", "--jobs", 1, "--", *odd_names, env=os.environ | {"FFREPORT": ""})
    assert all(np.array_equal(read(f"named/{name}.wav"), truth) for name in odd_names)
    assert not list(Path().glob("*.log"))
    encoded(truth, ".ts")
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{Path('made.ts').absolute()}\n#EXT-X-ENDLIST\n"
    assert_refused(
        {
            "playlist.mp4": (playlist.encode(), "not audio"),
            "script.mkv": (b"ffconcat version 1.0\nfile made.ts\n", "not audio"),
        }
    )


def test_without_ffmpeg_each_file_says_what_to_install(monkeypatch):
    encoded(of_depth(24), ".m4a", *ALAC)
    programs = Path(shutil.which("ffmpeg")).parent
    monkeypatch.setenv("PATH", "/nowhere")
    monkeypatch.setattr(ffmpeg_module, "_OTHER_FOLDERS", ())
    refusal = pytest.raises(RestoreError, match=r"M4A.*install FFmpeg")
    with Path("made.m4a").open("rb") as file, refusal, open_recording(file):
        pass
    Path(".local").mkdir()
    Path(".local/bin").symlink_to(programs)  # as cron sees an FFmpeg that a user installed
    run("fix", "made.m4a", "--remove", "none", env=os.environ | {"HOME": str(Path.cwd())})
    monkeypatch.setenv("PATH", str(programs))
    assert np.array_equal(read("made.restored.wav"), heard("made.m4a"))
