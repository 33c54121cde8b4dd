"""The routes that read text."""

import io
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fastapi import APIRouter, Request

from relground.formats.reading import parse_records
from relground.http import metrics
from relground.http.worker import StrictRoute, worker_of
from relground.inspection import Inspection
from relground.preview import Preview
from relground.results import Decision, Extraction, MinedPattern, Results
from relground.schema import (
    ClassifyRequest,
    Document,
    ExplainRequest,
    ExtractRequest,
    File,
    MineRequest,
    PreviewRequest,
    refuse_too_many,
)

router = APIRouter(prefix="/v1", route_class=StrictRoute)


@dataclass(frozen=True)
class Documents:
    documents: list[Document]


@router.post("/classify")
async def classify(request: ClassifyRequest, http: Request) -> Results[Decision]:
    """The best relation, or none, for each ordered pair."""
    refuse_too_many(request.instances, "instances")
    worker = worker_of(http)
    own = await worker.options(request)
    results = await worker.classifier.answer(own.pop("instances"), http.is_disconnected, **own)
    metrics.count_answers(results)
    return results


@router.post("/extract")
async def extract(request: ExtractRequest, http: Request) -> Results[Extraction]:
    """The entities and the triples of each document."""
    refuse_too_many(request.documents, "documents")
    worker = worker_of(http)
    own = await worker.options(request)
    results = await worker.finder.answer(own.pop("documents"), http.is_disconnected, **own)
    metrics.count_answers(triple for result in results for triple in result.triples)
    metrics.count_documents(sum(bool(result.triples) for result in results), len(results))
    return results


@router.post("/explain")
async def explain(request: ExplainRequest, http: Request) -> Inspection:
    """Why a pair has the relations that `extract` gives it, or what stands in their way."""
    worker = worker_of(http)
    work = partial(worker.extractor.explain, **await worker.options(request))
    return await worker.in_turn(http, [request.document], work)


@router.post("/rules/preview")
async def preview(request: PreviewRequest, http: Request) -> Preview:
    """What rules would match in these documents, and which answers would change. Stores nothing."""
    worker = worker_of(http)
    work = partial(worker.extractor.preview, **dict(request))
    return await worker.in_turn(http, request.documents, work)


@router.post("/rules/mine")
async def mine(request: MineRequest, http: Request) -> Results[MinedPattern]:
    """The frequent patterns of these documents. Stores nothing."""
    worker = worker_of(http)
    work = partial(worker.extractor.mine, **dict(request))
    return await worker.in_turn(http, request.documents, work)


@router.post("/documents")
def read_documents(file: File) -> Documents:
    """A file's content as documents, from any format that the command line reads but Parquet."""
    documents: list[Document] = []
    for record in parse_records(Path(file.name), io.StringIO(file.text, newline="")):
        documents.append(record.document)
        refuse_too_many(documents, "documents")
    return Documents(documents)
