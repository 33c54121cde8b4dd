"""A server's log: one JSON object a line, with no user's text."""

import json
import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

REQUEST_ID = ContextVar[str | None]("request_id", default=None)

log = logging.getLogger("relground")


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "pid": record.process,
        } | getattr(record, "fields", {})
        if request_id := REQUEST_ID.get():
            line["request_id"] = request_id
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's own message may hold a user's text, so only its type and place go in.
            line |= {
                "error": type(error).__name__,
                "trace": traceback.format_tb(error.__traceback__),
            }
        return json.dumps(line)


def log_as_json() -> None:
    """Also for BentoML's, its supervisor's and uvicorn's own messages."""
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(_JsonLines())
    for name in (None, "relground", "bentoml", "circus", "uvicorn.error"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate, logger.disabled = [handler], False, False
    log.setLevel(logging.INFO)
    logging.captureWarnings(True)
