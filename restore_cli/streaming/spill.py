"""Arrays that are looked up by their place in the audio. Once they are many they spill to disk, to save memory."""

import tempfile
import threading
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

import numpy as np

_IN_MEMORY_BYTES = 2**20


class SpillStore:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._starts, self._stops = array("q"), array("q")
        # The latest stop up to each entry, and the earliest start from it on. Both ascend, so they can be bisected.
        self._reached, self._to_come = array("q"), array("q")
        self._layouts: list[tuple[int, list[tuple[np.dtype, tuple[int, ...]]]]] = []
        self._lock = threading.Lock()

    def __del__(self) -> None:
        self._file.close()

    def __bool__(self) -> bool:
        return bool(self._layouts)

    def put(self, start: int, stop: int, *arrays: np.ndarray) -> None:
        with self._lock:
            self._layouts.append((self._file.seek(0, 2), [(each.dtype, each.shape) for each in arrays]))
            self._starts.append(start)
            self._stops.append(stop)
            self._reached.append(max([stop, *self._reached[-1:]]))
            later = bisect_right(self._to_come, start)
            self._to_come[later:] = array("q", [start]) * (len(self._starts) - later)
            for each in arrays:
                self._file.write(np.ascontiguousarray(each).ravel().view(np.uint8).data)

    def holds(self, start: int, stop: int) -> bool:
        return bool(self._overlapping(start, stop))

    def get(self, start: int = 0, stop: int = 2**62) -> Iterator[tuple[int, list[np.ndarray]]]:
        """Each entry that overlaps the frames, with its own start, in the order they were put."""
        return ((self._starts[index], self._arrays(index)) for index in self._overlapping(start, stop))

    def entries(self) -> Iterator[tuple[range, list[np.ndarray]]]:
        """Every entry with the frames that it was put under, in the order they were put."""
        return (
            (range(self._starts[index], self._stops[index]), self._arrays(index)) for index in range(len(self._starts))
        )

    def _arrays(self, index: int) -> list[np.ndarray]:
        offset, layout = self._layouts[index]
        arrays = [np.empty(shape, dtype) for dtype, shape in layout]
        self._read(offset, *arrays)
        return arrays

    def add_to(self, total: np.ndarray, start: int) -> None:
        """For entries that are one array of rows by frames: add to `total`, which begins at `start`, what is in it."""
        stop = start + total.shape[1]
        for index in self._overlapping(start, stop):
            (offset, ((dtype, (_, frames)),)), origin = self._layouts[index], self._starts[index]
            first, last = max(start, origin), min(stop, origin + frames)
            part = np.empty(last - first, dtype)
            for number, row in enumerate(total):
                self._read(offset + (number * frames + first - origin) * dtype.itemsize, part)
                row[first - start : last - start] += part

    def _read(self, offset: int, *arrays: np.ndarray) -> None:
        with self._lock:
            self._file.seek(offset)
            for each in arrays:
                self._file.readinto(each.ravel().view(np.uint8).data)

    def _overlapping(self, start: int, stop: int) -> list[int]:
        with self._lock:
            first, last = bisect_right(self._reached, start), bisect_left(self._to_come, stop)
            starts, stops = np.asarray(self._starts[first:last]), np.asarray(self._stops[first:last])
        found: list[int] = (first + np.flatnonzero((starts < stop) & (stops > start))).tolist()
        return found
