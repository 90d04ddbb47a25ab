"""How loud the rumble is."""

from restore_cli.pipeline.assessment import Assessment, Evidence, Scale
from restore_cli.stages.rumble import LEVEL, RUMBLE_DBFS

DB_UNDER_SOUND = Scale(35, 10, -5)  # the ear is dull there, so it takes much to be severe


def assess(evidence: Evidence[object]) -> Assessment:
    dbfs = getattr(evidence.context.ledger.totals, RUMBLE_DBFS.name)
    if dbfs is None:
        return Assessment()
    severity = DB_UNDER_SOUND.severity(evidence.db_under_sound(10 ** (dbfs / 10)))
    return Assessment({LEVEL: dbfs}, severity, f"rumble at {dbfs:.0f} dBFS")
