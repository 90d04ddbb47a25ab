"""The table of stages. Each is a package, whose `__init__` declares it and imports nothing numeric.

A stage works on what those before it left. Holes are marked first, so that nothing takes them for
sound. Clipping came last to the recording, so it is undone first. `gaps` then fills the holes and the
clicks together. Steady noise is measured best once
the sudden damage is gone, and hiss last because it takes whatever is left for noise. Those that move
samples come after all, so that every span is in the input's time.
"""

from restore_cli.stages import azimuth, clicks, clipping, corrupt, dropouts, gaps, hiss, hum, rumble, wiring, wow

STAGES = (
    corrupt.STAGE,
    dropouts.STAGE,
    clipping.STAGE,
    clicks.STAGE,
    gaps.STAGE,
    hum.STAGE,
    rumble.STAGE,
    hiss.STAGE,
    azimuth.STAGE,
    wow.STAGE,
    wiring.STAGE,
)

KINDS = {kind.word: kind for stage in STAGES for kind in stage.kinds}
KINDS_BY_CODE = {kind.code: kind for kind in KINDS.values()}
ABSENT = tuple(kind for kind in KINDS.values() if kind.is_absent)
POINT_KIND = clicks.CLICK  # what a point marker, or a long region with its label, tells us to look for
FIGURES = tuple(figure for kind in KINDS.values() for figure in kind.figures)
