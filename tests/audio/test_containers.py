"""Every container and sample format, through the command: only the repair and its history change."""

import json
import os
import struct
import subprocess
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import soundfile
import wavinfo

from restore_cli.audio.chunks import Chunk, Chunked
from restore_cli.audio.output import patch
from restore_cli.audio.samples import WIDTH_BYTES, SampleFormat
from tests.formats import ffmpeg
from tests.support import (
    RATE,
    chord,
    chunk,
    chunks_of,
    cut,
    fmt,
    names,
    needs,
    noise,
    pcm16,
    read,
    record,
    riff,
    run,
    sdr,
    write,
    write_gaps,
)

GAP = slice(9000, 9100)
TRUTH = chord(0.5, channels=2) * 2
BROKEN = cut(TRUTH, [(GAP.start, GAP.stop)])
MONO = pcm16(BROKEN[:, 0])


def fix(source, output, *options, **more):
    write_gaps([(GAP.start, GAP.stop)])
    return run("fix", source, "-o", output, "--gaps", "gaps.yaml", *options, **more)


def assert_only_the_gap_changed(before, after):
    assert np.array_equal(np.delete(before, GAP, 0), np.delete(after, GAP, 0))
    assert sdr(TRUTH[GAP, : after.shape[1]], after[GAP]) > 20


@pytest.mark.parametrize("subtype", WIDTH_BYTES)
@pytest.mark.parametrize("endian", ["LITTLE", "BIG"])
def test_packing_agrees_with_libsndfile(subtype, endian):
    stored = SampleFormat(RATE, 2, subtype, endian)
    values = np.append(noise(998) / 3, [5.0, -5.0])
    silence = np.zeros((500, 2))
    raw, written = patch(stored.encode(silence), silence, values.reshape(-1, 2).copy(), stored, stored, [])
    quantised = written.ravel()
    theirs = soundfile.read(BytesIO(raw), samplerate=RATE, channels=2, format="RAW", subtype=subtype, endian=endian)[0]
    assert np.array_equal(theirs.ravel(), quantised) and np.array_equal(stored.decode(raw), theirs)
    if not (stored.is_float or stored.is_companded):
        assert np.abs(quantised - values.clip(-1, 1 - stored.step)).max() <= stored.step / 2


