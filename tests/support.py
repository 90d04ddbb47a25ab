"""Signals whose truth is known, containers packed by hand, and the real command."""

import json
import os
import re
import shutil
import struct
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import signal

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_audio"
RESTORE = str(Path(sys.executable).with_name("restore"))
RATE = 44100
IS_WINDOWS = sys.platform == "win32"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def run(*words, status=0, **options):
    """Run `restore`, and insist on its exit status and on no traceback."""
    options = {"stdin": subprocess.DEVNULL} | options if "input" not in options else options
    done = subprocess.run([RESTORE, *map(str, words)], capture_output=True, timeout=300, **options)
    done.stderr = done.stderr.decode()
    assert not re.search(r"Traceback|\wWarning", done.stderr), done.stderr
    assert done.returncode == status, done.stderr
    return done


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.003)
    return found


def sdr(truth, estimate):
    return 10 * np.log10(np.sum(truth**2) / (np.sum((truth - estimate) ** 2) + 1e-30))


def noise(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def chord(seconds=1.0, rate=RATE, channels=1, seed=0, floor=1e-4):
    """Steady partials over a little noise, frames by channels."""
    generator, time = np.random.default_rng(seed), np.arange(round(seconds * rate))[:, None] / rate
    pitches = np.outer([196.3, 247.9, 311.7], [1, 2, 3, 5]).ravel() * generator.uniform(0.9, 1.1)
    partials = (8 / pitch * np.sin(2 * np.pi * pitch * time + generator.uniform(0, 6, channels)) for pitch in pitches)
    return sum(partials) + floor * generator.standard_normal((len(time), channels))


def song(rate=RATE):
    """The clean sample: four seconds of plucked notes, frames by one channel."""
    audio = soundfile.read(SAMPLES / "song.clean.wav", always_2d=True)[0]
    return audio if rate == RATE else signal.resample_poly(audio, rate, RATE, axis=0)


def quantised(audio):
    return np.rint(audio * 2**15) / 2**15


def mains(frames, hertz, harmonics=range(1, 12)):
    phase = 2 * np.pi * np.cumsum(hertz + 0.04 * np.sin(np.arange(frames) / RATE * 0.6)) / RATE
    return sum(0.008 / number * np.sin(number * phase + number**2) for number in harmonics)[:, None]


def needle_drop(seconds, at_seconds=1.0, peak=0.9):
    """Silence with one heavy thud in it, frames by one channel."""
    time = (np.arange(round(seconds * RATE))[:, None] / RATE - at_seconds).clip(min=0)
    thud = (
        np.sin(2 * np.pi * 45 * time) * np.exp(-time / 0.06) + noise(time.shape) * (time > 0) * np.exp(-time / 0.01) / 4
    )
    return thud * peak / np.abs(thud).max()


def cut(audio, gaps, value=0.0):
    broken = audio.copy()
    for start, end in gaps:
        broken[start:end] = value
    return broken


def with_clicks(audio, rate=RATE, per_second=12, size=0.2, seed=0):
    """Short rings at known places. Returns the audio and the places."""
    generator, worn = np.random.default_rng(seed), audio.copy()
    count = round(per_second * len(audio) / rate)
    places = ((np.arange(count) + generator.uniform(0.1, 0.8, count)) * len(audio) / count).astype(int)
    for place in places:
        time = np.arange(round(rate * generator.uniform(0.0002, 0.001))) / rate
        ring = np.cos(2 * np.pi * generator.uniform(2000, 8000) * time) * np.exp(-5 * time / time[-1])
        worn[place : place + len(time)] += size * generator.uniform(0.3, 1) * generator.choice([-1, 1]) * ring[:, None]
    return worn, places


def _for_libsndfile(path):
    """Only bytes can hold every name on Linux, and only text on Windows."""
    return os.fspath(path) if IS_WINDOWS else os.fsencode(path)


def write(path, audio, rate=RATE, subtype="PCM_16", **options):
    """Write a file that has been at rest for an hour, and return its samples as stored."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(_for_libsndfile(path), audio, rate, subtype, **options)
    os.utime(path, (time.time() - 3600,) * 2)
    return read(path)


def read(path):
    return soundfile.read(_for_libsndfile(path), always_2d=True)[0]


def write_gaps(gaps, path="gaps.yaml"):
    Path(path).write_text("unit: samples\ngaps:\n" + "".join(f"  - [{start}, {end}]\n" for start, end in gaps))


def record(output):
    return json.loads(Path(f"{output}.json").read_text())


def follow(link):
    """A click returns as soon as the next page begins to load, which is before its scripts have run."""
    link.click()
    link.page.wait_for_load_state()


def listed(page):
    """The files in a page's table."""
    return page.evaluate("[...document.querySelectorAll('td:first-child')].map(cell => cell.firstChild.textContent)")


def names(folder="."):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if not path.is_dir())


def chunk(name, data, order="<", padded=True):
    return name + struct.pack(order + "I", len(data)) + data + b"\0" * (len(data) % 2 * padded)


def riff(*chunks, magic=b"RIFF", order="<"):
    return chunk(magic, b"WAVE" + b"".join(chunks), order, padded=False)


def fmt(channels=1, width=2, rate=RATE, tag=1, order="<", extension=b""):
    fields = tag, channels, rate, rate * channels * width, channels * width, 8 * width
    return chunk(b"fmt ", struct.pack(order + "HHIIHH", *fields) + extension, order)


def pcm16(audio):
    return np.rint(audio * 2**15).astype("<i2").tobytes()


def chunks_of(path):
    """An independent reading of a RIFF or AIFF file's chunks, in order."""
    data, position, found = Path(path).read_bytes(), 12, []
    order = "<" if data[:4] == b"RIFF" else ">"
    assert struct.unpack_from(order + "I", data, 4)[0] == len(data) - 8
    while position < len(data):
        name, size = struct.unpack_from(order + "4sI", data, position)
        found.append((name, data[position + 8 : position + 8 + size]))
        position += 8 + size + size % 2
    return found
