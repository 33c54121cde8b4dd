"""How much a worker takes on at once. Past that it answers 429, before any work."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.requests import Request

from relground import limits
from relground.errors import InvalidInput, Overloaded

# Bodies up to this size are bounded by their number alone, so large ones cannot crowd them out.
SMALL_BYTES = 100_000
HELD_BYTES = 2 * limits.BODY_BYTES
BODY_SECONDS = 120


class Admission:
    def __init__(self, places: int) -> None:
        self._places, self._held = places, 0

    @asynccontextmanager
    async def body(self, request: Request) -> AsyncIterator[bytes]:
        """A request takes its place once its body is whole, so a slow sender holds none."""
        declared, chunks, size, held = int(request.headers.get("content-length", 0)), [], 0, 0
        try:
            self._check(declared)
            async with asyncio.timeout(BODY_SECONDS):
                async for chunk in request.stream():
                    chunks.append(chunk)
                    size += len(chunk)
                    self._check(size, held)
                    if size > SMALL_BYTES:
                        self._held, held = self._held + size - held, size
            self._places -= 1
        except BaseException as error:
            self._held -= held
            if isinstance(error, TimeoutError):
                raise InvalidInput(f"the body took over {BODY_SECONDS} s; send less") from None
            raise
        try:
            yield b"".join(chunks)
        finally:
            self._places, self._held = self._places + 1, self._held - held

    def _check(self, size: int, held: int = 0) -> None:
        limits.refuse_past(limits.BODY_BYTES, size, "bytes", "send less at a time")
        if self._places < 1 or (size > SMALL_BYTES and self._held - held + size > HELD_BYTES):
            raise Overloaded("the server's queue is full; try again after Retry-After seconds")
