"""Decoding with the system's FFmpeg, for what libsndfile cannot read: M4A, WMA, WavPack, videos and more.

FFmpeg never learns the file's name. It gets the open file as its standard input, and is told which demuxer to use.
None of those demuxers follows a playlist or a reference, so it opens nothing else.

FFmpeg exits with status 0 after most kinds of damage, so its log and the decoded length are checked here.
"""

import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from restore_cli.audio import chunks, wave
from restore_cli.audio.ffmpeg_formats import Format, Length
from restore_cli.audio.ffmpeg_replies import (
    OLDEST_FFMPEG,
    STANDARD_INPUT,
    DecodingLog,
    Probe,
    Stream,
    read_log,
    read_probe,
)
from restore_cli.audio.loose_tags import MOST_METADATA_BYTES, check_metadata_size, read_at
from restore_cli.audio.samples import SampleFormat
from restore_cli.audio.speakers import Speakers
from restore_cli.audio.spool import COPY_AGAIN, Excerpt, Extras, Spool, corrupt
from restore_cli.audio.tags import FRONT_COVER, Tags, picture
from restore_cli.basics.errors import RestoreError, TruncatedError
from restore_cli.basics.platforms import IS_WINDOWS

# Searched after PATH, since cron's PATH is only /usr/bin:/bin.
_OTHER_FOLDERS = ("/usr/local/bin", "/opt/homebrew/bin", "/opt/local/bin", "/snap/bin", "~/.local/bin")
_WAVE_HEADER_BYTES = 4096  # more than FFmpeg's header takes, without tags
_BLOCK_BYTES = 2**20
_LENGTH_SLACK_SECONDS = 0.1  # for a stated length that is rounded, or counts the coder's delay...
_LENGTH_SLACK_FRAMES = 4096  # ...or counts a short last packet as a full one
_EDGE_SECONDS = 0.5  # a recorded broadcast begins and ends inside a packet, which may be this long
_MOST_STREAMS = 64
_MOST_STREAM_OFFSET_SECONDS = 1.0  # streams that begin or end further apart are not channels of one recording
_PICTURE_TYPES = {"mjpeg": "image/jpeg", "png": "image/png", "bmp": "image/bmp", "gif": "image/gif"}
_PICTURE_ROLES = {"Other": 0, "Cover (back)": 4, "Leaflet page": 5, "Media (e.g. label side of CD)": 6}  # ID3's numbers
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_ASF_IS_BROADCAST = 1  # a flag: the stated size is not valid


class _Part(NamedTuple):
    """One decoded audio stream."""

    spool: Spool
    speakers: Speakers
    start_seconds: float


def decode(file: IO[bytes], kind: Format, spool: Spool, extras: Extras) -> Tags:
    """Decode all the audio of `file`, which must have a descriptor. Returns its tags and pictures."""
    _check_file_size(file, kind)
    if kind.demuxer == "avi" and read_at(file, 4, 4) == b"\xff" * 4:  # written to a pipe, so its length is made up
        kind = kind._replace(length=Length.NONE)
    probe = _probe(file, kind)
    if not probe.audio:
        what = "a video with no sound" if probe.has_video else f"{kind.name}, but holds no audio"
        raise RestoreError(f"it is {what}; in a folder, leave it out with --exclude")
    if len(probe.streams) > _MOST_STREAMS:
        raise RestoreError(f"it has {len(probe.streams):,} streams and pictures; the limit is {_MOST_STREAMS}")
    if len(probe.audio) == 1:
        extras.speakers = _decode_stream(file, kind, probe, probe.audio[0], spool, extras).speakers
    else:
        with ExitStack() as stack:
            spools = [Spool(stack.enter_context(tempfile.TemporaryFile())) for _ in probe.audio]
            parts = [_decode_stream(file, kind, probe, *each, extras) for each in zip(probe.audio, spools)]
            _join_as_channels(parts, spool, extras)
    if probe.has_video:
        extras.notes.append("it is a video, and the output holds only its sound")
    return _tags(file, kind, probe)


def decode_excerpt(excerpt: Excerpt, kind: Format, spool: Spool, extras: Extras) -> Tags:
    """The same for part of a file, by way of a temporary copy."""
    with tempfile.TemporaryFile() as copy:
        excerpt.seek(0)
        copy.writelines(iter(lambda: excerpt.read(_BLOCK_BYTES), b""))
        return decode(copy, kind, spool, extras)


