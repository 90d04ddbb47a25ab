"""From one container to another: samples, speakers, tags and markers arrive, or what did not is named."""

import base64
import struct
import subprocess
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import soundfile
import wavinfo

from restore_cli.audio.metadata import carry, refreshed
from restore_cli.audio.output import stored_format, write_audio
from restore_cli.audio.recording import open_recording
from tests.formats import (
    AMBISONIC_GUID,
    GAP,
    MUSIC,
    W64_MARKERS,
    W64_SUMMARY,
    encoded,
    extensible,
    fix_all,
    heard,
    id3v1,
    id3v2,
    notes,
    outside_gap,
    probed,
    wave64,
)
from tests.support import RATE, chord, chunk, chunks_of, cut, fmt, needs, pcm16, read, record, riff, run, sdr

pytestmark = needs("ffmpeg")
SAMPLES = pcm16(MUSIC)
PICTURE = base64.b64decode("R0lGODlhAQABAIAAAP///wAAACwAAAAAAQABAAACAkQBADs=")  # one pixel


def info(**fields):
    return chunk(b"LIST", b"INFO" + b"".join(chunk(name.encode(), value + b"\0") for name, value in fields.items()))


def test_every_sample_format_into_every_container():
    sources = {}
    plain = ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW")
    kinds = [
        *(("WAV", each, "FILE") for each in (*plain, "PCM_U8")),
        ("WAV", "PCM_24", "BIG"),
        ("FLAC", "PCM_S8", "FILE"),
    ]
    kinds += [
        ("AIFF", "PCM_S8", "FILE"),
        ("AIFF", "PCM_U8", "FILE"),
        ("AIFF", "PCM_16", "LITTLE"),
        ("AIFF", "FLOAT", "FILE"),
    ]
    for kind, subtype, endian in kinds:
        soundfile.write(out := BytesIO(), MUSIC, RATE, subtype, endian, kind)
        fits_flac = subtype not in ("PCM_32", "FLOAT", "DOUBLE")
        sources[f"{kind} {subtype} {endian}"] = out.getvalue(), soundfile.read(BytesIO(out.getvalue()))[0], fits_flac
    # The bits that the header calls valid, those that are really used, and the bytes that hold them.
    for stated, used, width in [
        (24, 24, 4),
        (20, 20, 4),
        (20, 20, 3),
        (16, 16, 3),
        (12, 12, 2),
        (8, 8, 2),
        (16, 24, 3),
    ]:
        values = np.rint(MUSIC * 2 ** (used - 1))
        data = (values.astype("<i4") << 32 - used).reshape(-1, 1).view("u1")[:, 4 - width :].tobytes()
        sources[f"{stated} {used} in {width}"] = extensible(data, 2, width, stated), values / 2 ** (used - 1), True
    cases = {
        f"{name} to {suffix}.{suffix}": (content, truth)
        for name, (content, truth, fits_flac) in sources.items()
        for suffix in ("wav", "w64", "aiff", "flac")[: 3 + fits_flac]
    }
    outputs = fix_all({name: content for name, (content, _) in cases.items()}, gap=True)
    # FFmpeg misreads these as WAV, in the input as in its patched copy: whole spare bytes, and big-endian 24 bits.
    misread = ("24 24 in 4", "20 20 in 4", "16 16 in 3", "16 24 in 3", "8 8 in 2", "WAV PCM_24 BIG")
    judged = [name for name in cases if name.removesuffix(" to wav.wav") not in misread]
    inputs = [word for name in judged for word in ("-i", outputs[name])]
    decodes = [word for index in range(len(judged)) for word in ("-map", f"{index}", "-f", "f64le", f"{index}.raw")]
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *inputs, *decodes], check=True)
    for name, (_, truth) in cases.items():
        found = read(outputs[name])[: len(truth)]
        assert np.array_equal(outside_gap(found), outside_gap(truth)) and sdr(MUSIC[GAP], found[GAP]) > 15, name
        if name in judged:
            theirs = np.fromfile(f"{judged.index(name)}.raw").reshape(-1, 2)
            assert np.array_equal(theirs[: len(truth)], found) and len(theirs) - len(truth) < 4, name
    assert soundfile.info(outputs["24 24 in 4 to aiff.aiff"]).subtype == "PCM_24"


