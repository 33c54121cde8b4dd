"""A spaCy component: `nlp.add_pipe("relground")` relates `doc.ents` in `doc._.relations`."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import minibatch

from relground.extractor import Extractor
from relground.results import RuleMatch, Source
from relground.text.words import split_words

_KEY = "relground"  # In `user_data`, as plain values, so that a Doc can still be stored.


@dataclass(frozen=True)
class Relation:
    subject: Span
    relation: str
    object: Span
    score: float
    source: Source
    rule: RuleMatch | None


def _relations(doc: Doc) -> list[Relation]:
    return [
        Relation(Span(doc, *s), name, Span(doc, *o), score, source, rule and RuleMatch(*rule))
        for s, name, o, score, source, rule in doc.user_data.get(_KEY, ())
    ]


Doc.set_extension("relations", getter=_relations, force=True)


class RelationFinder:
    def __init__(self, settings: dict[str, Any], options: dict[str, Any]) -> None:
        self._settings, self._options = settings, options
        self.extractor = Extractor(**settings)

    def __reduce__(self) -> tuple[Any, ...]:
        return RelationFinder, (self._settings, self._options)  # For `n_process`.

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            results = self.extractor.extract(map(_document, docs), **self._options)
            for doc, result in zip(docs, results, strict=True):
                spans = {ent.start_char: (ent.start, ent.end, ent.label_) for ent in doc.ents}
                doc.user_data[_KEY] = [
                    (s, t.relation, o, t.score, t.source, t.rule and astuple(t.rule))
                    for t in result.triples
                    for s, o in [(spans[t.subject.start], spans[t.object.start])]
                ]
                yield doc


def _document(doc: Doc) -> dict[str, Any]:
    entities = [
        {"start": ent.start_char, "end": ent.end_char, "type": ent.label_ or None}
        for ent in doc.ents
        if split_words(ent.text)  # A recogniser sometimes marks a line break.
    ]
    return {"text": doc.text, "entities": entities}


@Language.factory(
    "relground",
    default_config={
        "model": None,
        "rules_db": None,
        "rules": [],
        "relations": None,
        "threshold": None,
    },
    requires=["doc.ents"],
    assigns=["doc._.relations"],
)
def make_component(
    nlp: Language,
    name: str,
    model: str | None,
    rules_db: str | None,
    rules: list[dict[str, Any]],
    relations: list[str] | None,
    threshold: float | None,
) -> RelationFinder:
    settings = {"model": model, "rules_db": rules_db, "rules": rules}
    return RelationFinder(settings, {"relations": relations, "threshold": threshold})
