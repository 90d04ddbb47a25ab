"""What FFmpeg's programs say about a file: ffprobe's JSON, and the log that ffmpeg writes while it decodes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec

from restore_cli.audio.tags import Field
from restore_cli.basics.errors import RestoreError
from restore_cli.basics.platforms import IS_WINDOWS

# Names under which FFmpeg can seek in those streams, as it cannot with `pipe:`. `fd:` came with FFmpeg 6.0.
STANDARD_INPUT, STANDARD_OUTPUT = ("fd:", "fd:") if IS_WINDOWS else ("file:/dev/stdin", "file:/dev/stdout")
OLDEST_FFMPEG = "6.0" if IS_WINDOWS else "5.1"
_LOSSLESS = re.compile("pcm_.*|dsd_.*|alac|ape|flac|mlp|mp4als|ralf|s302m|shorten|tak|truehd|tta|wavpack|wmalossless")
_BITS_BY_SAMPLE_FORMAT = {"u8": 8, "s16": 16, "s32": 32}
# FFmpeg's names for tags, where they differ from those of Vorbis comments.
_TAG_NAMES = {
    "album artist": "albumartist",
    "album_artist": "albumartist",
    "disc": "discnumber",
    "encoder": "software",
    "publisher": "label",
    "sort_album": "albumsort",
    "sort_album_artist": "albumartistsort",
    "sort_artist": "artistsort",
    "sort_composer": "composersort",
    "sort_name": "titlesort",
    "track": "tracknumber",
    "wm/year": "date",
    "year": "date",
}
# FFmpeg lists these among the tags, but they describe the container or the coding, and would be false of an output.
_TECHNICAL_TAG = re.compile(
    "major_brand|minor_version|compatible_brands|handler_name|vendor_id|itunsmpb|itunnorm|encoding params|isvbr|"
    "wmfsdk.*|deviceconformancetemplate|(duration|bps|number_of_frames|number_of_bytes|_statistics_[a-z_]+)(-...)?"
)
_LOG_LINE = re.compile(r"(?:\[[^]]* @ [^]]*\] )*\[(?P<level>[a-z]+)\] (?P<message>.*)")
_FRAME_LINE = re.compile(  # from the ashowinfo filter
    r"n:\d+ pts:(?P<time>-?\d{1,19}|NOPTS) .*\bchannels:(?P<channels>\d{1,9}) .*"
    r"\brate:(?P<rate>[1-9]\d{0,8}) nb_samples:(?P<frames>\d{1,9}) "
)
_BROKEN_CONTAINER = re.compile("ended prematurely|partial file|invalid as first byte|exceeds containing master")
_BROKEN_PACKET = re.compile("corrupt (input packet|decoded frame)")
_LONGEST_JITTER_SECONDS = 0.1  # containers round timestamps, and capture clocks wander


class Stream(msgspec.Struct):
    """Fields are named as ffprobe names them. Times are in seconds."""

    index: int
    codec_type: str = ""
    codec_name: str = "unknown"
    profile: str | int = ""
    sample_fmt: str = ""
    sample_rate: int = 0
    bits_per_sample: int = 0
    bits_per_raw_sample: int = 0
    duration: float = 0
    disposition: dict[str, int] = {}
    tags: dict[str, str] = {}

    @property
    def is_lossless(self) -> bool:
        return bool(_LOSSLESS.fullmatch(self.codec_name)) or str(self.profile).startswith("DTS-HD MA")

    @property
    def is_picture(self) -> bool:
        return bool(self.disposition.get("attached_pic"))

    @property
    def integer_bits(self) -> int | None:
        """The depth of lossless integer samples. None for lossy or floating-point ones."""
        decoded = _BITS_BY_SAMPLE_FORMAT.get(self.sample_fmt.removesuffix("p"))
        if not (decoded and self.is_lossless):
            return None
        return self.bits_per_raw_sample if 0 < self.bits_per_raw_sample < decoded else decoded

    @property
    def tagged_duration(self) -> float:
        """Matroska states the length of a stream only in a tag. Zero if there is none."""
        clock = re.fullmatch(r"(\d{1,6}):(\d\d):(\d\d(?:\.\d+)?)", self.tags.get("DURATION", ""))
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3]) if clock else 0


class Chapter(msgspec.Struct):
    start_time: float = 0
    tags: dict[str, str] = {}


class Container(msgspec.Struct):
    start_time: float = 0
    duration: float = 0
    tags: dict[str, str] = {}


class Probe(msgspec.Struct):
    streams: list[Stream] = []
    chapters: list[Chapter] = []
    format: Container = msgspec.field(default_factory=Container)

    @property
    def audio(self) -> list[Stream]:
        return [each for each in self.streams if each.codec_type == "audio"]

    @property
    def has_video(self) -> bool:
        return any(each.codec_type == "video" and not each.is_picture for each in self.streams)

    def fields(self) -> list[Field]:
        """The file's tags, over those of its first audio stream. Chapters are named as in Vorbis comments."""
        values = {}
        for tags in (*(each.tags for each in self.audio[:1]), self.format.tags):
            for name, value in ((name.lower(), value) for name, value in tags.items()):
                if not (_TECHNICAL_TAG.fullmatch(name) or (name, value) == ("language", "und")):
                    values[_TAG_NAMES.get(name, name)] = value
        for number, chapter in enumerate((each for each in self.chapters if 0 <= each.start_time < 1e9), 1):
            minutes, milliseconds = divmod(round(1000 * chapter.start_time), 60_000)
            values[f"chapter{number:03}"] = f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
            values[f"chapter{number:03}name"] = chapter.tags.get("title", "")
        return [each for each in values.items() if each[1]]


