"""What the routes of one worker share, and how they get their requests."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any, TypeVar

import anyio
from fastapi import Depends, Request, Response
from fastapi.routing import APIRoute

from relground.errors import InvalidInput
from relground.extractor import Extractor
from relground.http import metrics
from relground.http.batcher import Batcher, Items, Turns, size_of
from relground.schema import AnswerRequest, parse, refuse_too_many

T = TypeVar("T")


class Worker:
    def __init__(self, extractor: Extractor, places: int) -> None:
        extractor.serving, extractor.model.clock.report = True, metrics.count_stage
        self.extractor, self._turns = extractor, Turns()
        self.classifier = Batcher(extractor.classify, self._turns)
        self.finder = Batcher(extractor.extract, self._turns)
        self._waiters = anyio.CapacityLimiter(places)

    async def options(self, request: AnswerRequest) -> dict[str, Any]:
        """Its fields, once the version that it names is here. No batch then waits for that."""
        options = dict(request)
        if version := options.pop("rules_version"):
            wait = self.extractor.rules.wait_for
            await anyio.to_thread.run_sync(wait, version, limiter=self._waiters)
        return options

    async def in_turn(self, http: Request, documents: Items, work: Callable[[], T]) -> T:
        refuse_too_many(documents, "documents")
        return await self._turns.take(size_of(documents), http.is_disconnected, work)


def worker_of(request: Request) -> Worker:
    worker: Worker = request.app.state.worker
    return worker


async def _extractor(request: Request) -> Extractor:
    return worker_of(request).extractor


Served = Annotated[Extractor, Depends(_extractor)]


class _Parsed(Request):
    parsed: object = None

    async def json(self) -> object:
        return self.parsed


class StrictRoute(APIRoute):
    """Parses a body in one strict pass. FastAPI's own way lists every fault, without bound."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        if not self.body_field:
            return handle
        shape: Any = self.body_field.field_info.annotation

        async def parse_and_handle(given: Request) -> Response:
            request = _Parsed(given.scope, given.receive)
            if not (body := await request.body()):
                raise InvalidInput("the request has no body; send a JSON object")
            request.parsed = parse(shape, body.removeprefix(b"\xef\xbb\xbf"))
            return await handle(request)

        return parse_and_handle
