"""Prometheus metrics. They add up over workers, and no label's values come from a request."""

from collections.abc import Iterable

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
    multiprocess,
)
from starlette.responses import Response

from relground.results import Decision, Triple

REQUESTS = Counter("relground_requests", "Requests answered.", ["route", "status"])
SECONDS = Histogram(
    "relground_request_seconds",
    "Time from a request's first byte to its answer.",
    ["route"],
    buckets=(0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
)
ANSWERS = Counter("relground_answers", "Decisions and triples given.", ["source"])
RULES = Gauge("relground_rules", "Stored rules.", multiprocess_mode="mostrecent")
RULES_VERSION = Gauge("relground_rules_version", "Their version.", multiprocess_mode="mostrecent")


def count_answers(answers: Iterable[Decision | Triple]) -> None:
    sources = [answer.source if answer.relation else "none" for answer in answers]
    for source in set(sources):
        ANSWERS.labels(source).inc(sources.count(source))


def exposition() -> Response:
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