def read_probe(reply: bytes) -> Probe:
    try:
        return msgspec.json.decode(reply.decode(errors="replace"), type=Probe, strict=False)  # numbers come quoted
    except (msgspec.DecodeError, RecursionError) as error:
        raise RestoreError(f"ffprobe's description of it cannot be read ({error})") from None


@dataclass
class DecodingLog:
    """Times are in seconds. `start` and `end` are timestamps; the others count the audio that was decoded."""

    start: float = 0
    end: float = 0
    seconds: float = 0
    skipped_seconds: float = 0  # by timestamps that jump ahead
    is_duration_guessed: bool = False  # the file states none, and ffprobe's comes from its size
    change: str | None = None  # of rate or channel count, in words; FFmpeg hides it by converting
    first_error: tuple[float, str] | None = None
    first_inner_error: tuple[float, str] | None = None  # the first that is not at the very start


def read_log(lines: Iterable[str], edge_seconds: float) -> DecodingLog:
    """Reads the log of `-loglevel level+info -af ashowinfo`. An inner error comes after the first `edge_seconds`."""
    log, shape, is_decoding = DecodingLog(), None, False
    for line in filter(None, map(_LOG_LINE.match, lines)):
        level, message = line["level"], line["message"].removesuffix("\r").removeprefix(f"{STANDARD_INPUT}: ")
        log.is_duration_guessed |= message.startswith("Estimating duration from bitrate")
        is_decoding = is_decoding or message.startswith("Stream mapping:")
        if frame := _FRAME_LINE.match(message):
            rate, new_shape = int(frame["rate"]), f"{frame['channels']} channels at {frame['rate']} Hz"
            time, length = (
                log.end if frame["time"] == "NOPTS" else int(frame["time"]) / rate,
                int(frame["frames"]) / rate,
            )
            if shape is None:
                log.start = time
            elif new_shape != shape:
                log.change = log.change or f"at {log.seconds:.2f} s it changes from {shape} to {new_shape}"
            elif time - log.end > _LONGEST_JITTER_SECONDS:
                log.skipped_seconds += time - log.end
            shape, log.end, log.seconds = new_shape, time + length, log.seconds + length
        elif _is_damage(level, message, is_decoding):
            log.first_error = log.first_error or (log.seconds, message)
            if log.seconds > edge_seconds:
                log.first_inner_error = log.first_inner_error or (log.seconds, message)
    return log


def _is_damage(level: str, message: str, is_decoding: bool) -> bool:
    """Before it decodes, FFmpeg tries every stream. Errors from then are mostly about the video or the tags."""
    if level == "warning":
        return bool(_BROKEN_PACKET.search(message))
    return level in ("error", "fatal", "panic") and (is_decoding or bool(_BROKEN_CONTAINER.search(message)))
