"""Turning a bit rate, in kbit/s for all channels together, into each encoder's settings.

libsndfile takes no bit rate, only a compression level from 0 to 1, which it scales differently for each codec.
"""

from bisect import bisect_left
from functools import cache
from io import BytesIO

import numpy as np
import soundfile

from restore_cli.audio.samples import SampleFormat

_FORMATS = {
    "mp3": {"format": "MP3", "subtype": "MPEG_LAYER_III"},
    "ogg": {"format": "OGG", "subtype": "VORBIS"},
    "opus": {"format": "OGG", "subtype": "OPUS"},
}
# LAME's V2 and Vorbis's quality 6 both come to about 190 kbit/s in stereo.
_DEFAULT_QUALITIES: dict[str, dict[str, object]] = {
    "mp3": {"bitrate_mode": "VARIABLE", "compression_level": 0.2},
    "ogg": {"compression_level": 0.4},
}
_DEFAULT_KBPS_A_CHANNEL = {"opus": 64, "m4a": 96}
_OPUS_KBPS_A_CHANNEL = (6, 256)
_AAC_LEAST_KBPS_A_CHANNEL, _AAC_MOST_BITS_A_SAMPLE = 16, 6
# The constant rates of Layer III, by the lowest sample rate of MPEG 1, 2 and 2.5. LAME stops at 64 for the last.
_MP3_KBPS = {
    32_000: (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    16_000: (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
    8000: (8, 16, 24, 32, 40, 48, 56, 64),
}
_LAME_HEADER_BYTES = 192  # at most. A constant rate with smaller frames gets no header, and so is not gapless
_VORBIS_LEVELS = 100
_VORBIS_HIGHEST_TABLED_RATE = 48_000  # above this, libvorbis states no bit rate for a quality
_VORBIS_NOMINAL_OFFSET = 48  # in a stream's first page (Vorbis I, 4.2.2)


def nearest(file_type: str, wanted: SampleFormat, kbps: int | None) -> int:
    """`kbps`, or the nearest that the codec offers for this audio. Only Opus and M4A have a default."""
    if file_type == "mp3":
        least, *_, most = _mp3_rates(wanted)
    elif file_type == "ogg":
        least, most = (_vorbis_kbps(wanted, level) for level in (_VORBIS_LEVELS, 0))
    elif file_type == "opus":
        least, most = (each * wanted.channels for each in _OPUS_KBPS_A_CHANNEL)
    else:
        least = _AAC_LEAST_KBPS_A_CHANNEL * wanted.channels
        most = _AAC_MOST_BITS_A_SAMPLE * wanted.rate * wanted.channels // 1000
    return min(max(kbps or _DEFAULT_KBPS_A_CHANNEL[file_type] * wanted.channels, least), most)


def libsndfile_options(file_type: str, wanted: SampleFormat, kbps: int | None) -> dict[str, object]:
    if kbps is None and file_type in _DEFAULT_QUALITIES:
        return _FORMATS[file_type] | _DEFAULT_QUALITIES[file_type]
    kbps, options = nearest(file_type, wanted, kbps), dict[str, object](_FORMATS[file_type])
    if file_type == "ogg":  # as `oggenc -b` does, take the quality whose usual rate this is
        step = bisect_left(range(_VORBIS_LEVELS), -kbps, key=lambda level: -_vorbis_kbps(wanted, level))
        return options | {"compression_level": step / _VORBIS_LEVELS}
    if file_type == "opus":
        least, most = (each * wanted.channels for each in _OPUS_KBPS_A_CHANNEL)
        return options | {"compression_level": (most - kbps) / (most - least)}
    rates = _mp3_rates(wanted)
    frame_bytes = (144_000 if wanted.rate >= 32_000 else 72_000) * kbps // wanted.rate
    mode = "CONSTANT" if kbps in rates and frame_bytes >= _LAME_HEADER_BYTES else "AVERAGE"
    level = (rates[-1] - kbps - 0.5) / (rates[-1] - rates[0])  # libsndfile rounds the rate down
    return options | {"bitrate_mode": mode, "compression_level": max(level, 0)}


def _mp3_rates(wanted: SampleFormat) -> tuple[int, ...]:
    return next(rates for lowest, rates in _MP3_KBPS.items() if wanted.rate >= lowest)


@cache
def _vorbis_kbps(wanted: SampleFormat, level: int) -> int:
    """The usual bit rate of a quality, which libvorbis states in the header that it writes."""
    file, rate = BytesIO(), min(wanted.rate, _VORBIS_HIGHEST_TABLED_RATE)
    options = _FORMATS["ogg"] | {"compression_level": level / _VORBIS_LEVELS}
    with soundfile.SoundFile(file, "w", rate, wanted.channels, **options) as coder:
        coder.write(np.zeros((1, wanted.channels)))
    return round(int.from_bytes(file.getvalue()[_VORBIS_NOMINAL_OFFSET:][:4], "little") / 1000)
