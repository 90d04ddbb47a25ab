"""Every parser of ours either reads its input or refuses it with a message.

`make fuzz` drives these with atheris; test_fuzz.py mutates the same seeds in a quick, repeatable way.
"""

import io
import json
import struct
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import soundfile

from tests.formats import W64_MARKERS, W64_SUMMARY, ape, id3v1, id3v2, wave64
from tests.support import chunk, fmt, riff


def container(data):
    from restore_cli.audio import conversion, id3, metadata, output, recording, wave
    from restore_cli.audio.chunks import Chunked

    with _on_disk(data) as file, recording.open_recording(file, piped=len(data) % 2) as opened:
        assert opened.read(0, min(opened.frames, 100)).shape == (opened.channels, min(opened.frames, 100))
        if isinstance(opened.container, Chunked):
            wave.regions(opened.container)
        described = conversion.Described(opened.format, opened.frames, opened.extras.speakers)
        id3.read_v2(id3.new_tag(conversion.only_tags(opened, described)))
        for kind in ("wav", "w64", "aiff", "flac"):
            stored = output.stored_format(opened, kind)
            carried = metadata.refreshed(metadata.carry(opened, kind, stored).container, stored, "restore")
            if isinstance(carried, Chunked):
                carried.around(opened.frames * stored.frame_bytes, opened.frames)


