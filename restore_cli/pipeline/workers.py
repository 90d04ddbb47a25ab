"""Blocks shared out among threads. The kernels release the interpreter lock."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress: TypeAlias = Callable[[str, float], None]  # a pass, and the share of it that is done


@dataclass(frozen=True)
class Workers:
    threads: int = 1
    progress: Progress | None = None

    def map(self, label: str, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        for done, result in enumerate(self._in_order(work, items), 1):
            if self.progress and len(items) > 1:
                self.progress(label, done / len(items))
            yield result

    def _in_order(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Only a few results are computed ahead, which bounds memory."""
        if min(self.threads, len(items)) <= 1:
            yield from map(work, items)
            return
        pool, ahead = ThreadPoolExecutor(self.threads), deque[Future[Result]]()
        try:
            for item in items:
                ahead.append(pool.submit(work, item))
                if len(ahead) > 2 * self.threads:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
