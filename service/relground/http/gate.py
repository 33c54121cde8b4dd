"""What every request passes first: who may ask, how much they may send, and its metrics."""

import ipaddress
import secrets
import time

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from relground import limits
from relground.errors import LimitExceeded, excerpt
from relground.http import metrics
from relground.http.failures import crash, failure, refusal
from relground.settings import Settings

HEALTH_PATHS = frozenset({"/livez", "/readyz", "/healthz"})


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


class Gate:
    """Sends health checks on to BentoML's `app`, and all else to `api`.

    BentoML's own pages are never reached: its `/` loads a tracker, and its errors differ in shape.
    """

    def __init__(self, app: ASGIApp, api: ASGIApp, settings: Settings) -> None:
        self._bentoml, self._api = app, api
        self._local = is_loopback(settings.host)
        self._key = settings.api_key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in HEALTH_PATHS:
            await self._bentoml(scope, receive, send)
            return
        started, sent = time.perf_counter(), list[Message]()

        async def keep(message: Message) -> None:
            sent.append(message)

        try:
            await self._answer(Request(scope, receive), keep)
        except Exception as error:  # Raised on, it would leave the caller waiting for a timeout.
            sent.clear()
            await crash(error)(scope, receive, keep)
        route = getattr(scope.get("route"), "path", "other")
        metrics.REQUESTS.labels(route, sent[0]["status"]).inc()
        metrics.SECONDS.labels(route).observe(time.perf_counter() - started)
        for message in sent:
            await send(message)

    async def _answer(self, request: Request, send: Send) -> None:
        scope = request.scope
        body = self._refusal(request) or await _body(request)
        if isinstance(body, Response):
            await body(scope, request.receive, send)
            return
        # Every body is JSON, whatever `curl -d` calls it. Other sites' pages were refused above.
        others = [header for header in scope["headers"] if header[0] != b"content-type"]
        scope["headers"] = [*others, (b"content-type", b"application/json")]

        async def replay() -> Message:
            return {"type": "http.request", "body": body}

        await self._api(scope, replay, send)

    def _refusal(self, request: Request) -> Response | None:
        headers: Headers = request.headers
        host = headers.get("host", "localhost")
        name = host.rpartition("]")[0][1:] if host.startswith("[") else host.partition(":")[0]
        # A page can point its own domain at loopback, and would then count as the same origin.
        if self._local and not self._key and not is_loopback(name.lower()):
            remedy = "call it as localhost, or set RELGROUND_API_KEY"
            return failure(403, "forbidden", f"a local server is not {excerpt(host)}; {remedy}")
        if (origin := headers.get("origin")) and origin.partition("://")[2] != host:
            message = f"pages of {excerpt(origin)} may not call this server; call it from a backend"
            return failure(403, "forbidden", message)
        path = request.scope["path"]
        if self._key and path.startswith("/v1"):
            scheme, _, given = headers.get("authorization", "").partition(" ")
            right = secrets.compare_digest(given.encode("latin-1"), self._key.encode())
            if not (right and scheme.lower() == "bearer"):
                message = "send the server's key as 'Authorization: Bearer KEY'"
                return failure(401, "unauthorized", message, None, {"WWW-Authenticate": "Bearer"})
        writes = request.method != "GET" and path.startswith(("/v1/rules", "/v1/terms"))
        if writes and not (self._local or self._key):
            message = "a server on a network takes no changes without a key; set RELGROUND_API_KEY"
            return failure(403, "forbidden", message)
        return None


async def _body(request: Request) -> bytes | Response:
    chunks, size = [], 0
    declared = int(request.headers.get("content-length", 0))
    try:
        limits.refuse_past(limits.BODY_BYTES, declared, "bytes", "send less at a time")
        async for chunk in request.stream():
            chunks.append(chunk)
            size += len(chunk)
            limits.refuse_past(limits.BODY_BYTES, size, "bytes", "send less at a time")
    except LimitExceeded as error:
        return refusal(error)
    except ClientDisconnect:
        return failure(400, "bad_request", "the body broke off; send it again")
    return b"".join(chunks)
