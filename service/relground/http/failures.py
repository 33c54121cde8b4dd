"""The one shape of every error response."""

from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic_core import to_json
from starlette.exceptions import HTTPException

from relground.errors import RelgroundError, excerpt
from relground.schema import first_fault

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}


@dataclass(frozen=True)
class ErrorDetail:
    code: str
    message: str
    field: str | None


@dataclass(frozen=True)
class Error:
    error: ErrorDetail


def failure(
    status: int,
    code: str,
    message: str,
    field: str | None = None,
    headers: Mapping[str, str] | None = None,
) -> Response:
    # A message may quote input that is not valid Unicode.
    safe = [text and text.encode(errors="backslashreplace").decode() for text in (message, field)]
    body = Error(ErrorDetail(code, safe[0] or "", safe[1]))
    return Response(to_json(body), status, headers, "application/json")


def refusal(error: RelgroundError) -> Response:
    return failure(error.status, error.code, error.message, error.field, _HEADERS.get(error.status))


def handle_failures(app: FastAPI) -> None:
    @app.exception_handler(RelgroundError)
    async def refused(_: Request, error: RelgroundError) -> Response:
        return refusal(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        faults = [fault | {"loc": fault["loc"][1:]} for fault in error.errors()]  # Not "query".
        return refusal(first_fault(faults))

    @app.exception_handler(HTTPException)
    async def unroutable(request: Request, error: HTTPException) -> Response:
        code = HTTPStatus(error.status_code).name.lower()
        message = f"there is no {request.method} {excerpt(request.url.path)}; see /openapi.json"
        # Starlette's own header names the methods of only the first route that has this path.
        methods = app.openapi()["paths"].get(getattr(request.scope.get("route"), "path", None))
        headers = {"Allow": ", ".join(methods).upper()} if methods else error.headers
        return failure(error.status_code, code, message, headers=headers)
