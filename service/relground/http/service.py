"""The BentoML service. Each worker process imports this and loads its own `Extractor`."""

import gc
import os
import signal
import threading
import time
from typing import Any

import bentoml
import joblib

from relground.collector import uncollected
from relground.http.logs import log_as_json
from relground.settings import Settings

settings = Settings()
log_as_json()


def _end_with(supervisor: int) -> None:
    """If the supervisor is killed, its workers must not live on and hold the port."""
    while os.getppid() == supervisor:
        time.sleep(0.2)
    signal.raise_signal(signal.SIGTERM)


class _Gated(bentoml.Service[Any]):  # type: ignore[misc]
    """The gate stands before BentoML's middleware, whose timeout keeps a timer for each request
    long after its answer, and would not stop the work.

    The routes are imported late, since the supervisor has no use for them.
    """

    @uncollected()
    def to_asgi(self, is_main: bool = True) -> Any:
        from relground.http.api import api
        from relground.http.gate import Gate

        gc.freeze()
        return Gate(super().to_asgi(is_main), api, settings)


@bentoml.service(
    name="relground",
    service_class=_Gated,
    workers=settings.workers,
    metrics={"enabled": False},
    logging={"access": {"enabled": False}},
    tracing={"excluded_urls": ".*"},
)
class Relground:
    @uncollected()
    def __init__(self) -> None:
        from relground.http.api import api
        from relground.http.worker import Worker

        threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
        # Twice its share, so that one large request can use an idle worker's core.
        cpus = joblib.cpu_count()
        extractor = settings.extractor(max(1, min(cpus, 2 * cpus // settings.workers)))
        api.state.worker = Worker(extractor, settings.queue)
        gc.freeze()  # Or each full collection would walk all that has been imported.
