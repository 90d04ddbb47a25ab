"""Every parser of ours either reads its input or refuses it with a message.

`make fuzz` drives these with atheris; project/test_fuzzing.py mutates the same seeds in a quick, repeatable way.
"""

import io
import json
import re
import struct
import subprocess
import sys
import tempfile
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import soundfile

from restore_cli.basics.errors import RestoreError
from tests.formats import W64_MARKERS, W64_SUMMARY, ape, id3v1, id3v2, wave64
from tests.support import chunk, fmt, riff

STORED = Path(__file__).parent / "stored"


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


@contextmanager
def _named(name, data):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(data)
        yield Path(folder, name)


def metadata_of_a_part(data):
    """Markers, loops and chapters, as --trim and --split cut and move them."""
    from restore_cli.audio import recording, tagging, timing

    with _on_disk(data) as file, recording.open_recording(file) as opened:
        kept = range(opened.frames // 3, opened.frames)
        moved = timing.Timing(
            opened.rate, 2 * opened.rate, lambda frame: 2 * max(frame - kept.start, 0), kept.start, kept, len(data) % 2
        )
        labelled = tagging.with_tags(opened, {"title": "Zoë", "tracknumber": "1/2", "originator": "A"}, b"\x89PNG")
        _write_metadata(timing.retimed(labelled, moved)[0])


def tags(data):
    """Each line is a value of --tag."""
    from restore_cli.audio import recording, tagging
    from restore_cli.settings.options import parse_option

    values = parse_option("tags", data.decode(errors="surrogateescape").split("\n"))
    with recording.open_recording(io.BytesIO(_MARKED_WAVE)) as opened:
        _write_metadata(tagging.with_tags(opened, values))


def _write_metadata(labelled):
    from restore_cli.audio import conversion, id3, lossy, metadata, mp4, output, tagging
    from restore_cli.audio.chunks import Chunked

    for kind in ("wav", "w64", "aiff", "flac"):
        stored = output.stored_format(labelled, kind)
        carried = tagging.tagged(metadata.carry(labelled, kind, stored), labelled).container
        if isinstance(carried, Chunked):
            carried.around(labelled.frames * stored.frame_bytes, labelled.frames)
    own = conversion.only_tags(labelled, conversion.Described(stored, labelled.frames, labelled.extras.speakers))
    for kind, encode in ("mp3", id3.new_tag), ("m4a", lambda fitted: mp4._user_data(fitted, 1024, 1)):
        encode(lossy.fitted(kind, tagging.stated_over(own, labelled.extras.stated, kind == "mp3"))[0])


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
    from restore_cli.tracks.names import file_name
    from restore_cli.tracks.sheets import read_labels_beside, read_sheet

    with _named("a.txt", data) as path:
        with suppress(RestoreError):
            read_labels_beside(path)
        tracks = read_sheet(path, Path("a.wav")).placed(Shape(8000, 2, 800_000))
    names = [file_name(1, 9, track.title, ".wav") for track in tracks]
    assert all(len(name.encode()) < 200 and not re.search(r'[<>:"/\\|?*\0-\x1f]', name) for name in names)
    starts = [track.start for track in tracks if track.start is not None]
    assert tracks and starts == sorted(set(starts)) and all(0 <= start < 800_000 for start in starts)


def mask(data):
    from restore_cli.damage.entries import Shape
    from restore_cli.damage.masks import read_mask

    with _named("mask.txt", data) as path:
        assert sum(block.size for block in read_mask(path, Shape(8000, 2, 4))) == 8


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


def findings(data):
    """A whole ZIP, or the index and one stage's arrays with a NUL between, as few mutations pass a ZIP's CRC."""
    from restore_cli.pipeline.finding import read_findings, write_findings

    with _named("a.zip", data if data.startswith(b"PK") else _written(_zip, *data.partition(b"\0")[::2])) as path:
        found = read_findings(path)
    assert all(isinstance(value, int | float) for each in found.values() for value in each.figures.values())
    assert all(isinstance(note, str) for each in found.values() for note in each.notes)
    write_findings(found, io.BytesIO())


def _zip(out, index, arrays):
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr(zipfile.ZipInfo("findings.json"), index)
        archive.writestr(zipfile.ZipInfo("hum.npy"), arrays)


def draft(data):
    """A review's stored drafts, each then saved into a new list."""
    from restore_cli.damage.entries import Shape
    from restore_cli.review.output_list import OutputList
    from restore_cli.review.stored_drafts import read_drafts

    with _named("a.wav.draft.json", data) as path:
        drafts = read_drafts(path.with_name("a.wav"))
    for each in drafts.values():
        hash(each)  # previews are looked up by their draft
        OutputList(Path("list"), None, Shape(8000, 2, 80_000)).with_draft(each.relative_to((), {}))


def reviewed_list(data):
    """A person's list, into which the review writes one change of each sort."""
    from restore_cli.damage.entries import Shape
    from restore_cli.damage.track_list import ListedTrack
    from restore_cli.report.decisions import Decision
    from restore_cli.review.draft import Draft
    from restore_cli.review.output_list import OutputList

    listed = OutputList(Path("list"), data, Shape(8000, 2, 80_000))
    added, tracks = (Decision(7, 9, (), "click", True),), (ListedTrack(0, None, "One"), ListedTrack(900, None, "Two"))
    listed.with_draft(Draft(added, tuple(listed.decisions[:1]), (("reduction", 9.0),), tracks))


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
_MARKED_WAVE = riff(fmt(), chunk(b"data", bytes(12)), *_EXTRAS)
_TIMED_CHUNKS = (
    chunk(b"plst", struct.pack("<4I", 1, 7, 0, 1)),
    chunk(b"smpl", struct.pack("<28xI4x6I", 1, 0, 0, 2, 4, 0, 0)),
    chunk(b"cart", bytes(684) + struct.pack("<4sI", b"INT1", 3) + bytes(56)),
    chunk(
        b"iXML", b"<SYNC_POINT_COUNT>1</SYNC_POINT_COUNT><SYNC_POINT><SYNC_POINT_LOW>3</SYNC_POINT_LOW></SYNC_POINT>"
    ),
)
_CHAPTERS = id3v2((b"CTOC", b"toc\0\3\1a\0"), (b"CHAP", b"a\0" + struct.pack(">II", 0, 9) + b"\xff" * 8))
_AIFF_LOOP = chunk(b"MARK", struct.pack(">HHIB3s", 1, 1, 3, 3, b"one"), ">") + chunk(b"INST", bytes(20), ">")
_COMMENTS = b"", b"CHAPTER001=00:00:00.001", b"CHAPTER001NAME=a", b"LOOPSTART=3", b"LOOPLENGTH=2", b"TIME_REFERENCE=9"
_LISTS = [
    b"unit: ms\nsettles: [clicks]\nsettings: {also: [hum], reduction: 6}\ntags: {title: a, date: 1971-02}\n"
    b"gaps:\n  - [10, 20]  # mine\nkeep: [[30, 40]]\ntracks:\n  - {start: 0, title: a}\n",
    b"- {start: 1.5, end: 1.6}\r\n- [2.0, 2.1]\r\n",
]


def _flac_with_times():
    bare = _written(soundfile.write, _AUDIO, 8000, format="FLAC")
    vendor, *fields = (len(each).to_bytes(4, "little") + each for each in _COMMENTS)
    comments = vendor + len(fields).to_bytes(4, "little") + b"".join(fields)
    blocks = (5, bytes(395) + b"\1" + bytes(35) + b"\1" + bytes(12)), (4, comments)
    return bare[:42] + b"".join(bytes([code]) + len(data).to_bytes(3) + data for code, data in blocks) + bare[42:]


SEEDS = {
    container: [
        _MARKED_WAVE,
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
    metadata_of_a_part: [
        _MARKED_WAVE,
        riff(fmt(), chunk(b"data", bytes(12)), *_TIMED_CHUNKS, chunk(b"id3 ", _CHAPTERS)),
        chunk(b"FORM", _written(soundfile.write, _AUDIO, 8000, format="AIFF")[8:] + _AIFF_LOOP, ">"),
        _flac_with_times(),
        wave64((b"fmt ", fmt()[8:]), (b"data", bytes(12)), *_WAVE64_EXTRAS),
    ],
    tags: [
        "title=Zoë\ntrack=3/12\nbpm=90\nOriginator=US\nOriginationDate=1971-2-3\nOriginationTime=1:02".encode(),
        b"CodingHistory=A=PCM\nTimeReference=48000\ncomment=\nmy own=x\ndisc=1\ncompilation=1\ndate=1971",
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
        _LISTS[0],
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
    profile: [
        b"remove: [clicks, hum]\nsensitivity: 0.6\nwindow: 20ms\nnoise-from: 1-2\norder: 9\n",
        b"speed: 33 1/3:78\ntrim-to: 0:01-2\nsplit: yes\nleave: hum\nbitrate: 96\ntags: {artist: [A, B]}\n",
    ],
    record: [
        (STORED / name).read_bytes()
        for name in ("format-1/song.restored.wav.json", "tracks-1/album/side.wav.json", "tags-1/tape.opus.json")
    ],
    findings: [
        (
            _FINDING := b'{"format": 1, "stages": {"hum": {"figures": {"hum_hz": 50.0}, "notes": ["a"], '
            b'"entries": [[0, 9, 1]]}}}\0' + _written(np.save, _AUDIO[:2])
        ),
        _written(_zip, *_FINDING.split(b"\0", 1)),
    ],
    draft: [b"".join((STORED / "draft-1" / "song.restored.wav.draft.json").read_bytes().split())],
    reviewed_list: _LISTS,
}


def try_parser(parser, data):
    with suppress(RestoreError):
        parser(data)


def main():
    """usage: python -m tests.fuzz [PARSER [LIBFUZZER_FLAG...]]. With no name, each has a process in turn."""
    parsers = {parser.__name__: parser for parser in SEEDS}
    if len(sys.argv) == 1:
        sys.exit(max(subprocess.call([sys.executable, "-m", "tests.fuzz", name]) for name in parsers))
    import atheris

    parser = parsers[sys.argv[1]]
    # These hold kernels, which numba cannot compile once they are instrumented.
    numeric = "audio.output", "audio.checksums", "dsp", "engines", "analysis"
    with atheris.instrument_imports(include=["restore_cli"], exclude=[f"restore_cli.{name}" for name in numeric]):
        for seed in SEEDS[parser]:
            parser(seed)
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(SEEDS[parser]):
            Path(corpus, str(number)).write_bytes(seed)
        flags = ["-max_total_time=600", "-timeout=10", "-rss_limit_mb=1000", *sys.argv[2:]]
        atheris.Setup([sys.argv[0], *flags, corpus], lambda data: try_parser(parser, data))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