def test_surround_ogg_takes_waves_channel_order():
    files, layouts = {}, {3: "3.0", 4: "quad", 5: "5.0", 6: "5.1", 7: "6.1", 8: "7.1"}
    time = np.arange(12000)[:, None] / 48000
    for count, layout in layouts.items():
        tones = np.sin(2 * np.pi * (40 + 8 * np.arange(count)) * time) / 4  # low, since the LFE is filtered
        for suffix in (".ogg", ".opus"):
            placed = ("-af", f"channelmap=channel_layout={layout}", *("-mapping_family", 1) * (suffix == ".opus"))
            files[f"{count}{suffix}"] = encoded(tones, suffix, *placed, rate=48000)
    for name, output in fix_all(files).items():
        count = int(name[0])
        assert list(np.abs(np.fft.rfft(read(output), axis=0)).argmax(axis=0)) == list(10 + 2 * np.arange(count)), name
        assert probed(output)[0]["channel_layout"] == layouts[count]


def test_the_speaker_mask_goes_into_every_container_and_back():
    four = pcm16(chord(0.1, channels=4))
    three_one, bformat = extensible(four, 4, mask=0xF), extensible(four, 4, guid=AMBISONIC_GUID)
    outputs = fix_all({f"{kind}.{kind}": three_one for kind in ("flac", "aiff", "w64")} | {"b.flac": bformat})
    assert "Ambisonic" in notes(outputs.pop("b.flac"))
    assert all(probed(output)[0]["channel_layout"] == "3.1" and not notes(output) for output in outputs.values())
    Path("in").rename("first")
    again = {f"{name}.wav": output.read_bytes() for name, output in outputs.items()}
    soundfile.write("six.flac", chord(0.1, channels=6), RATE)
    outputs = fix_all(again | {"six.wav": Path("six.flac").read_bytes()})
    assert probed(outputs.pop("six.wav"))[0]["channel_layout"] == "5.1(side)"
    assert all(output.read_bytes() == three_one for output in outputs.values())


def test_ambisonic_audio_stays_so_when_it_becomes_float():
    loud = chord(0.3, channels=4)
    loud = np.clip(1.4 * loud / np.abs(loud).max(), -1, 1 - 2**-15)
    Path("a.amb.wav").write_bytes(extensible(pcm16(loud), 4, guid=AMBISONIC_GUID))
    run("fix", "a.amb.wav", "-o", "b.wav", "--remove", "clipping")
    assert dict(chunks_of("b.wav"))[b"fmt "][24:] == b"\3\0\0\0" + AMBISONIC_GUID


@pytest.mark.parametrize("source", ["wav", "aiff", "flac"])
@pytest.mark.parametrize("kind", ["wav", "aiff", "flac"])
def test_nothing_describes_the_old_channels_in_an_output_with_fewer(source, kind):
    audio = chord(0.05, channels=4)
    if source == "wav":
        extras = [chunk(b"bext", bytes(602)), chunk(b"chna", bytes(4)), chunk(b"PEAK", bytes(40))]
        content = extensible(pcm16(audio), 4, mask=0xF, guid=AMBISONIC_GUID, extras=extras)
    else:
        content = encoded(audio, f".{source}", "-af", "channelmap=channel_layout=3.1", "-sample_fmt", "s16")
    with open_recording(BytesIO(content)) as recording, Path(f"a.{kind}").open("wb") as out:
        wanted, mono = stored_format(recording, kind, channels=1), recording.read(0, recording.frames)[:1].T
        container, lost = carry(recording, kind, wanted)
        write_audio(out, refreshed(container, wanted, "restore"), wanted, len(mono), [wanted.encode(mono)])
    written = Path(f"a.{kind}").read_bytes()
    assert np.array_equal(heard(f"a.{kind}", 1), mono) and ("chna" in lost) == (source == "wav")
    assert not any(word in written for word in (AMBISONIC_GUID, b"CHAN", b"chna", b"PEAK"))
    assert (b"M=mono" in written) == (source == kind == "wav")


