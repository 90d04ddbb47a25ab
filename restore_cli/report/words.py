"""Files, places and single repairs in words, for the report and the review."""

from collections.abc import Sequence

from restore_cli.basics.times import clock
from restore_cli.records.record import Audio
from restore_cli.records.repairs import Row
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


def repair_facts(row: Row, channels: Sequence[int], audio: Audio) -> list[str]:
    facts = extent_facts(row.end - row.start, channels, audio)
    if not row.is_done:
        return [*facts, "left unrepaired"]
    facts.append(f"changed by {row.change_db} dBFS".replace("-", "\u2212"))
    if row.confidence is not None:
        facts.append(f"{row.confidence:.0%} sure")
    if row.outcome in ("textured", "synthesised"):
        facts.append(row.outcome)
    return facts
