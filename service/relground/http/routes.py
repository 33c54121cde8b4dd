"""The routes. Each hands its request to the worker's `Extractor`."""

from collections.abc import Sized
from dataclasses import dataclass
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Request, Response

from relground import limits
from relground.extractor import Extractor
from relground.http import metrics
from relground.http.batcher import Batcher
from relground.http.failures import Error, handle_failures
from relground.results import Decision, Extraction, RelationInfo, Results
from relground.rulebook import RuleList, RulesWritten, TermLists
from relground.rules.rule import Rule
from relground.schema import AddRulesRequest, ClassifyRequest, ExtractRequest, NewRule, TermList

api = FastAPI(
    title="relground",
    version=version("relground"),
    summary="Text in, explained (subject, relation, object) facts out.",
    responses={"4XX": {"model": Error}, 422: {"model": Error}, "5XX": {"model": Error}},
    generate_unique_id_function=lambda route: route.name,
    # These pages load their scripts from another site.
    docs_url=None,
    redoc_url=None,
)
handle_failures(api)


def serve_from(extractor: Extractor) -> None:
    api.state.extractor = extractor
    api.state.classifier, api.state.finder = Batcher(extractor.classify), Batcher(extractor.extract)


async def _extractor(request: Request) -> Extractor:
    extractor: Extractor = request.app.state.extractor
    return extractor


Served = Annotated[Extractor, Depends(_extractor)]


@dataclass(frozen=True)
class Version:
    rules_version: int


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


def _refuse_too_many(items: Sized, field: str) -> None:
    limits.refuse_past(limits.ITEMS_PER_REQUEST, len(items), field, "send fewer at a time", field)


@api.post("/v1/classify")
async def classify(request: ClassifyRequest) -> Results[Decision]:
    """The best relation, or none, for each ordered pair."""
    _refuse_too_many(request.instances, "instances")
    options = dict(request)
    results: Results[Decision] = await api.state.classifier.answer(
        options.pop("instances"), **options
    )
    metrics.count_answers(results)
    return results


@api.post("/v1/extract")
async def extract(request: ExtractRequest) -> Results[Extraction]:
    """The entities and the triples of each document."""
    _refuse_too_many(request.documents, "documents")
    options = dict(request)
    results: Results[Extraction] = await api.state.finder.answer(
        options.pop("documents"), **options
    )
    metrics.count_answers(triple for result in results for triple in result.triples)
    return results


@api.get("/v1/rules")
def list_rules(extractor: Served) -> RuleList:
    """The stored rules, oldest first."""
    return extractor.rules.list()


@api.post("/v1/rules", status_code=201)
def add_rules(request: AddRulesRequest, extractor: Served) -> RulesWritten:
    """Store all of these rules, or none. They apply from the next request."""
    _refuse_too_many(request.rules, "rules")
    return extractor.rules.add(request.rules, force=request.force)


@api.get("/v1/rules/{id}")
def get_rule(id: str, extractor: Served) -> Rule:
    """A stored rule, or one of the bundle's own."""
    return extractor.rules.get(id)


@api.put("/v1/rules/{id}")
def replace_rule(id: str, rule: NewRule, extractor: Served, force: bool = False) -> RulesWritten:
    return extractor.rules.replace(id, rule, force=force)


@api.delete("/v1/rules/{id}")
def delete_rule(id: str, extractor: Served) -> Version:
    return Version(extractor.rules.remove(id))


@api.get("/v1/terms")
def list_terms(extractor: Served) -> TermLists:
    return extractor.rules.terms()


@api.put("/v1/terms/{type}")
def set_terms(type: str, listed: TermList, extractor: Served) -> TermLists:
    """Replace the term list of one entity type."""
    return extractor.rules.set_terms(type, listed.terms)


@api.delete("/v1/terms/{type}")
def delete_terms(type: str, extractor: Served) -> Version:
    return Version(extractor.rules.remove_terms(type))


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
    stored = extractor.rules.list()
    metrics.RULES.set(len(stored.rules))
    metrics.RULES_VERSION.set(stored.rules_version)
    return metrics.exposition()


@api.get("/", include_in_schema=False)
def index() -> dict[str, str]:
    return {"service": "relground", "openapi": "/openapi.json", "info": "/v1/info"}


@api.get("/docs.json", include_in_schema=False)
def openapi_where_bentoml_has_it() -> dict[str, Any]:
    return api.openapi()
