"""Prometheus metrics. They add up over workers, and no label's values come from a request."""

from collections.abc import Iterable
from functools import cache
from typing import Any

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

_SECONDS = 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60

REQUESTS = Counter("relground_requests", "Requests answered.", ["route", "status"])
SECONDS = Histogram(
    "relground_request_seconds", "From a request's head to its answer.", ["route"], buckets=_SECONDS
)
QUEUE = Histogram("relground_queue_seconds", "A request's wait for its turn.", buckets=_SECONDS)
STAGES = Counter("relground_stage_seconds", "Time at work, summed over threads.", ["stage"])
BATCH = Histogram(
    "relground_batch_size",
    "Instances or documents answered together.",
    buckets=(1, 2, 4, 8, 16, 32, 64, 128, 1024),
)
ANSWERS = Counter("relground_answers", "Decisions and triples given.", ["source"])
DOCUMENTS = Counter("relground_documents", "Documents read, by whether any triple was.", ["found"])
RULES = Gauge("relground_rules", "Stored rules.", multiprocess_mode="mostrecent")
RULES_VERSION = Gauge("relground_rules_version", "Their version.", multiprocess_mode="mostrecent")
STORE_UP = Gauge("relground_store_up", "Their database answers.", multiprocess_mode="mostrecent")


@cache
def _labelled(metric: Counter | Histogram, *labels: object) -> Any:
    return metric.labels(*labels)


def count_request(route: str, status: int, seconds: float) -> None:
    _labelled(REQUESTS, route, status).inc()
    _labelled(SECONDS, route).observe(seconds)


def count_stage(stage: str, seconds: float) -> None:
    _labelled(STAGES, stage).inc(seconds)


def count_answers(answers: Iterable[Decision | Triple]) -> None:
    sources = [answer.source if answer.relation else "none" for answer in answers]
    for source in set(sources):
        _labelled(ANSWERS, source).inc(sources.count(source))


def count_documents(found: int, total: int) -> None:
    _labelled(DOCUMENTS, "true").inc(found)
    _labelled(DOCUMENTS, "false").inc(total - found)


def exposition() -> Response:
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
