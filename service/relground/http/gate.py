"""What every request passes first: access, admission, its id, its log line and its metrics."""

import re
import secrets
import time

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from relground.errors import RelgroundError
from relground.http import metrics
from relground.http.access import Access
from relground.http.admission import Admission
from relground.http.failures import failure, refusal
from relground.http.logs import REQUEST_ID, log
from relground.settings import Settings

HEALTH_PATHS = frozenset({"/livez", "/readyz", "/healthz"})
_REQUEST_ID = re.compile(r"[A-Za-z0-9._:-]{1,128}")
_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
]


class Gate:
    """Sends start-up and health checks on to BentoML's `app`, and all else to `api`.

    BentoML's own pages are never reached: its `/` loads a tracker, and its errors differ in shape.
    """

    def __init__(self, app: ASGIApp, api: ASGIApp, settings: Settings) -> None:
        self._bentoml, self._api = app, api
        self._access, self._admission = Access(settings), Admission(settings.queue)
        self._logging = settings.access_log

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in HEALTH_PATHS:
            await self._bentoml(scope, receive, send)
            return
        started, sent, request = time.perf_counter(), list[Message](), Request(scope, receive)
        given = request.headers.get("x-request-id", "")
        REQUEST_ID.set(
            request_id := given if _REQUEST_ID.fullmatch(given) else secrets.token_hex(8)
        )

        async def keep(message: Message) -> None:
            sent.append(message)

        try:
            await self._answer(request, keep)
        except Exception as error:
            sent.clear()
            await _response_to(error)(scope, receive, keep)
        route, status = getattr(scope.get("route"), "path", "other"), sent[0]["status"]
        seconds = time.perf_counter() - started
        metrics.count_request(route, status, seconds)
        if self._logging and route != "/metrics":
            fields = {"method": scope["method"], "route": route, "status": status}
            log.info("request", extra={"fields": fields | {"ms": round(1000 * seconds, 1)}})
        sent[0]["headers"] = [
            *sent[0]["headers"],
            *_HEADERS,
            (b"x-request-id", request_id.encode()),
        ]
        for message in sent:
            await send(message)

    async def _answer(self, request: Request, send: Send) -> None:
        self._access.check(request)
        scope = request.scope
        if not scope["path"].startswith("/v1"):  # The page and the metrics answer under any load.
            await self._api(scope, request.receive, send)
            return
        # Every body is JSON, whatever `curl -d` calls it. Other sites' pages were refused above.
        others = [header for header in scope["headers"] if header[0] != b"content-type"]
        scope["headers"] = [*others, (b"content-type", b"application/json")]
        async with self._admission.body(request) as body:
            unread: list[Message] = [{"type": "http.request", "body": body}]

            async def replay() -> Message:
                return unread.pop() if unread else await request.receive()

            await self._api(scope, replay, send)


def _response_to(error: Exception) -> Response:
    if isinstance(error, RelgroundError):
        return refusal(error)
    if isinstance(error, ClientDisconnect):
        return failure(499, "client_gone", "the client left before its answer")
    log.error("a request failed", exc_info=error)
    return refusal(RelgroundError("relground failed on this request; its log says where"))
