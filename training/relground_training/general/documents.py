"""Re-DocRED's documents as raw text, and judging the triples found in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from relground.results import Entity, Triple
from relground.text.tokens import Tokens
from relground.text.types import canonical_type
from relground.text.words import Span
from relground_training.general.datasets import Record
from relground_training.general.labels import BROADER, RELATIONS, fits, renamed

Fact = tuple[object, str, object]


def fact_instance(fact: Record) -> dict[str, Any]:
    """A record in OpenNRE's format as an instance to classify."""
    tokens = Tokens(fact["token"])
    text, spans = tokens.text, tokens.spans
    subject, object_ = (
        {"start": spans[start].start, "end": spans[end - 1].end}
        for start, end in (fact["h"]["pos"], fact["t"]["pos"])
    )
    return {"text": text, "subject": subject, "object": object_}


@dataclass(frozen=True)
class GoldMention:
    characters: Span
    type: str | None
    entity: int
    sentence: int


class GoldDocument:
    def __init__(self, document: Record) -> None:
        tokens = Tokens(token for own in document["sents"] for token in own)
        self.text, spans = tokens.text, tokens.spans
        self.mentions = [
            GoldMention(
                spans[first + m["pos"][0]].through(spans[first + m["pos"][1] - 1]),
                canonical_type(m["type"]),
                entity,
                m["sent_id"],
            )
            for entity, mentions in enumerate(document["vertexSet"])
            for m in mentions
            for first in [sum(map(len, document["sents"][: m["sent_id"]]))]
        ]
        self.related = {frozenset((label["h"], label["t"])) for label in document["labels"]}
        self.facts: set[Fact] = set()
        self.findable: set[Fact] = set()  # Their one evidence sentence holds both entities.
        present = {(mention.entity, mention.sentence) for mention in self.mentions}
        types = {mention.entity: mention.type for mention in reversed(self.mentions)}
        for label in document["labels"]:
            name, reverse = renamed(label["r"])
            name = BROADER.get(name, name)
            ends = (label["t"], label["h"]) if reverse else (label["h"], label["t"])
            if name in RELATIONS:
                self.facts.add(fact := _fact(ends[0], name, ends[1]))
                evidence = label["evidence"]
                local = len(evidence) == 1 and all((end, evidence[0]) in present for end in ends)
                if local and fits(name, types[ends[0]], types[ends[1]]):
                    self.findable.add(fact)

    def found(self, triples: Sequence[Triple]) -> dict[Fact, float]:
        """The distinct facts that the triples claim, each with its best score."""
        facts: dict[Fact, float] = {}
        for triple in triples:
            fact = _fact(self._entity(triple.subject), triple.relation, self._entity(triple.object))
            facts[fact] = max(triple.score, facts.get(fact, 0))
        return facts

    def _entity(self, found: Entity) -> int | str:
        """The labelled entity whose mention shares at least half its characters, else the text."""

        def shared(mention: GoldMention) -> float:
            start, end = mention.characters
            both = min(end, found.end) - max(start, found.start)
            return both / (max(end, found.end) - min(start, found.start))

        best = max(self.mentions, key=shared)
        return best.entity if shared(best) >= 0.5 else found.text

    def unrelated_pairs(self) -> list[dict[str, Any]]:
        """Instances for the ordered pairs of one sentence that have no label either way round."""
        return [
            {"text": self.text, "subject": _mention(a), "object": _mention(b)}
            for a in self.mentions
            for b in self.mentions
            if a.sentence == b.sentence
            and a.entity != b.entity
            and not a.characters.overlaps(b.characters)
            and frozenset((a.entity, b.entity)) not in self.related
        ]


def _mention(mention: GoldMention) -> dict[str, Any]:
    return mention.characters._asdict() | {"type": mention.type}


def _fact(subject: object, relation: str, object_: object) -> Fact:
    if RELATIONS[relation].symmetric:
        subject, object_ = sorted((subject, object_), key=str)
    return subject, relation, object_
