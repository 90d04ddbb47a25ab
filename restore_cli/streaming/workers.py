"""Blocks shared out among threads. The kernels release the interpreter lock."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from restore_cli.basics.process import Heaps

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress: TypeAlias = Callable[[str, float], None]  # a pass, and the share of it that is done

MB = 2**20
# For the blocks in work: on two threads, and for each further one. The libraries take about 200 MB more.
SHARED_BYTES, FURTHER_BYTES = 150 * MB, 50 * MB
LIGHT_BYTES = 20 * MB  # what a pass holds for a block that it only copies or scans
HEAVY_BYTES = 56 * MB  # before and after a pass that holds more in all, freed memory goes back to the system


@dataclass(frozen=True)
class Workers:
    threads: int = 1
    progress: Progress | None = None

    def map(
        self, label: str, work: Callable[[Item], Result], items: Sequence[Item], held_bytes: int = LIGHT_BYTES
    ) -> Iterator[Result]:
        """`held_bytes` is the most that `work` holds for one item. Heavy items get fewer threads, but at least two."""
        room_bytes = SHARED_BYTES + FURTHER_BYTES * max(0, self.threads - 2)
        threads = min(self.threads, len(items), max(2, room_bytes // max(held_bytes, 1)))
        results = (
            _in_order(work, items, threads, threads * held_bytes > HEAVY_BYTES) if threads > 1 else map(work, items)
        )
        for done, result in enumerate(results, 1):
            if self.progress and len(items) > 1:
                self.progress(label, done / len(items))
            yield result


def _in_order(work: Callable[[Item], Result], items: Sequence[Item], threads: int, is_heavy: bool) -> Iterator[Result]:
    """Only a few results are computed ahead, which bounds memory."""
    heaps, ahead = Heaps(), deque[Future[Result]]()
    if is_heavy:
        heaps.shrink()
    pool = ThreadPoolExecutor(threads, initializer=heaps.enter)
    try:
        for item in items:
            ahead.append(pool.submit(work, item))
            if len(ahead) > 2 * threads:
                yield ahead.popleft().result()
        while len(ahead) > 1:
            yield ahead.popleft().result()
        last = ahead.pop().result()
        pool.shutdown()  # so that the next pass's threads inherit these heaps
        if is_heavy:
            heaps.shrink()
        yield last  # after which a caller need not ask again
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
