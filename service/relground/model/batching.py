"""Batches of similar length under a token budget, and running them side by side."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def by_length(lengths: Sequence[int], budget: int, padding: float = math.inf) -> list[list[int]]:
    """Indices in batches whose padded size is within `budget`, with at most `padding` of filler.

    A longer item goes alone.
    """
    batches: list[list[int]] = []
    filled = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        filled += lengths[index]
        size = (len(batches[-1]) + 1) * lengths[index] if batches else math.inf
        if size > budget or size - filled > padding:
            batches.append([])
            filled = lengths[index]
        batches[-1].append(index)
    return batches


class Lanes:
    """Runs whole batches on separate threads, which wastes less than sharing each one out."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        # By process id, since a fork copies a pool without its threads.
        self._pool = cache(lambda _: ThreadPoolExecutor(threads, "relground"))

    def map(self, work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
        """In order, and only a little ahead of the caller, so that results do not pile up."""
        if len(jobs) < 2 or self._threads < 2:
            yield from map(work, jobs)
            return
        running: deque[Future[Result]] = deque()
        for job in jobs:
            running.append(self._pool(os.getpid()).submit(work, job))
            if len(running) > 2 * self._threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
