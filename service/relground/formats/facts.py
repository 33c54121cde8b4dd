"""Triples with their evidence, and merging those that say the same across a corpus."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from relground.formats.record import Record
from relground.results import Extraction, Offsets, Source, Triple
from relground.text.words import folded_words

Found = Iterable[tuple[Record, Extraction]]

# Around a pair in a long sentence. A text with no full stop would be repeated for each triple.
CONTEXT_CHARACTERS = 1000


@dataclass(frozen=True, slots=True)
class Node:
    text: str
    type: str | None

    @property
    def key(self) -> str:
        """Equal for names that differ only in case or spacing."""
        return " ".join(folded_words(self.text))


@dataclass(frozen=True, slots=True)
class Evidence:
    source: str
    id: str | int | None
    sentence: str
    subject: Offsets  # In `sentence`, as is `object`.
    object: Offsets
    score: float
    answered_by: Source
    rule: str | None


@dataclass(frozen=True, slots=True)
class Fact:
    subject: Node
    relation: str
    object: Node
    score: float  # The best.
    count: int
    documents: int
    evidence: list[Evidence]  # The best first.


def fact(record: Record, triple: Triple) -> Fact:
    ends, sentence = (triple.subject, triple.object), triple.sentence
    low, high = min(end.start for end in ends), max(end.end for end in ends)
    start = min(low, max(sentence.start, low - CONTEXT_CHARACTERS))
    end = max(high, min(sentence.end, high + CONTEXT_CHARACTERS))
    before, after = "…" * (start > sentence.start), "…" * (end < sentence.end)
    text, shift = before + record.document.text[start:end] + after, start - len(before)
    first, second = (Offsets(own.start - shift, own.end - shift) for own in ends)
    rule = triple.rule.pattern if triple.rule else None
    evidence = Evidence(
        record.source, record.id, text, first, second, triple.score, triple.source, rule
    )
    subject, object_ = (Node(" ".join(own.text.split()), own.type) for own in ends)
    return Fact(subject, triple.relation, object_, triple.score, 1, 1, [evidence])


def facts(found: Found) -> Iterator[Fact]:
    return (fact(record, triple) for record, result in found for triple in result.triples)


@dataclass(slots=True)
class _Tally:
    count: int = 0
    documents: int = 0
    last_document: int = -1
    evidence: list[Evidence] = field(default_factory=list)


def merged(found: Found, symmetric: Collection[str], kept: int) -> list[Fact]:
    """The commonest first, with `kept` pieces of evidence. A name takes its commonest form."""
    forms: dict[str, Counter[Node]] = {}
    tallies: dict[tuple[str, str, str], _Tally] = {}
    for number, (record, result) in enumerate(found):
        for triple in result.triples:
            one = fact(record, triple)
            keys = [one.subject.key, one.object.key]
            for key, node in zip(keys, (one.subject, one.object), strict=True):
                forms.setdefault(key, Counter())[node] += 1
            first, second = sorted(keys) if one.relation in symmetric else keys
            tally = tallies.setdefault((first, one.relation, second), _Tally())
            tally.count += 1
            tally.documents += tally.last_document != number
            tally.last_document = number
            tally.evidence = sorted(tally.evidence + one.evidence, key=lambda e: -e.score)[:kept]
    nodes = {key: own.most_common(1)[0][0] for key, own in forms.items()}
    all_facts = (
        Fact(nodes[s], name, nodes[o], t.evidence[0].score, t.count, t.documents, t.evidence)
        for (s, name, o), t in tallies.items()
    )
    return sorted(all_facts, key=lambda one: (-one.count, -one.score))
