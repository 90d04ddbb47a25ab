"""Finding the delay through a whole recording, and moving the right channel onto the left."""

from collections import Counter

import numpy as np

from restore_cli.dsp.arrays import Floats
from restore_cli.dsp.interpolation import curve_at
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.entering import drop_listed, enter_throughout, whole_channels
from restore_cli.pipeline.excerpts import from_excerpts_first
from restore_cli.pipeline.finding import Finding
from restore_cli.pipeline.shifted import Shifted, Shifts
from restore_cli.pipeline.transformed import Curve
from restore_cli.pipeline.work import Work
from restore_cli.stages.azimuth import AZIMUTH, AZIMUTH_US
from restore_cli.stages.azimuth.delay import CELL_HOPS, Alignment, Delays, hop_frames, measure_delays, tracked
from restore_cli.streaming.blocks import equal_blocks, held_for
from restore_cli.streaming.source import Source, read_sound

BLOCK_CELLS = 32
LEAST_DELAY_SECONDS = 1e-6  # a twentieth of a sample at 48 kHz
MONO_FOR_EACH_STEREO = 9  # blocks; a stereo recording may have a passage of one instrument, nearer one microphone
RIGHT = 1


class Aligned(Shifted):
    def curve(self) -> Curve:
        title = "Azimuth: how late the right channel was"
        return Curve(title, "µs", self.shifts.rate, lambda first, stop: 1e6 * self.shifts.points(first, stop))


def find(_: Source, context: Context, search: bool) -> Finding:
    """Its one array is the delay in seconds at the start of each cell."""
    source, finding, hop = context.input, Finding(), hop_frames(context.input.rate)
    cell, measured = CELL_HOPS * hop, dict[range, Delays]()
    cells = (source.frames - hop) // cell

    def measure(block: range) -> Delays:
        return measure_delays(read_sound(source, block.start * cell, block.stop * cell + hop), source.rate)

    def delays_in(grid: list[range]) -> Floats | None:
        due = [block for block in grid if block not in measured]
        held_bytes = held_for(source, BLOCK_CELLS * cell, 64)
        measured.update(zip(due, context.workers.map("finding azimuth", measure, due, held_bytes)))
        return _delays([measured[block] for block in grid])

    grid = equal_blocks(cells, -(-cells // BLOCK_CELLS) if source.channels == 2 and cells > 2 else 0)
    if (delays := from_excerpts_first(context, grid, cells, delays_in)) is not None:
        starts = np.arange(len(delays) + 4.0) - (cell + hop) / (2 * cell)  # each delay is that at a cell's middle
        Shifts(source.rate / cell, finding.arrays).add(0, curve_at(delays, starts))
        finding.figures[AZIMUTH_US.name] = round(1e6 * float(delays.mean()), 1)
        finding.damage.add(whole_channels(source, [RIGHT], AZIMUTH))
    return finding


def _delays(found: list[Delays]) -> Floats | None:
    """The delay in each cell, if the recording is mono and aligning its channels helps."""
    votes = Counter(each.verdict for each in found)
    mono = votes[Alignment.DELAYED] + votes[Alignment.ALIGNED]
    if not 4 * votes[Alignment.DELAYED] >= mono >= max(1, MONO_FOR_EACH_STEREO * votes[Alignment.STEREO]):
        return None
    precisions = [each.precisions * (each.verdict in (Alignment.DELAYED, Alignment.ALIGNED)) for each in found]
    delays = tracked(np.concatenate([each.seconds for each in found]), np.concatenate(precisions))
    return delays if delays is not None and np.sqrt(np.mean(delays**2)) >= LEAST_DELAY_SECONDS else None


def apply(source: Source, finding: Finding, context: Context) -> Source:
    if not finding.arrays:
        drop_listed(context, AZIMUTH)
        return source
    enter_throughout(source, context, AZIMUTH, [RIGHT])
    shifts = Shifts(source.rate / (CELL_HOPS * hop_frames(source.rate)), finding.arrays)
    return Aligned(source, "right channel aligned with the left", shifts, [RIGHT])


WORK = Work(find, apply)
