"""All that may be hum in a stretch of one channel: each source is found, taken out, and the rest searched again."""

from collections.abc import Callable

from restore_cli.analysis.judge import Row
from restore_cli.dsp.arrays import Singles
from restore_cli.stages.hum.evidence import whistle_evidence
from restore_cli.stages.hum.mains import Suspect, find_combs
from restore_cli.stages.hum.whistle import Line, follow_whistles, steady_lines

MOST_COMBS = 2  # one from the recording, and one from the transfer
SHORTEST_SECONDS = 2
SAME_LINE_HZ = 30


def find_sources(
    x: Singles, rate: int, printed: list[Line], effort: str, weigh: Callable[[Row], float]
) -> list[Suspect]:
    """`printed` holds the lines of a noise print, and `weigh` gives log odds. `x` is overwritten."""
    found: list[Suspect] = []
    if len(x) < SHORTEST_SECONDS * rate or not x.any():
        return found
    for _ in range(MOST_COMBS):
        tried = find_combs(x, rate, effort != "fast", weigh)
        found += tried
        likely = [each.hum for each in tried if each.hum and weigh(each.evidence) > 0]
        if not likely:
            break
        x -= likely[0].waveform(len(x), rate)
    lines = [line for line in steady_lines(x, rate) if all(abs(line.hertz - p.hertz) > SAME_LINE_HZ for p in printed)]
    for own, is_certain in ((printed, True), (lines, False)):
        for whistle in follow_whistles(x, rate, own):
            found.append(
                Suspect(whistle_evidence(whistle, float(x @ x) / len(x)) | {"_is_certain": is_certain}, whistle)
            )
    return found
