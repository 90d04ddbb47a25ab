"""Blocks shared out among threads. The kernels release the interpreter lock."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from restore_cli.basics.process import release_freed_memory

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress: TypeAlias = Callable[[str, float], None]  # a pass, and the share of it that is done

MB = 2**20
SHARED_BYTES = 150 * MB  # for the blocks in work; with the libraries, a process then stays under 500 MB
LIGHT_BYTES = 20 * MB  # what a pass holds for a block that it only copies or scans


@dataclass(frozen=True)
class Workers:
    threads: int = 1
    progress: Progress | None = None

    def all_fit(self, held_bytes: int) -> bool:
        return self.threads * held_bytes <= SHARED_BYTES

    def map(
        self, label: str, work: Callable[[Item], Result], items: Sequence[Item], held_bytes: int = LIGHT_BYTES
    ) -> Iterator[Result]:
        """`held_bytes` is the most that `work` holds for one item. Heavy items get fewer threads, but at least two."""
        threads = min(self.threads, len(items), max(2, SHARED_BYTES // max(held_bytes, 1)))
        if threads > 2:
            release_freed_memory()  # the holes that other passes left may not fit this one's arrays
        for done, result in enumerate(_in_order(work, items, threads), 1):
            if self.progress and len(items) > 1:
                self.progress(label, done / len(items))
            yield result


def _in_order(work: Callable[[Item], Result], items: Sequence[Item], threads: int) -> Iterator[Result]:
    """Only a few results are computed ahead, which bounds memory."""
    if threads <= 1:
        yield from map(work, items)
        return
    pool, ahead = ThreadPoolExecutor(threads), deque[Future[Result]]()
    try:
        for item in items:
            ahead.append(pool.submit(work, item))
            if len(ahead) > 2 * threads:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
