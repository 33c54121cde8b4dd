"""The application: all routes, those about the server itself, and the workbench's files."""

from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Response

from relground import limits
from relground.errors import NotFound, excerpt
from relground.http import metrics, rule_routes, text_routes
from relground.http.failures import Error, handle_failures
from relground.http.worker import Served
from relground.results import RelationInfo
from relground.version import VERSION

_PAGE = {file.name: file for file in (files("relground.http") / "workbench").iterdir()}
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_PAGE_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
}

api = FastAPI(
    title="relground",
    version=VERSION,
    summary="Text in, explained (subject, relation, object) facts out.",
    responses={"4XX": {"model": Error}, 422: {"model": Error}, "5XX": {"model": Error}},
    generate_unique_id_function=lambda route: route.name,
    redirect_slashes=False,
    # Its traces and logs would hold requests' paths and errors.
    telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    # These pages load their scripts from another site.
    docs_url=None,
    redoc_url=None,
)
handle_failures(api)
api.include_router(text_routes.router)
api.include_router(rule_routes.router)


@dataclass(frozen=True)
class Relations:
    relations: list[RelationInfo]


@dataclass(frozen=True)
class Info:
    version: str
    model: str
    backend: str
    device: str
    threads: int
    precision: str
    calibrated: bool
    threshold: float
    rules_version: int
    limits: dict[str, int]
    training: dict[str, Any]
    scores: dict[str, Any]


@api.get("/v1/relations")
def relations(extractor: Served) -> Relations:
    return Relations(extractor.relations())


@api.get("/v1/info")
def info(extractor: Served) -> Info:
    manifest = extractor.manifest
    stated = {name.lower(): size for name, size in vars(limits).items() if name.isupper()}
    return Info(
        version=api.version,
        model=extractor.label,
        backend=extractor.model.backend.name,
        device=extractor.model.backend.device,
        threads=extractor.model.threads,
        precision=extractor.model.backend.precision,
        calibrated=manifest.calibrated,
        threshold=manifest.threshold,
        rules_version=extractor.rules.current().version,
        limits=stated | {"window_pieces": manifest.window, "pair_pieces": manifest.longest},
        training=manifest.training,
        scores=manifest.scores,
    )


@api.get("/metrics", include_in_schema=False)
def prometheus(extractor: Served) -> Response:
    count, version = extractor.rules.in_use()
    metrics.RULES.set(count)
    metrics.RULES_VERSION.set(version)
    metrics.STORE_UP.set(extractor.rules.reachable)
    return metrics.exposition()


@api.get("/", include_in_schema=False)
def workbench() -> Response:
    return workbench_file("index.html")


@api.get("/workbench/{name}", include_in_schema=False)
def workbench_file(name: str) -> Response:
    if name not in _PAGE:
        raise NotFound(f"the workbench has no file {excerpt(name)}; open /")
    return Response(_PAGE[name].read_bytes(), 200, _PAGE_HEADERS, _MEDIA_TYPES[name.split(".")[-1]])


@api.get("/docs.json", include_in_schema=False)
def openapi_where_bentoml_has_it() -> dict[str, Any]:
    return api.openapi()
