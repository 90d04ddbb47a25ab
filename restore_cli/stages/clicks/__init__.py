"""Clicks, and the low thumps that follow cracks. All of the music is still there, under them."""

from dataclasses import dataclass

from restore_cli.basics.declarations import Kind, Measure, Stage
from restore_cli.basics.options import Section, Slider, number, option

CLICK_RATE = Measure(
    "clicks_per_minute",
    "Clicks a minute",
    brief="Clicks/min",
    meaning="In each channel. From 120 is moderate, and from 2,400 severe.",
)
THUMPS = Measure("thumps", "Thumps", 0, meaning="Low thuds, such as follow a crack in a disc.")
CLICK = Kind(
    "click",
    "click",
    "#1f5673",
    trace="an upright line",
    rate=CLICK_RATE,
    is_event=True,
    aliases=("crackle", "crackling", "declick", "pop", "scratch", "tick"),
)
THUMP = Kind("thump", "thump", "#7d5ba6", trace="a short low smear", is_event=True, aliases=("thud",))
# Noise that outlasts a click. Static has the music under it, and is subtracted. A burst leaves none, and is filled.
STATIC = Kind("static", "burst of static", "#3b7ea1", trace="an upright band", is_event=True)
BURST = Kind("burst", "burst", "#b5446e", is_absent=True, is_event=True, aliases=("bang",))


@dataclass(frozen=True, kw_only=True)
class Options:
    sensitivity: float = option(
        0.5,
        "0..1",
        number(float, 0, 1),
        "Higher finds more clicks, at more risk to music.",
        slider=Slider(1, 0.05),
        section=Section.COMMON,
    )


STAGE = Stage(__name__, (CLICK, THUMP, STATIC), (Options,), measures=(CLICK_RATE, THUMPS))
