"""The one path from text to decisions, behind HTTP, the command line and evaluation alike."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from relground import limits
from relground.decision import Verdicts, entity, judge
from relground.errors import within
from relground.model.backends import BackendName, Device
from relground.model.bundle import Bundle
from relground.model.session import Model
from relground.passages import Passage, Reader
from relground.results import Decision, Extraction, RelationInfo, Results
from relground.rulebook import Rulebook, RuleLike
from relground.schema import ClassifyRequest, Document, ExtractRequest, Instance, Options, parse
from relground.scoring import Part, Scorer
from relground.text.terms import TermIndex

# Passages are sorted into batches this many at a time, which bounds the memory that they take.
PASSAGES_AT_A_TIME = 2048

DocumentLike = str | Document | Mapping[str, Any]


class Extractor:
    """Finds relations in text. One may be shared between threads.

    `model` is a bundle's folder; by default, the shipped one. `rules_db` is a SQLite file that
    keeps rules and term lists; without it they last as long as this object. `rules` apply too, and
    are never stored. `threads` defaults to the CPUs that this process may use. `only` lets one
    part answer alone, to measure it: exact "rules", the "matcher" or the "classifier".
    """

    def __init__(
        self,
        model: Path | str | Bundle | None = None,
        *,
        rules_db: Path | str | None = None,
        rules: Iterable[RuleLike] = (),
        threads: int | None = None,
        device: Device = "auto",
        backend: BackendName = "onnx",
        only: Part | None = None,
    ) -> None:
        bundle = model if isinstance(model, Bundle) else Bundle.open(model)
        self.manifest = bundle.manifest
        self.label = bundle.label
        self.model = Model(bundle, threads, device, backend)
        self.rules = Rulebook(bundle, self.model, rules_db, rules)
        self._only = only
        self._scorer = Scorer(self.manifest, self.rules.current(), only)

    def close(self) -> None:
        self.rules.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def classify(
        self,
        instances: Iterable[Instance | Mapping[str, Any]],
        *,
        relations: Sequence[str] | None = None,
        threshold: float | None = None,
        explain: bool = False,
        terms: Mapping[str, Sequence[str]] | None = None,
        top_k: int | None = None,
    ) -> Results[Decision]:
        """The best relation, or none, for each ordered pair."""
        options = {"relations": relations, "threshold": threshold, "explain": explain}
        fields = {"instances": instances, "terms": terms or {}, "top_k": top_k}
        request = parse(ClassifyRequest, options | fields)
        run = _Run(self, request)
        passages, owners = run.reader.of_instances(request.instances)
        decisions: dict[int, Decision] = {}
        for number, verdicts in run.verdicts(passages):
            for pair, owner in enumerate(owners[number]):
                decisions[owner] = verdicts.best(2 * pair, run.threshold, request.top_k)
        return Results([decisions[n] for n in range(len(decisions))], self.label, run.version)

    def extract(
        self,
        documents: DocumentLike | Iterable[DocumentLike],
        *,
        relations: Sequence[str] | None = None,
        threshold: float | None = None,
        explain: bool = False,
        terms: Mapping[str, Sequence[str]] | None = None,
    ) -> Results[Extraction]:
        """The entities and the triples of each document."""
        listed = [documents] if isinstance(documents, str | Document | Mapping) else documents
        options = {"relations": relations, "threshold": threshold, "explain": explain}
        fields = {"documents": [{"text": d} if isinstance(d, str) else d for d in listed]}
        request = parse(ExtractRequest, options | fields | {"terms": terms or {}})
        run = _Run(self, request)
        results = [Extraction([], []) for _ in request.documents]
        passages: list[Passage] = []
        holders: list[tuple[Extraction, Passage]] = []
        owners: list[Extraction] = []
        count = 0
        for number, (document, result) in enumerate(zip(request.documents, results, strict=True)):
            with within("documents", number):
                to_read, with_entities = run.reader.of_document(document)
            passages += to_read
            owners += [result] * len(to_read)
            holders += [(result, passage) for passage in with_entities]
        for number, verdicts in run.verdicts(passages):
            triples = list(verdicts.triples(run.threshold))
            owners[number].triples.extend(triples)
            count += len(triples)
            remedy = "send less text at a time, or raise the threshold"
            limits.refuse_past(limits.TRIPLES_PER_REQUEST, count, "triples", remedy)
        for result, passage in holders:
            result.entities.extend(entity(passage, argument) for argument in passage.arguments)
        for result in results:
            result.triples.sort(key=lambda t: (t.sentence.start, t.subject.start, t.object.start))
        return Results(results, self.label, run.version)

    def relations(self) -> list[RelationInfo]:
        """The classifier's relations, then those that only rules give."""
        scorer = self.scorer()
        index, known = scorer.index, {r.name: r for r in self.manifest.relations}
        return [
            RelationInfo(
                name=name,
                classifier=name in known,
                subject_types=known[name].subject_types if name in known else [],
                object_types=known[name].object_types if name in known else [],
                symmetric=symmetric,
                rules=len(own := index.by_relation.get(name, [])),
                user_rules=sum(index.entries[number].from_user for number in own),
            )
            for name, symmetric in zip(scorer.names, scorer.symmetric.tolist(), strict=True)
        ]

    def scorer(self) -> Scorer:
        """The scorer for the rules as they are now."""
        index, scorer = self.rules.current(), self._scorer
        if scorer.given is not index:
            scorer = self._scorer = Scorer(self.manifest, index, self._only)
        return scorer


class _Run:
    """One request, answered from one version of the rules."""

    def __init__(self, extractor: Extractor, options: Options) -> None:
        self._scorer = extractor.scorer()
        self._columns = self._scorer.columns(options.relations)
        self._explain = options.explain
        index, manifest = self._scorer.index, extractor.manifest
        self.version = index.version
        self.threshold = manifest.threshold if options.threshold is None else options.threshold
        self.reader = Reader(extractor.model, manifest, [index.terms, TermIndex(options.terms)])

    def verdicts(self, passages: Sequence[Passage]) -> Iterator[tuple[int, Verdicts]]:
        for start in range(0, len(passages), PASSAGES_AT_A_TIME):
            part = passages[start : start + PASSAGES_AT_A_TIME]
            for at, verdicts in judge(
                self.reader, self._scorer, part, self._columns, self._explain
            ):
                yield start + at, verdicts
