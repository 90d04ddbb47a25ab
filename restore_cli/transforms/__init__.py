"""The table of transforms, which change the whole recording, after the stages and only when asked.

Each is a package, whose `__init__` declares it and imports nothing numeric.
"""

from restore_cli.transforms import eq, loudness, mono, resample, trim

TRANSFORMS = (
    mono.TRANSFORM,  # first, so that the rest have one channel to work on
    resample.TRANSFORM,
    eq.TRANSFORM,  # a disc's curve holds at its true speed
    trim.TRANSFORM,  # after those that may learn from the lead-in
    loudness.TRANSFORM,  # last, since each of the others changes it
)
