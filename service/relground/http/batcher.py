"""Answering small requests together. It takes what is queued, and never waits for more."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar

from starlette.requests import ClientDisconnect

from relground.http import metrics
from relground.results import Results
from relground.schema import AnyDocument, AnyInstance, Document, Instance

T = TypeVar("T")
Items = Sequence[AnyInstance | AnyDocument]
HasLeft = Callable[[], Awaitable[bool]]

# Of text in one batch. A larger request runs beside the queue, so that it holds nobody up.
CHARACTERS = 8_000
_HUGE = 300_000
_LEAST_SIZE = 50  # What an item counts for, however short.
_PATIENCE = 0.25  # After so many seconds in a queue, a client may have left.


def size_of(items: Items) -> int:
    """Their work, as characters of text. Given entities' pairs can far outweigh that."""
    return sum(
        max(
            len(item.text if isinstance(item, Instance | Document) else " ".join(item.tokens)),
            len(getattr(item, "entities", None) or ()) ** 2,
            _LEAST_SIZE,
        )
        for item in items
    )


async def _still_wanted(since: float, has_left: HasLeft) -> bool:
    metrics.QUEUE.observe(waited := time.perf_counter() - since)
    return waited < _PATIENCE or not await has_left()


class Turns:
    """For work outside a batch: two requests at a time, and beside them one huge one."""

    def __init__(self) -> None:
        self._usual, self._huge = asyncio.Semaphore(2), asyncio.Semaphore(1)
        # The same few threads, since each keeps the memory that it has once used.
        self._threads = ThreadPoolExecutor(2, "usual"), ThreadPoolExecutor(1, "huge")

    async def take(self, size: int, has_left: HasLeft, work: Callable[[], T]) -> T:
        since = time.perf_counter()
        await has_left()  # After a large body, uvicorn stops watching a connection until asked.
        async with self._huge if size > _HUGE else self._usual:
            if not await _still_wanted(since, has_left):
                raise ClientDisconnect
            return await asyncio.get_running_loop().run_in_executor(
                self._threads[size > _HUGE], work
            )


@dataclass(frozen=True)
class _Waiting(Generic[T]):
    items: Items
    options: dict[str, Any]
    size: int
    since: float
    has_left: HasLeft
    answer: asyncio.Future[Results[T]]


class Batcher(Generic[T]):
    """`work` takes items and options, and gives a result for each item that no other affects."""

    def __init__(self, work: Callable[..., Results[T]], turns: Turns) -> None:
        self._work, self._turns = work, turns
        self._queue: deque[_Waiting[T]] = deque()
        self._thread = ThreadPoolExecutor(1, "batcher")
        self._draining: asyncio.Task[None] | None = None

    async def answer(self, items: Items, has_left: HasLeft, **options: Any) -> Results[T]:
        size = size_of(items) + sum(map(len, options.get("terms", {}).values()))
        if size > CHARACTERS:
            return await self._turns.take(size, has_left, partial(self._counted, items, options))
        loop = asyncio.get_running_loop()
        waiting = _Waiting[T](
            items, options, size, time.perf_counter(), has_left, loop.create_future()
        )
        self._queue.append(waiting)
        if not self._draining or self._draining.done():
            self._draining = loop.create_task(self._drain())
        return await waiting.answer

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while self._queue:
            batch = []
            for waiting in self._take():
                if await _still_wanted(waiting.since, waiting.has_left):
                    batch.append(waiting)
                else:
                    _settle(waiting, ClientDisconnect())
            outcomes = await loop.run_in_executor(self._thread, self._run, batch) if batch else ()
            for waiting, outcome in zip(batch, outcomes, strict=True):
                _settle(waiting, outcome)

    def _take(self) -> list[_Waiting[T]]:
        """The oldest request, and those after it that have its options, as far as they fit."""
        batch = [self._queue.popleft()]
        room = CHARACTERS - batch[0].size
        others: deque[_Waiting[T]] = deque()
        while self._queue and self._queue[0].size <= room:
            waiting = self._queue.popleft()
            alike = waiting.options == batch[0].options
            (batch if alike else others).append(waiting)
            room -= waiting.size * alike
        self._queue.extendleft(reversed(others))
        return batch

    def _run(self, batch: Sequence[_Waiting[T]]) -> Sequence[Results[T] | Exception]:
        try:
            together = self._counted(
                [item for one in batch for item in one.items], batch[0].options
            )
        except Exception as error:
            # Alone, each gets its own answer or its own error, and none learns of another's.
            return [error] if len(batch) == 1 else [self._run([one])[0] for one in batch]
        results = iter(together.results)
        return [replace(together, results=[next(results) for _ in one.items]) for one in batch]

    def _counted(self, items: Items, options: dict[str, Any]) -> Results[T]:
        metrics.BATCH.observe(len(items))
        return self._work(items, **options)


def _settle(waiting: _Waiting[T], outcome: Results[T] | Exception) -> None:
    if waiting.answer.cancelled():
        return
    if isinstance(outcome, Exception):
        waiting.answer.set_exception(outcome)
    else:
        waiting.answer.set_result(outcome)
