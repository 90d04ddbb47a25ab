"""All of a file's audio is read, with the right values, or the file is refused with the cause."""

import hashlib
import re
import struct
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.formats import (
    MUSIC,
    ape,
    assert_refused,
    encoded,
    fix_all,
    flipped,
    heard,
    id3v1,
    id3v2,
    notes,
    outside_gap,
    probed,
)
from tests.support import RATE, chord, chunk, chunks_of, fmt, needs, noise, pcm16, read, riff, run

pytestmark = needs("ffmpeg")
# A variable bit rate starts high and stays low, so a length guessed from the first frame is far too short.
FADING = np.vstack([noise((8000, 2)) / 5, chord(1, channels=2)])
OTHER = chord(0.7, channels=2, seed=1)
SAMPLES = pcm16(MUSIC)
STORED = np.frombuffer(SAMPLES, "<i2").reshape(-1, 2) / 2**15
WAVE = riff(fmt(2), chunk(b"data", SAMPLES))
BARE = ("-write_xing", 0, "-id3v2_version", 0)


def by_libsndfile(audio, **options):
    soundfile.write(out := BytesIO(), audio, RATE, **options)
    return out.getvalue()


def alone(content, channels=2):
    Path("part").write_bytes(content)
    return heard("part", channels)


def assert_sounds_like(output, expected, tolerance=1e-4):
    found = read(output)
    assert found.shape == expected.shape and np.abs(found - expected).max() < tolerance, output


def test_every_mpeg_frame_is_decoded():
    plain, headed = encoded(FADING, ".mp3", "-q:a", 2, *BARE), encoded(OTHER, ".mp3", "-q:a", 2)
    lame = by_libsndfile(OTHER, format="MP3")
    whole = {
        "no header.mp3": plain,
        "ffmpeg.mp3": headed,
        "lame.mp3": lame,
        "low rate.mp3": encoded(FADING, ".mp3", "-q:a", 2, "-ar", 22050),
        "lowest rate.mp3": encoded(FADING, ".mp3", "-q:a", 2, "-ar", 8000, *BARE),
        "layer two.mp3": encoded(OTHER, ".mp2"),
        "in a wave.wav": encoded(FADING, ".wav", "-c:a", "libmp3lame", "-q:a", 2),
        "broadcast.wav": encoded(OTHER, ".wav", "-c:a", "mp2", "-write_bext", 1),
    }
    constant = encoded(OTHER, ".mp3", "-b:a", "128k", "-ar", 48000, *BARE)
    free = bytearray(constant)
    free[2::384] = bytes(byte & 15 for byte in free[2::384])
    tail = ape(Title=b"One") + b"LYRICSBEGININD0000210000021LYRICS200" + id3v1(b"One")
    parts = {
        "joined.mp3": (headed + tail + headed + lame + bytes(500), [headed, headed, lame]),
        "mixed.mp3": (lame + plain + tail + plain + headed, [lame, plain, plain, headed]),
        "padded.mp3": (id3v2(padding=200_000) + bytes(5000) + plain + tail, [plain]),
        "begins within a frame.mp3": (plain[-100:] + plain, [plain]),
        "ends within a frame.mp3": (plain + plain[:100], [plain]),
        "free format.mp3": (bytes(free), [constant]),
    }
    outputs = fix_all(whole | {name: content for name, (content, _) in parts.items()})
    for name, content in whole.items():
        assert_sounds_like(outputs[name], alone(content), 2e-4)
    for name, (_, pieces) in parts.items():
        assert_sounds_like(outputs[name], np.vstack([alone(piece) for piece in pieces]))
    assert len(read(outputs["joined.mp3"])) == 3 * len(OTHER)
    assert "cut short" in notes(outputs["ends within a frame.mp3"])
    assert b"bext" in dict(chunks_of(outputs["broadcast.wav"]))


def test_an_mpeg_header_that_understates_the_length_loses_nothing():
    headed = encoded(FADING, ".mp3", "-b:a", "128k")
    place = headed.index(b"Info") + 8
    outputs = fix_all({"a.mp3": headed[:place] + struct.pack(">I", 10) + headed[place + 4 :]})
    assert np.abs(read(outputs["a.mp3"])[: len(FADING)] - alone(headed)).max() < 1e-4


