"""Float samples that are no numbers, or far too large to be sound. Short runs of them are gaps."""

from restore_cli.basics.declarations import Kind, Measure, Stage

CORRUPT = Kind("found-corrupt", "corrupt stretch", is_absent=True)  # too long to estimate, so it is left

CORRUPT_STRETCHES = Measure(
    "corrupt_stretches", "Corrupt stretches", 0, meaning="Runs of samples that are no numbers, or far too large."
)

STAGE = Stage(__name__, (CORRUPT,), is_optional=False, measures=(CORRUPT_STRETCHES,))
