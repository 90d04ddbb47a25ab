"""All the hum in a stretch of one channel: each source is found, taken out, and the rest searched again."""

from restore_cli.dsp.arrays import Singles
from restore_cli.stages.hum.mains import Comb, find_comb
from restore_cli.stages.hum.verdict import Verdict
from restore_cli.stages.hum.whistle import Line, follow_whistles, steady_lines

MOST_COMBS = 2  # one from the recording, and one from the transfer
SHORTEST_SECONDS = 2


def find_sources(x: Singles, rate: int, printed: list[Line], effort: str) -> list[Comb]:
    """`printed` holds the lines of a noise print. `x` is overwritten."""
    found: list[Comb] = []
    if len(x) < SHORTEST_SECONDS * rate or not x.any():
        return found
    while len(found) < MOST_COMBS and (comb := find_comb(x, rate, with_buzz=effort != "fast")):
        found.append(comb)
        if comb.verdict != Verdict.HUM:
            break
        x -= comb.hum.waveform(len(x), rate)
    lines = printed + [line for line in steady_lines(x, rate) if all(abs(line.hertz - p.hertz) > 30 for p in printed)]
    return found + [Comb(hum, Verdict.HUM) for hum in follow_whistles(x, rate, lines)]