def test_tags_arrive_whatever_their_encoding_and_size():
    def tagged(*chunks):
        return riff(fmt(2), *chunks, chunk(b"data", SAMPLES))

    title, long = "Café Müller", "word " * 480 + "end"
    wide = b"\1" + title.encode("utf-16")
    unpadded = chunk(b"LIST", b"INFO" + chunk(b"IART", b"Al\0", padded=False) + chunk(b"INAM", title.encode()))
    with_title = ("-metadata", f"title={title}")
    sources = {
        "windows": tagged(info(INAM=title.encode("cp1252"), IENG=b"Ann")),
        "long": tagged(info(ICMT=long.encode(), INAM=title.encode())),
        "unpadded": tagged(unpadded),
        "old w64": wave64((b"fmt ", fmt(2)[8:]), (b"LIST", info(INAM=title.encode())[8:]), (b"data", SAMPLES)),
        "id3 2": tagged(chunk(b"id3 ", id3v2((b"TT2", wide), (b"TCO", b"\0(8)"), version=2))),
        "id3 3": tagged(chunk(b"id3 ", id3v2((b"TIT2", wide), (b"COMM", b"\0eng\0Hi"), unsynchronised=True))),
        "id3 4": tagged(
            chunk(b"id3 ", id3v2((b"TXXX", b"\3shelf\0" + b"9" * 200), (b"TIT2", b"\3" + title.encode()), version=4))
        ),
        "id3 1": tagged() + id3v1(title.encode("latin-1"), genre=32),
        **{
            suffix: encoded(MUSIC, f".{suffix}", *with_title)
            for suffix in ("aiff", "mp3", "ogg", "opus", "caf", "flac")
        },
    }
    files = {f"{name} to flac.flac": content for name, content in sources.items()}
    files |= {f"{name} to {kind}.{kind}": sources[name] for name in ("long", "ogg") for kind in ("w64", "aiff")}
    outputs = fix_all(files)
    tags = {name.split(".")[0]: probed(output)[1] for name, output in outputs.items()}
    assert {name: each.get("title") for name, each in tags.items()} == dict.fromkeys(tags, title)
    assert tags["windows to flac"]["engineer"] == "Ann" and tags["id3 4 to flac"]["shelf"] == "9" * 200
    assert tags["long to flac"]["comment"] == tags["long to aiff"]["comment"] == tags["long to w64"]["comment"] == long
    assert (tags["id3 2 to flac"]["genre"], tags["id3 1 to flac"]["genre"]) == ("Jazz", "Classical")
    assert tags["id3 3 to flac"]["comment"] == "Hi"
    assert not any(notes(output) for name, output in outputs.items() if name.endswith(".flac"))
    run("fix", outputs["ogg to w64.w64"], "-o", "back.aiff", "--remove", "none")
    assert probed("back.aiff")[1]["title"] == title


@needs("metaflac")
def test_a_picture_reaches_flac_and_what_cannot_is_named():
    frames = (
        (b"APIC", b"\0image/gif\0\3front\0" + PICTURE),
        (b"PRIV", b"x\0y"),
        (b"TXXX", b"\0replaygain_track_gain\0-3 dB"),
    )
    mp3 = id3v2(*frames, unsynchronised=True) + encoded(MUSIC, ".mp3", "-id3v2_version", 0)
    ogg = encoded(MUSIC, ".ogg", "-metadata", "shelf=12", "-metadata", "comment=Side A")
    outputs = fix_all({"a.flac": mp3, "b.wav": mp3, "c.wav": ogg}, gap=True)
    exported = subprocess.run(["metaflac", "--export-picture-to=-", outputs["a.flac"]], capture_output=True, check=True)
    assert exported.stdout == PICTURE and notes(outputs["a.flac"]).endswith("metadata: ID3 PRIV")
    assert PICTURE in outputs["b.wav"].read_bytes() and not notes(outputs["b.wav"])
    assert not any(b"replaygain" in output.read_bytes().lower() for output in outputs.values())
    assert probed(outputs["c.wav"])[1]["comment"] == "Side A" and not notes(outputs["c.wav"])
    assert b"SHELF\x0012" in dict(chunks_of(outputs["c.wav"]))[b"id3 "]


def test_wave64s_own_markers_and_tags():
    def marker(start, length, label):
        text = (label + "\0").encode("utf-16-le")
        return struct.pack("<I4xqqI4x", 1, start, length, len(text)) + text

    markers = struct.pack("<I", 3) + marker(500, -1, "Café") + marker(GAP.start, 20, "splice") + marker(4000, 9, "keep")
    summary = struct.pack("<I4sI", 1, b"INAM", 10) + "Café\0".encode("utf-16-le")
    own = [(W64_MARKERS, markers), (W64_SUMMARY, summary)]
    Path("a.w64").write_bytes(
        wave64((b"fmt ", fmt(2)[8:]), (b"data", pcm16(cut(MUSIC, [(GAP.start, GAP.stop)]))), *own)
    )
    run("fix", "a.w64", "-o", "b.wav", "--gaps", "embedded")
    assert sdr(MUSIC[GAP], read("b.wav")[GAP]) > 20 and not record("b.wav").get("notes")
    cues = wavinfo.WavInfoReader("b.wav").cues
    assert list(cues.each_cue()) == [(1, 500), (2, GAP.start), (3, 4000)]
    assert (cues.range(2), cues.label_and_note(2)[0]) == (20, "splice") and probed("b.wav")[1]["title"] == "Café"