def program(name: str, kind: Format) -> str:
    # Each folder is asked by itself, or on Windows a program of that name in the current folder would come first.
    folders = (*os.get_exec_path(), str(Path(sys.executable).parent), *map(os.path.expanduser, _OTHER_FOLDERS))
    places = (Path(folder, name + ".exe" * IS_WINDOWS).absolute() for folder in folders if folder)
    if found := next(filter(None, map(shutil.which, map(str, places))), None):
        return found
    command = "winget install ffmpeg" if IS_WINDOWS else "apt install ffmpeg, or brew install ffmpeg"
    raise RestoreError(
        f"it is {kind.name}, which needs FFmpeg, and {name} was not found; "
        f"install FFmpeg ({command}), or add its folder to PATH"
    )


@contextmanager
def running(
    name: str, file: IO[bytes], kind: Format, before: list[str], after: list[str], log: IO[bytes]
) -> Iterator["subprocess.Popen[bytes]"]:
    """Run ffmpeg or ffprobe on `file`, with options `before` and `after` the input. It is stopped on leaving."""
    source = ["-protocol_whitelist", STANDARD_INPUT.partition(":")[0]]
    source += ["-format_whitelist", kind.demuxer, "-f", kind.demuxer]
    words = [program(name, kind), "-hide_banner", *before, *source, "-i", STANDARD_INPUT, *after]
    file.flush()
    position = os.lseek(file.fileno(), 0, os.SEEK_CUR)
    os.lseek(file.fileno(), 0, os.SEEK_SET)  # except on Linux, FFmpeg shares our position in the file
    try:
        with started(words, file, subprocess.PIPE, log) as process:
            yield process
            if process.wait() < 0:
                raise RestoreError(f"{name} was ended by signal {-process.returncode} while it read the file")
    finally:
        os.lseek(file.fileno(), position, os.SEEK_SET)