def _on_disk(data):
    """FFmpeg needs a descriptor."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(data)
    return file


def ffprobe_reply(data):
    from restore_cli.audio.ffmpeg_replies import read_probe

    probe = read_probe(data)
    assert all(value for _, value in probe.fields())
    assert all(each.tagged_duration >= 0 and 0 < (each.integer_bits or 1) <= 32 for each in probe.audio)


def ffmpeg_log(data):
    from restore_cli.audio.ffmpeg_replies import read_log

    log = read_log(data.decode(errors="replace").splitlines(), 0.5)
    assert log.seconds >= 0 and log.skipped_seconds >= 0


def gap_list(data):
    from restore_cli.damage.entries import Shape
    from restore_cli.damage.lists import parse_gap_list
    from restore_cli.damage.spans import join
    from restore_cli.stages.gaps import MISSING

    spans = join(*parse_gap_list(data.decode(errors="replace"), "list").spans(Shape(8000, 2, 80_000), MISSING))
    assert ((spans["start"] >= 0) & (spans["start"] < spans["end"]) & (spans["end"] <= 80_000)).all()


def sheet(data):
    from restore_cli.damage.entries import Shape
    from restore_cli.tracks.sheets import read_sheet

    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(data)
        tracks = read_sheet(Path(file.name), Path("a.wav")).placed(Shape(8000, 2, 800_000))
    starts = [track.start for track in tracks if track.start is not None]
    assert tracks and starts == sorted(set(starts)) and all(0 <= start < 800_000 for start in starts)


def mask(data):
    from restore_cli.damage.entries import Shape
    from restore_cli.damage.masks import read_mask

    with tempfile.NamedTemporaryFile(suffix=".txt") as file:
        Path(file.name).write_bytes(data)
        assert sum(block.size for block in read_mask(Path(file.name), Shape(8000, 2, 4))) == 8


def profile(data):
    from restore_cli.settings.options import Settings
    from restore_cli.settings.profiles import parse_profile

    Settings(**parse_profile(data.decode(errors="replace"), "profile"))


def record(data):
    from restore_cli.records.record import parse_record
    from restore_cli.records.wording import own_settings_in_words, repairs_in_words

    parsed = parse_record(data, "record")
    repairs_in_words(parsed), own_settings_in_words(parsed.own_settings)
    assert json.loads(parsed.encode())["state"] == parsed.state


def checksums(data):
    from restore_cli.batch.delivery import Deliveries, compare

    with tempfile.TemporaryDirectory() as folder:
        for name in ("a.md5", "manifest-md5.txt", "bagit.txt"):
            Path(folder, name).write_bytes(data)
        (recording := Path(folder, "a.wav")).touch()
        compare(recording, Deliveries().checksums_of(recording))


def _written(save, *arguments, **options):
    out = io.BytesIO()
    save(out, *arguments, **options)
    return out.getvalue()


_AUDIO = np.linspace(-0.5, 0.5, 12).reshape(-1, 2)
_EXTRAS = (
    chunk(b"cue ", struct.pack("<III4sIII", 1, 7, 0, b"data", 0, 0, 1)),
    chunk(b"LIST", b"adtl" + chunk(b"ltxt", struct.pack("<II4s8x", 7, 2, b"rgn "))),
    chunk(b"id3 ", b"ID3\3\0\0\0\0\0\x0cTIT2\0\0\0\2\0\0\0a"),
    chunk(b"bext", b"short"),
)
_WAVE64_EXTRAS = (
    (W64_MARKERS, struct.pack("<I8xqqI4x", 1, 2, 3, 2) + b"a\0"),
    (W64_SUMMARY, struct.pack("<I4sI", 1, b"INAM", 2) + b"a\0"),
)
SEEDS = {
    container: [
        riff(fmt(), chunk(b"data", bytes(12)), *_EXTRAS),
        *(
            _written(soundfile.write, _AUDIO, 8000, "PCM_24", format=kind)
            for kind in ("WAVEX", "RF64", "W64", "AIFF", "FLAC", "CAF", "AU")
        ),
        *(_written(soundfile.write, _AUDIO, 8000, format=kind) for kind in ("MP3", "OGG")),
        _written(soundfile.write, _AUDIO, 8000, "OPUS", format="OGG"),
        _written(soundfile.write, _AUDIO, 8000, "IMA_ADPCM", format="WAV"),
        id3v2((b"APIC", b"\1a\0\3\0\0b"), (b"COMM", b"\0eng\0a"), version=4)
        + _written(soundfile.write, _AUDIO, 8000, format="FLAC")
        + ape(Title=b"a")
        + id3v1(b"b"),
        wave64((b"fmt ", fmt()[8:]), (b"data", bytes(12)), *_WAVE64_EXTRAS),
    ],
    ffprobe_reply: [
        b'{"streams": [{"index": 0, "codec_type": "audio", "codec_name": "alac", "sample_fmt": "s32p", '
        b'"sample_rate": "44100", "bits_per_raw_sample": "24", "tags": {"DURATION": "00:00:03.003"}}], '
        b'"chapters": [{"start_time": "1.5", "tags": {"title": "a"}}], "format": {"duration": "3.0"}}'
    ],
    ffmpeg_log: [
        b"[info] Stream mapping:\n[Parsed_ashowinfo_0 @ 0x1] [info] n:0 pts:0 channels:2 rate:8000 nb_samples:9000 \n"
        b"[aac @ 0x2] [error] bad\n[Parsed_ashowinfo_0 @ 0x1] [info] n:1 pts:NOPTS channels:1 rate:8000 nb_samples:9 \n"
    ],
    gap_list: [
        b"unit: ms\naudio: {rate: 8000}\ngaps:\n"
        b" - {start: 0:01.5, length: 4ms, channel: 2, kind: click, confidence: 1}\nkeep: [[1e1, 20]]",
        b"1.0\t1.5\tkeep\n\\\t1\t2\n2.0\t2.0\n",
        b"Marker file version: 1\nTime format: Time\na\t00:00:01,5\t00:00:02.0\n",
        b'Name;Start (s);Duration;Time Format;Channel\n"a";1,5;0,1;decimal;left\n',
    ],
    sheet: [
        b'REM DATE 1971\nFILE "a.wav" WAVE\nTRACK 01 AUDIO\nTITLE "\xe9"\nINDEX 01 00:01:74\nFILE b WAVE\n',
        b"1.0\t1.5\tOne\n\\\t1\t2\n2,0\t2,0\n",
        b"Side A\nA1. One (0:45)\n2) Two .... 1'02\n",
        b"tracks:\n - {start: 0:06, end: 9s, title: a, number: 2}\n - {length: 5}\n - b\n",
    ],
    mask: [b"mask\n0,0\n1,0\n0,0\n0,0\n", _written(np.save, np.array([0, 1, 0, 0], "<i2"))],
    checksums: [
        text.replace("#", "d41d8cd98f00b204e9800998ecf8427e").encode()
        for text in (
            "#\n",
            "; by hand\n# *a.wav\n\\#  b\\n%25.wav\nMD5 (C:\\x\\a.wav) = #\n",
            'file,md5\n"a.wav",#,0\n',
        )
    ],
    profile: [b"remove: [clicks, hum]\nsensitivity: 0.6\nwindow: 20ms\nnoise-from: 1-2\norder: 9\n"],
    record: [(Path(__file__).parent / "stored" / "format-1" / "song.restored.wav.json").read_bytes()],
}


def try_parser(parser, data):
    from restore_cli.basics.errors import RestoreError

    with suppress(RestoreError):
        parser(data)


def main():
    """usage: python -m tests.fuzz [PARSER [LIBFUZZER_FLAG...]]. With no name, each has a process in turn."""
    parsers = {parser.__name__: parser for parser in SEEDS}
    if len(sys.argv) == 1:
        sys.exit(max(subprocess.call([sys.executable, "-m", "tests.fuzz", name]) for name in parsers))
    import atheris

    parser = parsers[sys.argv[1]]
    with atheris.instrument_imports(
        include=["restore_cli"],
        exclude=["restore_cli.audio.output", "restore_cli.audio.checksums", "restore_cli.dsp"],
    ):
        parser(SEEDS[parser][0])
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(SEEDS[parser]):
            Path(corpus, str(number)).write_bytes(seed)
        flags = ["-max_total_time=600", "-timeout=10", "-rss_limit_mb=1000", *sys.argv[2:]]
        atheris.Setup([sys.argv[0], *flags, corpus], lambda data: try_parser(parser, data))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
