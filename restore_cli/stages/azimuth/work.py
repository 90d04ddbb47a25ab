"""Finding the delay through a whole recording, and moving the right channel onto the left."""

from collections import Counter

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.interpolation import curve_at
from restore_cli.pipeline.accounts import enter_throughout
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.shifted import Shifted, Shifts
from restore_cli.pipeline.transformed import Curve
from restore_cli.pipeline.work import Work
from restore_cli.stages.azimuth import AZIMUTH, AZIMUTH_US
from restore_cli.stages.azimuth.delay import CELL_HOPS, Delays, Verdict, hop_frames, measure_delays, tracked
from restore_cli.streaming.blocks import held_for
from restore_cli.streaming.source import Source, read_sound

BLOCK_CELLS = 32
LEAST_DELAY_SECONDS = 1e-6  # a twentieth of a sample at 48 kHz
MONO_FOR_EACH_STEREO = 9  # blocks; a stereo recording may have a passage of one instrument, nearer one microphone
RIGHT = 1


class Aligned(Shifted):
    def curve(self) -> Curve:
        title = "Azimuth: how late the right channel was"
        return Curve(title, "µs", self.shifts.rate, lambda first, stop: 1e6 * self.shifts.points(first, stop))


def find(source: Source, context: Context, search: bool) -> Shifts:
    hop = hop_frames(source.rate)
    cell = CELL_HOPS * hop
    shifts, cells = Shifts(source.rate / cell), (source.frames - hop) // cell

    def measure(numbers: range) -> Delays:
        return measure_delays(read_sound(source, numbers.start * cell, numbers.stop * cell + hop), source.rate)

    count = -(-cells // BLOCK_CELLS) if source.channels == 2 and cells > 2 else 0
    grid = [range(cells * index // count, cells * (index + 1) // count) for index in range(count)]
    found = list(context.workers.map("finding azimuth", measure, grid, held_for(source, BLOCK_CELLS * cell, 64)))
    delays = _delays(found)
    if delays is not None:
        starts = np.arange(cells + 4, dtype=np.float64) - (cell + hop) / (2 * cell)  # counted from the first's middle
        shifts.add(0, curve_at(delays, starts))
        context.ledger.measure(AZIMUTH_US, round(1e6 * float(delays.mean()), 1))
    enter_throughout(source, context, AZIMUTH, [] if delays is None else [RIGHT])
    return shifts


def _delays(found: list[Delays]) -> Floats | None:
    """For each cell, if the recording is mono and aligning it helps."""
    votes = Counter(each.verdict for each in found)
    mono = votes[Verdict.DELAYED] + votes[Verdict.ALIGNED]
    if not 4 * votes[Verdict.DELAYED] >= mono >= max(1, MONO_FOR_EACH_STEREO * votes[Verdict.STEREO]):
        return None
    precisions = [each.precisions * (each.verdict in (Verdict.DELAYED, Verdict.ALIGNED)) for each in found]
    delays = tracked(np.concatenate([each.seconds for each in found]), np.concatenate(precisions))
    return delays if delays is not None and np.sqrt(np.mean(delays**2)) >= LEAST_DELAY_SECONDS else None


def move(source: Source, shifts: Shifts) -> Aligned:
    return Aligned(source, "right channel aligned with the left", shifts, [RIGHT])


WORK = Work(find, move=move)
