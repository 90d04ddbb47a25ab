"""How loud the rumble is."""

from restore_cli.pipeline.assessment import Assessment, Grades, decibels
from restore_cli.pipeline.finding import Finding
from restore_cli.stages.rumble import LEVEL, RUMBLE_DBFS
from restore_cli.streaming.source import Source

DB_UNDER_SOUND = Grades(35, 10, -5)  # the ear is dull there, so it takes much to be severe


def assess(finding: Finding, source: Source, sound_power: float) -> Assessment:
    dbfs = finding.figures.get(RUMBLE_DBFS.name)
    if dbfs is None or not finding.damage:
        return Assessment()
    severity = DB_UNDER_SOUND.severity(decibels(sound_power) - dbfs)
    return Assessment({LEVEL: dbfs}, severity, f"rumble at {dbfs:.0f} dBFS")
