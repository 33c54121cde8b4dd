"""Answering small requests together. It takes what is queued, and never waits for more."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from starlette.concurrency import run_in_threadpool

from relground.results import Results
from relground.schema import Document, Instance

T = TypeVar("T")

# Of text in one batch. A larger request runs beside the queue, so that it holds nobody up.
CHARACTERS = 8_000
_LEAST_SIZE = 50  # What an item counts for, however short.


def _size(item: Instance | Document) -> int:
    """Its work, as characters of text. Given entities' pairs can far outweigh that."""
    entities = item.entities if isinstance(item, Document) else None
    return max(len(item.text), _LEAST_SIZE, len(entities or ()) ** 2)


@dataclass(frozen=True)
class _Waiting(Generic[T]):
    items: Sequence[Instance | Document]
    options: dict[str, Any]
    size: int
    answer: asyncio.Future[Results[T]]


class Batcher(Generic[T]):
    """`work` takes items and options, and gives a result for each item that no other affects."""

    def __init__(self, work: Callable[..., Results[T]]) -> None:
        self._work = work
        self._queue: deque[_Waiting[T]] = deque()
        self._thread = ThreadPoolExecutor(1, "batcher")
        self._draining: asyncio.Task[None] | None = None

    async def answer(self, items: Sequence[Instance | Document], **options: Any) -> Results[T]:
        size = sum(map(_size, items))
        if size > CHARACTERS:
            return await run_in_threadpool(self._work, items, **options)
        loop = asyncio.get_running_loop()
        self._queue.append(waiting := _Waiting(items, options, size, loop.create_future()))
        if not self._draining or self._draining.done():
            self._draining = loop.create_task(self._drain())
        return await waiting.answer

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while self._queue:
            batch = self._take()
            outcomes = await loop.run_in_executor(self._thread, self._run, batch)
            for waiting, outcome in zip(batch, outcomes, strict=True):
                if waiting.answer.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    waiting.answer.set_exception(outcome)
                else:
                    waiting.answer.set_result(outcome)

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
            together = self._work([item for one in batch for item in one.items], **batch[0].options)
        except Exception as error:
            # Alone, each gets its own answer or its own error, and none learns of another's.
            return [error] if len(batch) == 1 else [self._run([one])[0] for one in batch]
        results = iter(together.results)
        return [replace(together, results=[next(results) for _ in one.items]) for one in batch]