@contextmanager
def started(
    words: list[str], stdin: IO[bytes] | int, stdout: IO[bytes] | int, log: IO[bytes]
) -> Iterator["subprocess.Popen[bytes]"]:
    """Start one of FFmpeg's programs. It is stopped on leaving."""
    environment = {key: value for key, value in os.environ.items() if key != "FFREPORT"}  # it would write a log file
    environment["AV_LOG_FORCE_NOCOLOR"] = "1"
    # In its own session or group FFmpeg does not get Ctrl-C, after which its output would look truncated.
    group = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
    with subprocess.Popen(
        words, stdin=stdin, stdout=stdout, stderr=log, env=environment, start_new_session=True, creationflags=group
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def first_line(log: IO[bytes]) -> str:
    return read_at(log, 0, 200).decode(errors="replace").partition("\n")[0].rstrip()


def _reply(name: str, file: IO[bytes], kind: Format, options: list[str]) -> bytes:
    """The whole of a short output."""
    with tempfile.TemporaryFile() as log:
        with running(name, file, kind, ["-loglevel", "error"], options, log) as process:
            assert process.stdout
            reply = process.stdout.read(MOST_METADATA_BYTES + 1)
            check_metadata_size(len(reply))
        if process.returncode:
            cause = re.sub(rf"^(\[.*?\] |{STANDARD_INPUT}: )+", "", first_line(log))
            if "Protocol not found" in cause:
                raise RestoreError(f"it is {kind.name}, which needs FFmpeg {OLDEST_FFMPEG} or later; upgrade FFmpeg")
            raise TruncatedError(f"it is {kind.name} that is truncated or corrupt (FFmpeg: {cause}); {COPY_AGAIN}")
    return reply


def _probe(file: IO[bytes], kind: Format) -> Probe:
    return read_probe(_reply("ffprobe", file, kind, ["-of", "json", "-show_streams", "-show_format", "-show_chapters"]))


def _pcm_codec(stream: Stream) -> str:
    """The narrowest of WAV's sample formats that holds every decoded bit."""
    if bits := stream.integer_bits:
        return "pcm_u8" if bits == 8 else f"pcm_s{max(16, -(-bits // 8) * 8)}le"
    return "pcm_f64le" if stream.sample_fmt.startswith(("dbl", "s64")) else "pcm_f32le"


def _decode_stream(file: IO[bytes], kind: Format, probe: Probe, stream: Stream, spool: Spool, extras: Extras) -> _Part:
    before = ["-nostdin", "-nostats", "-loglevel", "repeat+level+info", "-err_detect", "crccheck"]
    before += ["-guess_layout_max", "0"]  # a file that names no speakers is given none
    before += ["-drc_scale", "0"] * stream.codec_name.endswith("ac3")  # else AC-3 is compressed, as for a television
    if (kind.demuxer, stream.codec_name) == ("caf", "alac"):
        before += ["-flags2", "+skip_manual"]  # FFmpeg 9 trims padding from a last packet that ALAC has not padded
    after = ["-map", f"0:{stream.index}", "-map_metadata", "-1", "-map_chapters", "-1", "-af", "ashowinfo,asetpts=N"]
    after += ["-c:a", _pcm_codec(stream), "-f", "wav", "pipe:1"]
    first_frame, speakers = spool.frames, Speakers()
    with tempfile.TemporaryFile() as log_file:
        with running("ffmpeg", file, kind, before, after, log_file) as process:
            assert process.stdout
            if head := process.stdout.read(_WAVE_HEADER_BYTES):
                speakers = _spool_wave(head, process.stdout, stream, spool)
        log_file.seek(0)
        log = read_log((line.decode(errors="replace") for line in log_file), _EDGE_SECONDS)
    if spool.frames == first_frame:
        cause = f" ({log.first_error[1]})" if log.first_error else ""
        raise RestoreError(
            f"FFmpeg decodes none of its audio, of type {stream.codec_name}{cause}; "
            "it is damaged or copy-protected, or needs a newer FFmpeg"
        )
    _check_length(kind, probe, stream, log, spool.frames - first_frame)
    _check_log(kind, log, process.returncode, extras)
    return _Part(spool, speakers, log.start)


def _spool_wave(head: bytes, rest: IO[bytes], stream: Stream, spool: Spool) -> Speakers:
    """Copy the samples of the WAV that FFmpeg writes. Its header, in `head`, gives their true rate and speakers."""
    found = chunks.scan(BytesIO(head), 0, piped=True)
    stored = found and wave.read_format(found.container)
    if not (found and stored):
        raise RestoreError("the program named ffmpeg did not write WAV; check how FFmpeg is installed")
    bits = stream.integer_bits
    valid_bits = bits if bits and bits < 8 * stored.width else None
    spool.begin(replace(stored, endian=spool.endian, valid_bits=valid_bits))
    spool.lossy = not stream.is_lossless
    data = head[found.audio_offset :]
    data += rest.read(-len(data) % stored.frame_bytes + stored.frame_bytes)
    while data:
        spool.write(data if spool.endian == stored.endian else spool.format.encode(stored.decode(data)))
        data = rest.read(_BLOCK_BYTES // stored.frame_bytes * stored.frame_bytes)
    return Speakers(wave.read_speakers(found.container).mask or None)  # FFmpeg writes zero for unknown


def _check_file_size(file: IO[bytes], kind: Format) -> None:
    """FFmpeg takes a truncated AVI, ASF or FLV file for a shorter one, so their stated sizes are checked here."""
    size, stated = file.seek(0, os.SEEK_END), 0
    if kind.demuxer == "asf":
        properties = read_at(file, 0, 2**20).partition(_ASF_FILE_PROPERTIES)[2]
        file_size, flags = struct.unpack_from("<24xQ40xI", properties.ljust(76, b"\0"))
        stated = 0 if flags & _ASF_IS_BROADCAST else file_size
    elif kind.demuxer == "flv":
        field = read_at(file, 0, 4096).partition(b"\0\x08filesize\0")[2]  # of onMetaData
        stated = int(np.nan_to_num(struct.unpack_from(">d", field.ljust(8, b"\0"))[0]))
    elif kind.demuxer == "avi":
        for _ in range(chunks.MOST_CHUNKS):  # a long AVI has a RIFF chunk for each gigabyte
            name, chunk_size = struct.unpack("<4sI", read_at(file, stated + stated % 2, 8).ljust(8, b"\0"))
            if name != b"RIFF" or chunk_size == 0xFFFFFFFF:  # all ones: it was written to a pipe
                break
            stated += stated % 2 + 8 + chunk_size
    if stated > size:
        raise TruncatedError(f"it is truncated: it lacks {stated - size:,} bytes; {COPY_AGAIN}")


def _check_length(kind: Format, probe: Probe, stream: Stream, log: DecodingLog, frames: int) -> None:
    if kind.length is Length.EXACT:
        if frames < (stated_frames := round(stream.duration * stream.sample_rate, 0)):
            raise TruncatedError(f"it is truncated: it has {frames:,} of its {stated_frames:,.0f} frames; {COPY_AGAIN}")
        return
    stated = stream.duration if kind.length is Length.OF_STREAM else stream.tagged_duration
    if not stated and len(probe.audio) == 1 and not probe.has_video:
        stated = probe.format.duration * all(each.codec_type != "subtitle" for each in probe.streams)
    end = log.end + max(probe.format.start_time, 0)  # FFmpeg counts from the file's first timestamp
    slack = _LENGTH_SLACK_SECONDS + _LENGTH_SLACK_FRAMES * log.seconds / frames
    if kind.length is not Length.NONE and not log.is_duration_guessed and end < stated - slack:
        raise TruncatedError(f"it is truncated: it has {end:.2f} s of its {stated:.2f} s; {COPY_AGAIN}")


def _check_log(kind: Format, log: DecodingLog, exit_status: int, extras: Extras) -> None:
    if log.change:
        raise RestoreError(f"it is several recordings joined, and {log.change}; cut it there first")
    error = log.first_error
    if error and kind.length is Length.NONE and not exit_status:
        error = log.first_inner_error
        if not error or error[0] > log.seconds - _EDGE_SECONDS:
            extras.notes.append("it begins or ends inside a packet of audio, so the recording may be incomplete")
            error = None
    if error and ("ended prematurely" in error[1] or error[0] > log.seconds - _EDGE_SECONDS):
        raise TruncatedError(f"it is truncated or corrupt near its end, at {log.seconds:.2f} s; {COPY_AGAIN}")
    if error:
        raise corrupt(f"FFmpeg reports an error near {error[0]:.2f} s ({error[1][:200]})")
    if exit_status:
        raise RestoreError(f"ffmpeg failed after {log.seconds:.2f} s, with exit status {exit_status}")
    if log.skipped_seconds:
        extras.notes.append(f"its timestamps skip {log.skipped_seconds:.2f} s in all; the output has no pauses there")


def _join_as_channels(parts: list[_Part], spool: Spool, extras: Extras) -> None:
    """Put the streams side by side, each at its own time. Broadcast video has a stream for each channel."""
    formats, earliest = [each.spool.format for each in parts], min(each.start_seconds for each in parts)
    rate = formats[0].rate
    starts = [round((each.start_seconds - earliest) * rate) for each in parts]
    stops = [start + each.spool.frames for start, each in zip(starts, parts)]
    is_one_rate = all(each.rate == rate for each in formats)
    if not is_one_rate or max(*starts, max(stops) - min(stops)) > _MOST_STREAM_OFFSET_SECONDS * rate:
        raise RestoreError(
            f"it has {len(parts)} audio streams that differ in {'length' if is_one_rate else 'sample rate'}; give each "
            "a file of its own, counting N from 0: ffmpeg -i FILE -map 0:a:N -c copy N.mka"
        )
    spool.begin(replace(_format_for_all(formats), channels=sum(each.channels for each in formats)))
    spool.lossy = any(each.spool.lossy for each in parts)
    step = _BLOCK_BYTES // (8 * spool.format.channels)
    for at in range(0, max(stops), step):
        count = min(step, max(stops) - at)
        block = np.hstack([_padded(each.spool, at - start, count) for start, each in zip(starts, parts)])
        spool.write(spool.format.encode(block))
    extras.speakers = Speakers(0)
    counts = " + ".join(str(each.channels) for each in formats)
    extras.notes.append(f"its {len(parts)} audio streams are read side by side, as {counts} channels")


def _format_for_all(formats: list[SampleFormat]) -> SampleFormat:
    if any(each.is_float for each in formats):
        return max((each.as_float() for each in formats), key=lambda each: each.bits)
    return replace(max(formats, key=lambda each: each.width), valid_bits=None)


def _padded(spool: Spool, start: int, count: int) -> np.ndarray:
    """`count` frames from `start`, with silence before and after the spool's own."""
    lead, size = min(max(-start, 0), count), spool.format.frame_bytes
    samples = spool.format.decode(read_at(spool.file, max(start, 0) * size, (count - lead) * size))
    return np.pad(samples, ((lead, count - lead - len(samples)), (0, 0)))


def _tags(file: IO[bytes], kind: Format, probe: Probe) -> Tags:
    tags = Tags(probe.fields())
    for stream in probe.streams:
        if stream.is_picture and stream.codec_name in _PICTURE_TYPES:
            copy = ["-nostdin", "-map", f"0:{stream.index}", "-c", "copy", "-frames:v", "1", "-f", "rawvideo", "pipe:1"]
            role = _PICTURE_ROLES.get(stream.tags.get("comment", ""), FRONT_COVER)
            media_type, description = _PICTURE_TYPES[stream.codec_name], stream.tags.get("title", "")
            tags.pictures.append(picture(role, media_type, description, _reply("ffmpeg", file, kind, copy)))
            check_metadata_size(sum(map(len, tags.pictures)))
        elif stream.is_picture:
            tags.others.append("picture")
        elif stream.codec_type in ("subtitle", "attachment"):
            tags.others.append(f"{stream.codec_type}s")
    return tags
