"""The BentoML service. Each worker process imports this and loads its own `Extractor`."""

import bentoml
import joblib

from relground.extractor import Extractor
from relground.http.gate import Gate
from relground.http.routes import api
from relground.settings import Settings

settings = Settings()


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
        api.state.extractor = Extractor(
            settings.model,
            rules_db=settings.rules_db,
            threads=max(1, joblib.cpu_count() // settings.workers),
            device=settings.device,
        )


Relground.add_asgi_middleware(Gate, api=api, settings=settings)  # type: ignore[attr-defined]
