"""One request: its text read once, and answered from one version of the rules."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from relground import limits
from relground.collector import uncollected
from relground.decision import Verdicts, entity, judge
from relground.errors import within
from relground.model.session import Model
from relground.passages import Passage, Reader
from relground.results import Decision, Entity, Extraction, Results, T
from relground.schema import AnyDocument, AnyInstance, Options, TokenDocument
from relground.scoring import Scorer
from relground.text.terms import TermIndex
from relground.text.tokens import Tokens, text_document

# Passages are sorted into batches this many at a time, which bounds the memory that they take.
PASSAGES_AT_A_TIME = 2048
_CHARACTERS_AT_A_TIME = 500_000
_INSTANCES_AT_A_TIME = limits.ITEMS_PER_REQUEST


class Budget:
    """A limit on each document or, if `shared`, on all of them together."""

    def __init__(self, limit: int, what: str, shared: bool) -> None:
        self._limit, self._what, self._shared = limit, what, shared
        self._spent = Counter[int]()

    def spend(self, document: int, amount: int) -> None:
        key = 0 if self._shared else document
        self._spent[key] += amount
        field = "documents" if self._shared else f"documents[{document}]"
        what = f"or more {self._what}"
        limits.refuse_past(self._limit, self._spent[key], what, "send less text at a time", field)


class Run:
    """With `shared`, the limits on pairs and triples hold for the request, not for a document."""

    def __init__(self, model: Model, scorer: Scorer, options: Options, shared: bool) -> None:
        self.model, self.scorer, self.shared = model, scorer, shared
        self.columns = scorer.columns(options.relations)
        self._explain = options.explain
        threshold = options.threshold
        self.threshold = model.manifest.threshold if threshold is None else threshold
        self.reader = Reader(model, [scorer.index.terms, TermIndex(options.terms)])

    def results(self, found: list[T]) -> Results[T]:
        return Results(found, self.model.label, self.scorer.index.version)

    def classify(self, instances: Sequence[AnyInstance], top_k: int | None) -> list[Decision]:
        starts = range(0, len(instances), _INSTANCES_AT_A_TIME)
        parts = (self._classify(instances[at : at + starts.step], at, top_k) for at in starts)
        return [decision for part in parts for decision in part]

    @uncollected()
    def _classify(
        self, instances: Sequence[AnyInstance], first: int, top_k: int | None
    ) -> list[Decision]:
        with self.model.clock.timing("tokenising"):
            passages, owners = self.reader.of_instances(instances, first)
        decisions: dict[int, Decision] = {}
        for number, verdicts in self.judge(passages):
            for pair, owner in enumerate(owners[number]):
                decisions[owner] = verdicts.best(2 * pair, self.threshold, top_k)
        return [decisions[number] for number in sorted(decisions)]

    def extract(self, documents: Sequence[AnyDocument]) -> list[Extraction]:
        results = [Extraction([], []) for _ in documents]
        limit = limits.EXPLAINED_TRIPLES if self._explain else limits.TRIPLES
        budget = Budget(limit, "explained " * self._explain + "triples", self.shared)
        for number, verdicts in self.read(
            documents, lambda n, own: results[n].entities.extend(own)
        ):
            budget.spend(number, int((verdicts.values >= self.threshold).sum()))
            results[number].triples.extend(verdicts.triples(self.threshold))
        for result in results:
            result.triples.sort(key=lambda t: (t.sentence.start, t.subject.start, t.object.start))
        return [
            Tokens(own.tokens).with_offsets(result) if isinstance(own, TokenDocument) else result
            for own, result in zip(documents, results, strict=True)
        ]

    def read(
        self,
        documents: Sequence[AnyDocument],
        keep: Callable[[int, Iterator[Entity]], object] = lambda *_: None,
    ) -> Iterator[tuple[int, Verdicts]]:
        """Each passage that has pairs, with its document's number. `keep` gets the entities."""
        # Pairs of given entities are counted first, so that too many are refused before the work.
        given, found = (Budget(limits.PAIRS, "pairs of entities", self.shared) for _ in range(2))
        passages: list[Passage] = []
        owners: list[int] = []
        holders: list[tuple[int, Passage]] = []
        size = 0
        for number, own in enumerate(documents):
            with within("documents", number), self.model.clock.timing("tokenising"):
                document = text_document(own)
                to_read, with_entities = self.reader.of_document(document)
            given.spend(number, sum(passage.least_pairs for passage in to_read))
            passages += to_read
            owners += [number] * len(to_read)
            holders += [(number, passage) for passage in with_entities]
            size += len(document.text)
            if size < _CHARACTERS_AT_A_TIME and number + 1 < len(documents):
                continue
            for at, verdicts in self.judge(passages):
                found.spend(owners[at], len(verdicts.values))
                yield owners[at], verdicts
            for owner, passage in holders:
                keep(owner, (entity(passage, argument) for argument in passage.arguments))
            passages, owners, holders, size = [], [], [], 0

    def judge(self, passages: Sequence[Passage]) -> Iterator[tuple[int, Verdicts]]:
        for start in range(0, len(passages), PASSAGES_AT_A_TIME):
            part = passages[start : start + PASSAGES_AT_A_TIME]
            for at, verdicts in judge(self.reader, self.scorer, part, self.columns, self._explain):
                yield start + at, verdicts
