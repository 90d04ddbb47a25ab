"""Searching a recording for the passages that resemble a gap's surroundings."""

from functools import partial

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.damage.spans import Spans, is_longer, join, paint, select, touching
from restore_cli.dsp.arrays import Flags, Floats, Ints
from restore_cli.engines.repeats.outline import HOP, MARGIN_HOPS, Outline, decimation, outline_of
from restore_cli.engines.repeats.search import CLEAR_MS, matching_waveforms, similar_passages
from restore_cli.engines.surroundings import Extent, side_frames
from restore_cli.engines.windows.plan import LONGEST_GAP_MS
from restore_cli.pipeline.context import Context
from restore_cli.stages.gaps import GAPS
from restore_cli.stages.gaps.lengths import absent_near, is_estimable
from restore_cli.streaming.source import Source, block_frames, read_sound
from restore_cli.streaming.spill import SpillStore

# How far to each side a search goes. A fixed reach keeps the time for a gap independent of the recording's length.
NEARBY_SECONDS = 30
WHOLE_SECONDS = 2 * 3600  # for a long gap: the whole of any disc, tape or concert


class Passages:
    """The outline of all the audio within reach of the gaps. `source` has its short gaps and clicks filled."""

    def __init__(self, source: Source, context: Context, left: Spans) -> None:
        """`left` are short gaps that could not be filled."""
        self._source, self._context, self._left = source, context, left
        self._hop, self._store = HOP * decimation(source.rate), SpillStore()
        overhang = side_frames(source.frames, source.rate) // self._hop + MARGIN_HOPS  # a passage's sides may reach out
        self._all_hops = range(-overhang, source.frames // self._hop + overhang)

    def outline_around(self, gaps: Spans) -> None:
        """Make the gaps' reach searchable."""
        size = max(1, block_frames(self._source) // self._hop)
        starts, is_long = gaps["start"].tolist(), is_longer(gaps, LONGEST_GAP_MS, self._source.rate).tolist()
        reaches = (self._reach(at, WHOLE_SECONDS if far else NEARBY_SECONDS) for at, far in zip(starts, is_long))
        ranges = {range(hops.start // size, -(-hops.stop // size)) for hops in reaches}
        first, last = self._all_hops.start, self._all_hops.stop
        tiles = [range(max(first, size * tile), min(last, size * (tile + 1))) for tile in sorted(set().union(*ranges))]
        for hops, outline in zip(tiles, self._context.workers.map("seeking repeats", self._outline, tiles)):
            self._store.put(hops.start, hops.stop, *outline)

    def matching(self, start: int, extent: Extent, channels: Ints) -> list[int]:
        """Shifts to the nearby passages whose waveforms match."""
        return matching_waveforms(partial(self._read, channels), self._reach(start, NEARBY_SECONDS), start, extent)

    def similar(self, start: int, extent: Extent, channels: Ints, is_long: bool) -> list[int]:
        """Shifts to the passages that sound most alike."""
        hops = self._reach(start, WHOLE_SECONDS if is_long else NEARBY_SECONDS)
        return similar_passages(partial(self._read, channels), hops, start, extent)

    def read(self, start: int, extent: Extent) -> Floats:
        """The passage whose counterpart to the gap begins at frame `start`."""
        first, last = start - extent.lead, start + extent.length + extent.trail
        if max(extent.lead, extent.trail) <= frames_in(CLEAR_MS, extent.rate):  # then the search allowed no hole
            return read_sound(self._source, first, last)
        return self.read_with_damage(first, last)[0]

    def read_with_damage(self, start: int, stop: int) -> tuple[Floats, Flags, Flags]:
        """The samples; where the music is absent; and the holes, where nothing has been put in its place.

        Holes read as zeros. All that lies beyond the recording's ends is a hole.
        """
        source, damage = self._source, self._context.damage
        first, last = (min(max(at, 0), source.frames) for at in (start, stop))
        spans = absent_near(damage, start - 1, stop + 1)
        absent = paint(spans, source.channels, start, stop)
        unfilled = select(spans, ~is_estimable(spans, source.rate)), touching(self._left, range(start, stop))
        kept = (damage.kept(start, stop, kind) for kind in GAPS)
        holes = absent & paint(join(*unfilled, *kept), source.channels, start, stop)
        holes[:, : max(0, -start)] = holes[:, max(0, source.frames - start) :] = True
        samples = np.zeros(holes.shape)
        if last > first:
            samples[:, first - start : last - start] = read_sound(source, first, last)
        samples[holes] = 0
        return samples, absent, holes

    def _reach(self, start: int, seconds: int) -> range:
        middle, hops = start // self._hop, seconds * self._source.rate // self._hop
        return range(max(self._all_hops.start, middle - hops), min(self._all_hops.stop, middle + hops))

    def _outline(self, hops: range) -> Outline:
        start, stop = (hops.start - MARGIN_HOPS) * self._hop, (hops.stop + MARGIN_HOPS) * self._hop
        return outline_of(*self.read_with_damage(start, stop), self._source.rate)

    def _read(self, channels: Ints, hops: range) -> Outline:
        parts = []
        for first, arrays in self._store.get(hops.start, hops.stop):
            start, stop = max(0, hops.start - first), hops.stop - first
            parts.append([each[channels, start * step : stop * step] for each, step in zip(arrays, (HOP, HOP, 1))])
        return Outline(*(np.concatenate(each, axis=1) for each in zip(*parts)))
