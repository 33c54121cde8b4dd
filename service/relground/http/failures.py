"""The one shape of every error response."""

import logging
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic_core import to_json
from starlette.exceptions import HTTPException

from relground.errors import InvalidInput, RelgroundError, excerpt
from relground.schema import first_fault

log = logging.getLogger("relground")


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
    return failure(error.status, error.code, error.message, error.field)


def crash(error: Exception) -> Response:
    # An exception's own message may hold a user's text, so only its type and place are logged.
    log.error("%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return refusal(RelgroundError("relground failed on this request; its log says where"))


def handle_failures(app: FastAPI) -> None:
    @app.exception_handler(RelgroundError)
    async def refused(_: Request, error: RelgroundError) -> Response:
        return refusal(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        faults = [fault | {"loc": fault["loc"][1:]} for fault in error.errors()]  # Not "body".
        if faults[0]["type"] == "missing" and not faults[0]["loc"]:
            return refusal(InvalidInput("the request has no body; send a JSON object"))
        return refusal(first_fault(faults))

    @app.exception_handler(HTTPException)
    async def unroutable(request: Request, error: HTTPException) -> Response:
        code = HTTPStatus(error.status_code).name.lower()
        message = f"there is no {request.method} {excerpt(request.url.path)}; see /openapi.json"
        if error.status_code == HTTPStatus.BAD_REQUEST:
            return refusal(InvalidInput("the body cannot be read; send JSON in UTF-8"))
        return failure(error.status_code, code, message, headers=error.headers)
