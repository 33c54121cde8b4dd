"""The BentoML service. Each worker process imports this and loads its own `Extractor`."""

import os
import signal
import threading
import time

import bentoml
import joblib

from relground.http.gate import Gate
from relground.http.routes import api, serve_from
from relground.settings import Settings

settings = Settings()


def _end_with(supervisor: int) -> None:
    """If the supervisor is killed, its workers must not live on and hold the port."""
    while os.getppid() == supervisor:
        time.sleep(0.2)
    signal.raise_signal(signal.SIGTERM)


@bentoml.service(
    name="relground",
    workers=settings.workers,
    # The limits on input bound a request's time. A timeout would answer, but not stop the work.
    traffic={"timeout": 3600},
    # BentoML labels its metrics by raw path, so unknown URLs would grow them without bound.
    metrics={"enabled": False},
    logging={"access": {"enabled": False}},
    tracing={"excluded_urls": ".*"},
)
class Relground:
    def __init__(self) -> None:
        threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
        # Twice its share, so that one large request can use an idle worker's core.
        cpus = joblib.cpu_count()
        serve_from(settings.extractor(max(1, min(cpus, 2 * cpus // settings.workers))))


Relground.add_asgi_middleware(Gate, api=api, settings=settings)  # type: ignore[attr-defined]