def test_mpeg_frame_checksums():
    def protected(rate, kbps, mode):
        audio = FADING[:12000, : 1 if mode == "mono" else 2].copy()
        return encoded(
            audio, ".mp2", "-c:a", "libtwolame", "-error_protection", 1, "-ar", rate, "-b:a", kbps * 1000, "-mode", mode
        )

    # One of each table of bit allocations, with frames of a whole number of bytes where it can be.
    kinds = [
        (48000, 256, "stereo"),
        (32000, 192, "joint_stereo"),
        (48000, 48, "mono"),
        (32000, 64, "joint_stereo"),
        (24000, 64, "stereo"),
    ]
    sound = {f"{rate} {kbps}.mp3": (protected(rate, kbps, mode), 144_000 * kbps // rate) for rate, kbps, mode in kinds}
    spoilt = {f"bad {name}": flipped(content, 3 * size + 7) for name, (content, size) in sound.items()}
    outputs = fix_all({name: content for name, (content, _) in sound.items()} | spoilt, status=1)
    assert all(outputs[name].exists() for name in sound)
    for name in spoilt:
        assert "does not match its checksum" in Path(f"{outputs[name]}.json").read_text()


def test_damaged_mpeg_is_refused():
    plain, headed = encoded(FADING, ".mp3", "-b:a", "128k", "-ar", 48000, *BARE), encoded(FADING, ".mp3", "-ar", 48000)
    lame, mono = by_libsndfile(FADING, format="MP3"), encoded(FADING[:, :1].copy(), ".mp3", "-ar", 48000)
    assert_refused(
        {
            "cut.mp3": (plain[:5000] + plain[7000:], "break off at 0.3"),
            "zeroed.mp3": (plain[:3840] + bytes(768) + plain[4608:], "break off at 0.24"),
            "overwritten end.mp3": (plain[:3840] + b"\x55" * 9000, "break off at 0.24"),
            "frames missing.mp3": (headed[:-3840], "truncated"),
            "ffmpeg bit.mp3": (flipped(headed, len(headed) - 1000), "checksum in its LAME header"),
            "mono bit.mp3": (flipped(mono, len(mono) - 1000), "checksum in its LAME header"),
            "lame bit.mp3": (flipped(lame, 1000), "checksum in its LAME header"),
            "two rates.mp3": (lame + headed, "2 channels at 44100 Hz to 2 channels at 48000 Hz"),
        }
    )


def test_every_link_of_an_ogg_is_decoded():
    first, second = (encoded(audio, ".ogg", "-fflags", "+bitexact") for audio in (FADING, OTHER))  # one serial number
    opus = [encoded(audio, ".opus", rate=48000) for audio in (FADING, OTHER)]
    lossless = encoded(STORED, ".oga", "-c:a", "flac", "-sample_fmt", "s16")
    film = encoded(
        OTHER, ".ogv", "-f", "lavfi", "-i", "color=size=16x16:d=0.7", "-c:v", "libtheora", "-c:a", "libvorbis"
    )
    files = {"chain.ogg": first + second + id3v1(b"x") + first, "chain.opus": b"".join(opus), "flac.oga": lossless * 2}
    outputs = fix_all(files | {"film.ogg": film})
    for name, links in {"chain.ogg": [first, second, first], "chain.opus": opus}.items():
        assert_sounds_like(outputs[name], np.vstack([soundfile.read(BytesIO(link))[0] for link in links]))
    assert len(read(outputs["chain.opus"])) == len(FADING) + len(OTHER)
    assert np.array_equal(read(outputs["flac.oga"]), np.vstack([STORED, STORED]))
    assert_sounds_like(outputs["film.ogg"], OTHER, 0.05)


def test_damaged_ogg_is_refused():
    ogg = encoded(noise((RATE, 2)) / 5, ".ogg", "-page_duration", 100_000)
    xiph = by_libsndfile(noise((RATE, 2)) / 5, format="OGG")
    pages, middle = [match.start() for match in re.finditer(b"OggS\0", ogg)], len(ogg) // 2
    assert_refused(
        {
            "cut.ogg": (ogg[:middle] + ogg[middle + 2000 :], "checksum"),
            "bit.ogg": (flipped(ogg, middle), "checksum"),
            "page.ogg": (ogg[: pages[4]] + ogg[pages[5] :], "pages are missing"),
            "no end.ogg": (xiph[: xiph.rindex(b"OggS\0")], "truncated"),
            "no audio.ogg": (ogg[: pages[2]], "truncated"),
            "inside a page.ogg": (ogg[: pages[-1] + 40], "truncated"),
            "second link.ogg": (ogg + flipped(ogg, 0), "damaged"),
            "second link short.ogg": (ogg + ogg[:-9], "truncated"),
            "two rates.ogg": (ogg + encoded(OTHER, ".ogg", "-ar", 22050), "changes from"),
        }
    )


def test_checksums_of_lossless_audio_are_checked():
    flac = by_libsndfile(STORED, format="FLAC")
    unsummed, digest = flac[:26] + bytes(16) + flac[42:], hashlib.md5(SAMPLES).digest()
    assert_refused(
        {
            "md5.flac": (flipped(flac, 30), "MD5"),
            "frame.flac": (flipped(unsummed, len(flac) // 2), "corrupt"),
            "last frame.flac": (flipped(unsummed, len(flac) - 9), "corrupt"),
            "understated.flac": (unsummed[:22] + struct.pack(">I", 4096) + unsummed[26:], "more audio"),
            "overstated.flac": (unsummed[:22] + struct.pack(">I", 20_000) + unsummed[26:], "truncated"),
            "joined.flac": (flac + flac, "joined"),
            "md5.wav": (riff(fmt(2), chunk(b"data", flipped(SAMPLES, 99)), chunk(b"MD5 ", digest)), "MD5 chunk"),
        }
    )


def test_a_true_md5_chunk_passes_in_either_byte_order():
    digest = hashlib.md5(SAMPLES).digest()
    files = {f"{step}.wav": riff(fmt(2), chunk(b"data", SAMPLES), chunk(b"MD5 ", digest[::step])) for step in (1, -1)}
    for output in fix_all(files, gap=True).values():
        assert b"MD5 " not in dict(chunks_of(output))


def test_four_byte_samples_that_are_not_what_the_header_says():
    def of_24_bits(words):
        return riff(fmt(2, 4)[:-2] + b"\x18\0", chunk(b"data", words.tobytes()))

    fine = np.rint(MUSIC * 2**23).astype("<i4")
    old = riff(fmt(2, 4, extension=b"\2\0\1\0"), chunk(b"data", (fine / 2**8).astype("<f4").tobytes()))
    kinds = {"16.8": old, "24.0": of_24_bits(fine.astype("<f4")), "low": of_24_bits(fine)}
    files = {f"{name}.{suffix}": content for name, content in kinds.items() for suffix in ("wav", "aiff")}
    files |= {"high.flac": of_24_bits(fine << 8), "unsigned low.flac": of_24_bits(fine & 0xFFFFFF)}
    files["integers.wav"] = riff(fmt(2, 4, extension=b"\0\0"), chunk(b"data", (fine << 8).tobytes()))
    assert np.array_equal(alone(old), fine / 2**23) and np.array_equal(alone(kinds["24.0"]), fine / 2**23)
    for output in fix_all(files, gap=True).values():
        assert np.array_equal(outside_gap(heard(output)), outside_gap(fine / 2**23)), output
        assert np.abs(heard(output) - MUSIC).max() < 0.01


def test_tags_around_a_file_hide_none_of_it():
    big, flac = id3v2((b"TIT2", b"\0Kalanta"), padding=200_000), by_libsndfile(STORED, format="FLAC")
    broadcast = riff(chunk(b"bext", bytes(602)), fmt(2), chunk(b"data", SAMPLES), chunk(b"iXML", b"<BWFXML/>"))
    huge = id3v2((b"TIT2", b"\0Kalanta"), (b"PRIV", noise(150_000).tobytes()))
    files = {
        "a.wav": big + broadcast,
        "b.aiff": big + by_libsndfile(STORED, format="AIFF"),
        "c.flac": big + WAVE,
        "d.wav": WAVE + huge,
        "e.flac": WAVE + huge,
        "f.flac": flac + id3v1(b"Kalanta"),
        "g.wav": flac + ape(Title=b"Kalanta") + id3v1(b"Kal"),
        "h.flac": flac + huge,
        "i.flac": big + flac + bytes(300),
        "j.flac": WAVE + ape(Title=b"Kalanta") + id3v1(b"Ka"),
        "k.wav": big + by_libsndfile(STORED, format="CAF"),
    }
    outputs = fix_all(files, gap=True)
    for output in outputs.values():
        assert np.array_equal(outside_gap(heard(output)), outside_gap(STORED)), output
        assert b"Kalanta" in output.read_bytes(), output
    assert [name for name, _ in chunks_of(outputs["a.wav"])] == [b"bext", b"fmt ", b"data", b"iXML", b"id3 "]
    assert all(probed(outputs[name])[1]["title"] == "Kalanta" for name in ("c.flac", "f.flac", "g.wav", "h.flac"))
    assert outputs["d.wav"].read_bytes().endswith(huge)


def test_audio_that_the_header_does_not_cover_is_never_dropped():
    aiff, au, caf, nist = (by_libsndfile(STORED, format=kind) for kind in ("AIFF", "AU", "CAF", "NIST"))
    early, count = riff(fmt(2), chunk(b"data", SAMPLES[:4000])), aiff.index(b"COMM") + 10
    adpcm = by_libsndfile(STORED, format="WAV", subtype="IMA_ADPCM")
    fact = adpcm.index(b"fact") + 8
    assert_refused(
        {
            "crash.flac": (early + SAMPLES[4000:], "not finished"),
            "a few frames.flac": (early + SAMPLES[4000:4100], "not finished"),
            "data size only.flac": (WAVE[:8] + early[8:] + SAMPLES[4000:], "not finished"),
            "like a chunk.flac": (early + b"abcd\4\0\0\0" + SAMPLES[4000:], "not finished"),
            "tagged since.flac": (early + SAMPLES[4000:] + id3v1(b"x"), "not finished"),
            "joined.wav": (WAVE + WAVE, "joined"),
            "crash.aiff": (aiff + SAMPLES, "not finished"),
            "count.aiff": (aiff[:count] + struct.pack(">I", 20_000) + aiff[count + 4 :], "11,025 of its 20,000"),
            "count.wav": (adpcm[:fact] + struct.pack("<I", 20_000) + adpcm[fact + 4 :], "of its 20,000"),
            "short.au": (au[:-400], "truncated"),
            "long.au": (au + SAMPLES, "not finished"),
            "short.caf": (caf[:-400], "truncated"),
            "long.caf": (caf + SAMPLES, "not finished"),
            "sphere.wav": (nist[:-400], "truncated"),
        }
    )


def test_odd_but_whole_files_give_all_their_audio():
    aiff = by_libsndfile(STORED, format="AIFF")
    count = aiff.index(b"COMM") + 10
    files = {
        "count.flac": aiff[:count] + struct.pack(">I", 1000) + aiff[count + 4 :],
        "padded.flac": WAVE + bytes(4000),
        "text.flac": WAVE + b"<html>Thank you for your download</html>\r\n" * 5,
        "letter for padding.flac": riff(fmt(2), chunk(b"note", b"odd", padded=False), b"Q", chunk(b"data", SAMPLES)),
        "lossless.caf": by_libsndfile(STORED, format="CAF", subtype="ALAC_16"),
        "a.au": encoded(STORED, ".au"),
        "b.caf": encoded(STORED, ".caf"),
    }
    outputs = fix_all(files)
    for output in outputs.values():
        assert np.array_equal(read(output), STORED), output
    assert "210 bytes after its last chunk" in notes(outputs["text.flac"])


def test_block_codings_keep_their_length_and_chunks():
    adpcm = by_libsndfile(STORED, format="WAV", subtype="MS_ADPCM")
    fact = adpcm.index(b"fact") + 8
    exact = riff(adpcm[12:fact], struct.pack("<I", len(STORED)), adpcm[fact + 4 :], chunk(b"iXML", bytes(5000)))
    files = {
        "a.wav": id3v2(padding=9000) + exact,
        "b.aiff": encoded(STORED, ".aiff", "-c:a", "adpcm_ima_qt", "-metadata", "title=Kalanta"),
        "c.w64": encoded(STORED, ".w64", "-c:a", "adpcm_ima_wav"),
    }
    outputs = fix_all(files)
    assert_sounds_like(outputs["a.wav"], soundfile.read(BytesIO(adpcm))[0][: len(STORED)])
    assert b"iXML" in dict(chunks_of(outputs["a.wav"])) and probed(outputs["b.aiff"])[1]["title"] == "Kalanta"
    for name in ("b.aiff", "c.w64"):
        assert_sounds_like(outputs[name], alone(files[name]), 0.01)


@pytest.mark.parametrize("size", [0x80000000, 0x7FFFFFD3], ids=["arecord", "another"])
def test_a_pipe_with_a_made_up_length(size):
    piped = b"RIFF" + struct.pack("<I", size + 36) + WAVE[8:40] + struct.pack("<I", size) + SAMPLES
    assert run("fix", "-", "-o", "-", "--remove", "none", input=piped).stdout == WAVE


def test_what_cannot_be_read_or_written_is_named():
    assert_refused(
        {
            "no header.wav": (np.rint(noise(9000)).astype("<i2").tobytes(), "not audio"),
            "high.flac": (riff(fmt(2, rate=705_600), chunk(b"data", SAMPLES)), "sample rate of 705600 Hz"),
            "odd.flac": (riff(fmt(2, rate=88_201), chunk(b"data", SAMPLES)), "sample rate of 88201 Hz"),
        }
    )
