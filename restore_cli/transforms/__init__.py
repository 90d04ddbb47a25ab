"""The table of transforms, which change the whole recording, after the stages and only when asked.

Each is a package, whose `__init__` declares it and imports nothing numeric.
"""

from restore_cli.transforms import mono

TRANSFORMS = (
    mono.TRANSFORM,  # first, so that the rest have one channel to work on
)
