"""Many small files through one run of the command, and FFmpeg as the judge of what comes out."""

import json
import os
import re
import struct
import subprocess
from pathlib import Path

import numpy as np

from tests.support import chord, chunk, fmt, record, riff, run

PLAIN_GUID = bytes.fromhex("00001000800000aa00389b71")
AMBISONIC_GUID = bytes.fromhex("2107d3118644c8c1ca000000")
W64_TAIL = bytes.fromhex("f3acd3118cd100c04f8edb8a")
W64_MARKERS = bytes.fromhex("5662f7ab2d39d21186c700c04f8edb8a")
W64_SUMMARY = bytes.fromhex("bc945f925a52d21186dc00c04f8edb8a")
GAP = slice(2000, 2020)
MUSIC = chord(0.25, channels=2) * 2


def ffmpeg(*words, input=b""):
    words = ["ffmpeg", "-v", "error", "-nostdin", *map(str, words)]
    return subprocess.run(words, check=True, capture_output=True, input=input).stdout


def encoded(audio, suffix, *options, rate=44100):
    """FFmpeg writes to a file, so that it can go back and finish the header."""
    source = ["-f", "f64le", "-ar", rate, "-ac", audio.shape[1], "-i", "-"]
    ffmpeg("-y", *source, *options, f"made{suffix}", input=audio.tobytes())
    return Path(f"made{suffix}").read_bytes()


def heard(path, channels=2):
    return np.frombuffer(ffmpeg("-i", path, "-f", "f64le", "-")).reshape(-1, channels)


def probed(path):
    """The first stream's properties, and the tags by lower-case name."""
    words = ["ffprobe", "-v", "error", "-of", "json", "-show_streams", "-show_format", path]
    about = json.loads(subprocess.run(words, check=True, capture_output=True).stdout)
    return about["streams"][0], {name.lower(): value for name, value in about["format"].get("tags", {}).items()}


def fix_all(files, status=0, gap=False):
    """Each name's output path. Content decides how a file is read, and its name which container is written."""
    Path("in").mkdir()
    outputs = {}
    for name, content in files.items():
        path = Path("in", name)
        path.write_bytes(content)
        os.utime(path, (0, 0))
        if gap:
            path.with_suffix(".gaps.yaml").write_text(f"unit: samples\ngaps: [[{GAP.start}, {GAP.stop}]]")
        outputs[name] = Path("out", name if path.suffix in (".wav", ".w64", ".aiff", ".flac") else f"{name}.wav")
    said = run("fix", "in", "-o", "out", "--remove", "none", "--jobs", 1, status=status).stderr
    assert "libmpg123" not in said and "Warning:" not in said and "internal error" not in said, said
    return outputs


def assert_refused(cases):
    """`cases` gives each name's content and what its error must say."""
    for name, output in fix_all({name: content for name, (content, _) in cases.items()}, status=1).items():
        assert not output.exists() and cases[name][1] in record(output)["error"], (name, record(output).get("error"))


def notes(output):
    return " ".join(record(output).get("notes", []))


def outside_gap(audio):
    return np.delete(audio, GAP, 0)


def flipped(data, place):
    return data[:place] + bytes([data[place] ^ 0x10]) + data[place + 1 :]


def extensible(samples, channels, width=2, bits=None, mask=0, guid=PLAIN_GUID, extras=()):
    extension = struct.pack("<HHII", 22, bits or 8 * width, mask, 1) + guid
    return riff(fmt(channels, width, tag=0xFFFE, extension=extension), *extras, chunk(b"data", samples))


def wave64(*chunks):
    """From pairs of a name, or a whole GUID, and data."""
    body = b"wave" + W64_TAIL
    for name, data in chunks:
        body += (name + W64_TAIL)[:16] + struct.pack("<Q", 24 + len(data)) + data + bytes(-len(data) % 8)
    return b"riff" + bytes.fromhex("2e91cf11a5d628db04c10000") + struct.pack("<Q", 24 + len(body)) + body


def seven_bit(size):
    return bytes(size >> shift & 127 for shift in (21, 14, 7, 0))


def id3v2(*frames, version=3, padding=0, unsynchronised=False):
    def packed(name, data):
        size = {2: len(data).to_bytes(3), 3: len(data).to_bytes(4) + bytes(2), 4: seven_bit(len(data)) + bytes(2)}
        return name + size[version] + data

    body = b"".join(packed(*frame) for frame in frames) + bytes(padding)
    body = body.replace(b"\xff", b"\xff\0") if unsynchronised else body
    return b"ID3" + bytes([version, 0, 128 * unsynchronised]) + seven_bit(len(body)) + body


def id3v1(title, artist=b"", genre=255):
    return b"TAG" + title.ljust(30, b"\0") + artist.ljust(94, b"\0") + bytes([genre])


def ape(**items):
    body = b"".join(struct.pack("<II", len(value), 0) + name.encode() + b"\0" + value for name, value in items.items())
    head, foot = (
        b"APETAGEX" + struct.pack("<IIII8x", 2000, len(body) + 32, len(items), flags << 29) for flags in (5, 4)
    )
    return head + body + foot


def metered(path):
    """FFmpeg's integrated loudness and true peak."""
    words = ["ffmpeg", "-nostdin", "-i", path, "-af", "ebur128=peak=true:metadata=1,ametadata=print", "-f", "null", "-"]
    said = subprocess.run(words, check=True, capture_output=True, text=True).stderr
    return float(re.findall(r"r128\.I=(\S+)", said)[-1]), 20 * np.log10(float(re.findall(r"true_peak=(\S+)", said)[-1]))
