"""Files, places and single repairs in words, for the report and the review."""

from collections.abc import Sequence

import numpy as np

from restore_cli.basics.times import clock
from restore_cli.records.record import Audio
from restore_cli.records.repairs import Row
from restore_cli.records.wording import counted
from restore_cli.report.repaired_file import RepairedFile


def file_facts(repaired: RepairedFile) -> list[str]:
    audio, stored = repaired.after, repaired.after.format
    channels = {1: "mono", 2: "stereo"}.get(audio.channels, f"{audio.channels} channels")
    depth = repaired.output_path.suffix[1:].upper() if audio.lossy else f"{stored.bits}-bit{' float' * stored.is_float}"
    return [
        clock(audio.frames, audio.rate)[:-2],
        f"{audio.rate / 1000:g} kHz",
        depth,
        channels,
        f"engine {repaired.record.settings.get('method')}",
    ]


def extent_facts(frames: int, channels: Sequence[int], audio: Audio) -> list[str]:
    """A length and its channels in words. Channels count from 1, and are left out if they are all affected."""
    seconds, facts = frames / audio.rate, []
    if frames:
        facts.append(f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:.1f} s")
    if 0 < len(channels) < audio.channels:
        facts.append(f"channel{'s' * (len(channels) > 1)} {', '.join(map(str, channels))}")
    return facts


def programme_in_words(stretches: Sequence[Sequence[float]], seconds: float) -> str:
    """From the start and end of each stretch, in seconds. Empty if there are none."""
    if not stretches:
        return ""
    start, end, pauses = stretches[0][0], stretches[-1][1], len(stretches) - 1
    first, last = (clock(round(1000 * each), 1000)[:-2] for each in (start, end))
    place = f"from {first} to {last}" if start or round(end, 1) < round(seconds, 1) else "from start to end"
    return f"programme {place}" + f", with {counted(pauses, 'pause')}" * bool(pauses)


def _percent(share: float) -> str:
    """To two figures, and never with an exponent."""
    return np.format_float_positional(max(100 * share, 0.001), 2, fractional=False, trim="-") + "%"


def repair_facts(row: Row, channels: Sequence[int], audio: Audio) -> list[str]:
    facts = extent_facts(row.end - row.start, channels, audio)
    if not row.is_done:
        return [*facts, "left unrepaired"]
    facts.append(f"changed by up to {_percent(10 ** (row.change_db / 20))} of full scale")
    if row.confidence is not None:
        facts.append(f"{row.confidence:.0%} sure")
    if row.outcome in ("textured", "synthesised"):
        facts.append(row.outcome)
    return facts