@pytest.mark.parametrize(
    ("name", "subtype", "options"),
    [
        *(("a.wav", subtype, {}) for subtype in ("PCM_U8", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW")),
        ("a.wav", "PCM_24", {"format": "WAVEX"}),
        ("a.wav", "PCM_16", {"format": "RF64"}),
        ("a.wav", "FLOAT", {"endian": "BIG"}),
        ("a.w64", "PCM_24", {}),
        ("a.aiff", "PCM_24", {}),
        ("a.aiff", "PCM_16", {"endian": "LITTLE"}),
        ("a.aiff", "FLOAT", {}),
        ("a.flac", "PCM_24", {}),
    ],
)
def test_format_and_untouched_samples_stay(name, subtype, options):
    before, output = write(name, BROKEN, subtype=subtype, **options), name.replace("a.", "b.")
    fix(name, output)
    assert_only_the_gap_changed(before, read(output))
    old, new = soundfile.info(name), soundfile.info(output)
    assert (old.format, old.subtype, old.endian, old.samplerate) == (
        new.format,
        new.subtype,
        new.endian,
        new.samplerate,
    )


def test_bw64_keeps_every_other_byte():
    sizes = chunk(b"ds64", struct.pack("<QQQI", 84 + len(MONO), len(MONO), len(MONO) // 2, 0))
    original = b"BW64\xff\xff\xff\xffWAVE" + sizes + fmt() + b"data\xff\xff\xff\xff" + MONO + chunk(b"axml", b"<a/>")
    Path("a.wav").write_bytes(original)
    fix("a.wav", "b.wav")
    differs = np.flatnonzero(np.frombuffer(original, "u1") != np.fromfile("b.wav", "u1"))
    assert 80 + 2 * GAP.start <= differs.min() < differs.max() < 80 + 2 * GAP.stop


def test_metadata_stays_and_stale_fields_go():
    def id3(*frames):
        return b"ID3\3\0\0\0\0\0\x64" + b"".join(
            name + struct.pack(">IH", len(text), 0) + text for name, text in frames
        ).ljust(100, b"\0")

    fixed = b"Side A".ljust(346, b"\0") + b"\2\0" + bytes(64) + b"\1\2" * 5 + bytes(180)
    title, gain = (b"TIT2", b"\0Kalanta"), (b"TXXX", b"\0replaygain_track_gain\0-3 dB")
    others = [(b"iXML", b"<BWFXML/>"), (b"odd!", b"\1\2\3"), (b"LIST", b"INFOIENG\4\0\0\0Ann\0")]
    head = [
        chunk(b"bext", fixed + b"A=ANALOGUE,M=mono,T=turntable"),
        fmt(),
        chunk(b"PEAK", bytes(16)),
        chunk(*others[0]),
    ]
    tail = [*(chunk(*each) for each in others[1:]), chunk(b"MD5 ", bytes(16)), chunk(b"id3 ", id3(gain, title))]
    Path("a.wav").write_bytes(riff(*head, chunk(b"data", MONO), *tail))
    fix("a.wav", "b.wav")
    found = chunks_of("b.wav")
    assert [name for name, _ in found] == [b"bext", b"fmt ", b"iXML", b"data", b"odd!", b"LIST", b"id3 "]
    assert all(each in found for each in others) and dict(found)[b"id3 "] == id3(title)
    assert dict(found)[b"bext"][:602] == fixed.replace(b"\1\2", b"\xff\x7f")
    first, added, rest = wavinfo.WavInfoReader("b.wav").bext.coding_history.split("\r\n")
    assert (first, rest) == ("A=ANALOGUE,M=mono,T=turntable", "")
    assert added.startswith("A=PCM,F=44100,W=16,M=mono,T=restore ") and added.count(",") == 4


def test_loudness_in_ixml_and_adm_goes_with_the_old_samples():
    stale = {
        b"iXML": b"<LOUDNESS><LOUDNESS_VALUE>-9</LOUDNESS_VALUE></LOUDNESS>"
        b"<BWF_MAX_TRUE_PEAK_LEVEL>0</BWF_MAX_TRUE_PEAK_LEVEL>",
        b"axml": b'<e:loudnessMetadata a="b"><e:integratedLoudness>-9</e:integratedLoudness></e:loudnessMetadata>',
    }
    parts = (chunk(name, b"<a><NOTE>LOUDNESS</NOTE>%b</a>" % xml) for name, xml in stale.items())
    Path("a.wav").write_bytes(riff(fmt(), *parts, chunk(b"data", MONO)))
    fix("a.wav", "b.wav")
    for name, xml in stale.items():
        assert dict(chunks_of("b.wav"))[name] == b"<a><NOTE>LOUDNESS</NOTE>%b</a>" % (b" " * len(xml))


def test_twenty_valid_bits_and_the_speaker_layout_stay():
    extension = struct.pack("<HHIIHH", 22, 20, 0x4, 1, 0, 16) + bytes.fromhex("800000aa00389b71")
    data = (np.rint(BROKEN[:, :1] * 2**19).astype("<i4") << 12).view("u1")[:, 1:].tobytes()
    Path("a.wav").write_bytes(riff(fmt(width=3, tag=0xFFFE, extension=extension), chunk(b"data", data)))
    fix("a.wav", "b.wav")
    assert_only_the_gap_changed(read("a.wav"), read("b.wav"))
    assert chunks_of("b.wav")[0] == chunks_of("a.wav")[0]
    assert not (read("b.wav") * 2**19 % 1).any()


def test_missing_padding_and_a_trailer():
    Path("a.wav").write_bytes(
        riff(fmt(), chunk(b"note", b"odd", padded=False), chunk(b"data", MONO)) + b"TAG" + bytes(125)
    )
    fix("a.wav", "b.wav")
    assert Path("b.wav").read_bytes().endswith(b"TAG" + bytes(125))
    assert_only_the_gap_changed(np.frombuffer(MONO, "<i2")[:, None] / 2**15, read("b.wav"))


def test_nothing_to_repair_gives_the_same_bytes():
    Path("a.wav").write_bytes(riff(fmt(), chunk(b"bext", bytes(602)), chunk(b"data", MONO), chunk(b"MD5 ", bytes(16))))
    write_gaps([])
    run("fix", "a.wav", "--gaps", "gaps.yaml", "--removed", "r.wav")
    assert Path("a.restored.wav").read_bytes() == Path("a.wav").read_bytes()
    assert read("r.wav").shape == (len(TRUTH), 1) and not read("r.wav").any()


WHOLE = riff(fmt(), chunk(b"data", MONO), chunk(b"iXML", bytes(500)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"This is a letter, not a recording. " * 9, "not audio"),
        (WHOLE[:5000], "truncated"),
        (WHOLE[:-100], "truncated"),
        (WHOLE[:-508], "truncated"),
        (riff(fmt(), chunk(b"data", b"")) + MONO, "not finished"),
        (riff(chunk(b"data", MONO)), "no format chunk"),
        (riff(fmt(channels=0), chunk(b"data", MONO)), "not supported"),
        (riff(fmt(rate=0), chunk(b"data", MONO)), "sample rate"),
        (riff(fmt(), b"JUNK\xf0\xff\xff\xff", chunk(b"data", MONO)), "truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_a_broken_file_is_refused_and_leaves_nothing(content, message):
    Path("a.wav").write_bytes(content)
    assert message in fix("a.wav", "b.wav", status=1).stderr
    assert names() == ["a.wav", "gaps.yaml"]


@pytest.mark.parametrize(
    ("name", "subtype"), [("a.flac", "PCM_16"), ("a.aiff", "PCM_16"), ("a.ogg", "VORBIS"), ("a.mp3", "MPEG_LAYER_III")]
)
def test_truncation_is_noticed_in_other_containers(name, subtype):
    write(name, chord(3), subtype=subtype)
    os.truncate(name, Path(name).stat().st_size * 3 // 4)
    assert "truncated" in fix(name, "b.wav", status=1).stderr


@needs("flac")
def test_flac_keeps_tags_and_pictures_and_gets_a_true_checksum():
    def metaflac(*words):
        return subprocess.run(["metaflac", *words], check=True, capture_output=True).stdout

    write("a.flac", BROKEN)
    Path("cover").write_bytes(b"a picture")
    tags = ["ARTIST=Αθηνά", "ARTIST=Second", "SHELF=12", "REPLAYGAIN_TRACK_GAIN=-3 dB"]
    metaflac(
        *(f"--set-tag={tag}" for tag in tags),
        "--no-utf8-convert",
        "--import-picture-from=3|image/png||1x1x24|cover",
        "a.flac",
    )
    fix("a.flac", "b.flac")
    subprocess.run(["flac", "--test", "--silent", "--warnings-as-errors", "b.flac"], check=True)
    assert metaflac("--no-utf8-convert", "--export-tags-to=-", "b.flac").decode().splitlines() == tags[:3]
    assert metaflac("--export-picture-to=-", "b.flac") == b"a picture"
    assert "metadata: tag shelf, " in (said := fix("a.flac", "b.wav").stderr) and "picture" in said
    assert "Αθηνά; Second".encode() in Path("b.wav").read_bytes()


@needs("ffmpeg")
@needs("mediainfo")
@pytest.mark.parametrize("source", ["wav", "aiff", "flac"])
@pytest.mark.parametrize("target", ["wav", "aiff", "flac", "w64"])
def test_between_containers(source, target):
    with soundfile.SoundFile(f"a.{source}", "w", RATE, 2, "PCM_24") as file:
        file.title = "Kalanta"
        file.write(BROKEN)
    fix(f"a.{source}", f"b.{target}")
    decoded = np.frombuffer(ffmpeg("-i", f"b.{target}", "-f", "f64le", "-")).reshape(-1, 2)
    assert_only_the_gap_changed(read(f"a.{source}"), decoded[: len(TRUTH)])
    assert np.array_equal(read(f"b.{target}"), decoded[: len(TRUTH)])
    assert b"Kalanta" in Path(f"b.{target}").read_bytes()
    about = json.loads(subprocess.run(["mediainfo", "--Output=JSON", f"b.{target}"], capture_output=True).stdout)
    assert about["media"]["track"][1]["BitDepth"] == "24"


def test_what_a_container_cannot_carry_is_said_or_refused():
    Path("a.wav").write_bytes(riff(fmt(), chunk(b"bext", bytes(602)), chunk(b"data", MONO), chunk(b"iXML", b"<a/>")))
    assert "FLAC cannot carry this metadata: bext, iXML" in fix("a.wav", "b.flac").stderr
    assert "bext" in record("b.flac")["notes"][0]
    fix("a.wav", "b.w64")
    fix("b.w64", "c.wav")
    assert [name for name, _ in chunks_of("c.wav")] == [b"fmt ", b"bext", b"iXML", b"data"]
    write("float.wav", BROKEN, subtype="FLOAT")
    assert "without loss" in fix("float.wav", "d.flac", status=1).stderr


@pytest.mark.parametrize(("name", "subtype"), [("a.ogg", "VORBIS"), ("a.mp3", "MPEG_LAYER_III")])
def test_lossy_input_gives_lossless_output(name, subtype):
    decoded = write(name, TRUTH, subtype=subtype)
    write_gaps([(GAP.start, GAP.stop)])
    run("fix", name, "--gaps", "gaps.yaml")
    assert np.abs(np.delete(read("a.restored.wav") - decoded, GAP, 0)).max() < 1e-6
    assert soundfile.info("a.restored.wav").subtype == "FLOAT"


def test_riff_becomes_rf64_when_it_must():
    frames = 2**31 + 5
    head, tail = Chunked(
        b"RIFF", b"WAVE", (Chunk(b"fmt ", fmt()[8:]), Chunk(b"data", b""), Chunk(b"note", b"end!"))
    ).around(2 * frames, frames)
    with Path("big.wav").open("wb") as file:  # sparse
        file.write(head)
        file.seek(2 * frames, os.SEEK_CUR)
        file.write(tail)
    assert (soundfile.info("big.wav").format, soundfile.info("big.wav").frames) == ("RF64", frames)
    write_gaps([(frames - 9, frames)])
    assert "1 gap" in run("fix", "big.wav", "--gaps", "gaps.yaml", "--dry-run").stderr


def test_embedded_regions():
    points = chunk(b"cue ", struct.pack("<I", 1) + struct.pack("<II4sIII", 7, 0, b"data", 0, 0, GAP.start))
    lengths = chunk(
        b"LIST", b"adtl" + chunk(b"ltxt", struct.pack("<II4s8x", 7, 100, b"rgn ")) + chunk(b"labl", b"\7\0\0\0splice\0")
    )
    Path("a.wav").write_bytes(riff(fmt(), chunk(b"data", MONO), points, lengths))
    run("fix", "a.wav", "--gaps", "embedded")
    assert_only_the_gap_changed(read("a.wav"), read("a.restored.wav"))


@needs("ffmpeg")
@needs("sox")
@pytest.mark.parametrize(
    "writer", ["ffmpeg wav", "ffmpeg aiff", "ffmpeg w64", "ffmpeg flac", "sox wav", "sox aiff", "large chunk"]
)
def test_a_pipe_gives_the_same_audio_as_the_file(writer):
    before = write("a.wav", BROKEN)
    program, kind = writer.split()
    if program == "ffmpeg":
        piped = ffmpeg("-i", "a.wav", "-f", kind, "-")
    elif program == "sox":
        words = f"sox -t s16 -r {RATE} -c 2 - -t {kind} -".split()
        piped = subprocess.run(words, input=pcm16(before), capture_output=True, check=True).stdout
    else:
        piped = riff(chunk(b"JUNK", bytes(3_000_000)), fmt(2), chunk(b"data", pcm16(before)))
    fix("a.wav", "b.wav")
    out = fix("-", "-", "--record", "piped.json", input=piped).stdout
    assert np.array_equal(soundfile.read(BytesIO(out))[0], read("b.wav"))
    assert record("piped")["output"]["size"] == len(out)
