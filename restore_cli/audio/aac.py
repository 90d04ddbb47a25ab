"""Encoding AAC with the system's FFmpeg. It is given only samples, so no user's text reaches its command line."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

from restore_cli.audio import ffmpeg, mp4
from restore_cli.audio.ffmpeg_formats import Format, Length
from restore_cli.audio.ffmpeg_replies import OLDEST_FFMPEG, STANDARD_OUTPUT
from restore_cli.audio.samples import SampleFormat
from restore_cli.basics.errors import RestoreError
from restore_cli.basics.platforms import is_closed_pipe
from restore_cli.dsp.arrays import Singles

_M4A = Format("to be written as M4A", "mov", Length.OF_STREAM)
# FFmpeg's names for AAC's standard sets of speakers, by their number. The channels are in WAV's order.
LAYOUTS = {1: "mono", 2: "stereo", 3: "3.0", 4: "4.0", 5: "5.0", 6: "5.1"}
_BLOCK_BYTES = 2**18


def check_installed() -> None:
    ffmpeg.program("ffmpeg", _M4A)


def encode(spool: IO[bytes], wanted: SampleFormat, frames: int, kbps: int, blocks: Iterable[bytes]) -> None:
    """Write to the empty `spool` the M4A that `mp4.copy_with_tags` finishes. `blocks` hold 32-bit floats."""
    rate = str(wanted.rate)
    words = [ffmpeg.program("ffmpeg", _M4A), "-hide_banner", "-nostdin", "-loglevel", "error", "-y"]
    words += ["-f", "f32le", "-ar", rate, "-ac", str(wanted.channels), "-i", "pipe:0"]
    words += ["-af", f"channelmap=channel_layout={LAYOUTS[wanted.channels]}", "-c:a", "aac", "-b:a", f"{kbps}k"]
    words += ["-flags", "+bitexact", "-fflags", "+bitexact", "-movie_timescale", rate, "-f", "ipod", STANDARD_OUTPUT]
    with tempfile.TemporaryFile() as log:
        with ffmpeg.started(words, subprocess.PIPE, spool, log) as process:
            assert process.stdin
            try:
                with process.stdin:
                    process.stdin.write(bytes(mp4.lead_frames(frames) * wanted.frame_bytes))
                    process.stdin.writelines(blocks)
            except OSError as error:
                if not is_closed_pipe(error):  # if it is, FFmpeg's log says why it stopped reading
                    raise
            process.wait()
        if process.returncode or not os.fstat(spool.fileno()).st_size:
            cause = ffmpeg.first_line(log) or f"status {process.returncode}"
            raise RestoreError(
                f"M4A encoding failed (FFmpeg: {cause}); "
                f"check that FFmpeg is {OLDEST_FFMPEG} or later, and that {tempfile.gettempdir()} has room"
            )


def decoded(spool: IO[bytes]) -> Iterator[Singles]:
    with tempfile.TemporaryFile() as log:
        with ffmpeg.running("ffmpeg", spool, _M4A, ["-nostdin"], ["-f", "f32le", "pipe:1"], log) as process:
            assert process.stdout
            while raw := process.stdout.read(_BLOCK_BYTES):
                yield np.frombuffer(raw, "<f4")
        if process.returncode:
            raise RestoreError(
                f"FFmpeg cannot decode the M4A that it wrote; check that {tempfile.gettempdir()} has room"
            )
