"""A record in plain words, for the terminal and the report."""

from restore_cli.basics.times import clock
from restore_cli.records.record import Audio, LeftAlone, Record, Totals

NOUNS = {"missing": "gap", "click": "click", "dropout": "dropout", "clipped": "clipped peak", "thump": "thump"}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def changed_share(record: Record) -> float:
    if not (record.totals and record.audio):
        return 0.0
    return record.totals.changed_samples / max(1, record.audio.frames * record.audio.channels)


def clicks_per_minute(record: Record) -> float:
    """In each channel."""
    if not (record.totals and record.audio):
        return 0.0
    return (
        record.totals.repairs.get("click", 0)
        * 60
        * record.audio.rate
        / max(1, record.audio.frames * record.audio.channels)
    )


def damage_in_words(totals: Totals) -> str:
    """Such as `12 clicks, hum at 50.02 Hz`."""
    parts = [counted(totals.repairs[kind], noun) for kind, noun in NOUNS.items() if kind in totals.repairs]
    if totals.synthesised:
        parts.append(f"{totals.synthesised:,} synthesised")
    if "hum" in totals.repairs:
        parts.append(f"hum at {totals.hum_hz:.2f} Hz" if totals.hum_hz else "hum")
    if "hiss" in totals.repairs:
        parts.append(f"hiss at {totals.hiss_dbfs:.0f} dBFS" if totals.hiss_dbfs else "hiss")
    return ", ".join(parts)


def repairs_in_words(record: Record) -> str:
    totals = record.totals
    if totals is None:
        return record.error or ""
    words = damage_in_words(totals) or ("nothing repaired" if totals.unrepaired else "nothing to repair")
    if totals.changed_samples:
        words += f"; {counted(totals.changed_samples, 'sample')} changed ({100 * changed_share(record):.3g}%)"
    return words


def left_alone_in_words(span: LeftAlone, audio: Audio) -> str:
    channel = f" in channel {span.channel}" if audio.channels > 1 else ""
    place = f"{clock(span.start, audio.rate)} to {clock(span.end, audio.rate)}{channel}"
    return f"{place} (samples {span.start} to {span.end}) was left alone: {span.reason}"
