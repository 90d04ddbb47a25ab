"""Arrays put away by their place in the audio, on disk once they are many, so that memory stays flat."""

import tempfile
import threading
from array import array
from collections.abc import Iterator

import numpy as np

_IN_MEMORY_BYTES = 2**22


class Shelf:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._extents = array("q")
        self._layouts: list[tuple[int, list[tuple[np.dtype, tuple[int, ...]]]]] = []
        self._lock = threading.Lock()

    def __del__(self) -> None:
        self._file.close()

    def __bool__(self) -> bool:
        return bool(self._layouts)

    def put(self, start: int, stop: int, *arrays: np.ndarray) -> None:
        with self._lock:
            self._layouts.append((self._file.seek(0, 2), [(each.dtype, each.shape) for each in arrays]))
            self._extents.extend((start, stop))
            for each in arrays:
                self._file.write(np.ascontiguousarray(each).ravel().view(np.uint8).data)

    def holds(self, start: int, stop: int) -> bool:
        return bool(self._overlapping(start, stop))

    def get(self, start: int = 0, stop: int = 2**62) -> Iterator[tuple[int, list[np.ndarray]]]:
        """Each entry that overlaps the frames, with its own start, in the order they were put."""
        for index in self._overlapping(start, stop):
            offset, layout = self._layouts[index]
            arrays = [np.empty(shape, dtype) for dtype, shape in layout]
            with self._lock:
                self._file.seek(offset)
                for each in arrays:
                    self._file.readinto(each.ravel().view(np.uint8).data)
            yield self._extents[2 * index], arrays

    def _overlapping(self, start: int, stop: int) -> list[int]:
        with self._lock:
            starts, stops = np.array(self._extents).reshape(-1, 2).T
        found: list[int] = np.flatnonzero((starts < stop) & (stops > start)).tolist()
        return found
