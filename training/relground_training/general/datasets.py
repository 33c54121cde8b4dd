"""The public data sets as training sentences, and their division into train, dev and test."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import permutations
from pathlib import Path
from typing import Any, Literal

from relground.text.types import canonical_type
from relground.text.words import Span
from relground_training.general.labels import BROADER, add_fact, infer_facts, renamed
from relground_training.general.sentence import Sentence, Truth, resplit

Split = Literal["train", "dev", "test"]
Record = dict[str, Any]

FILES = (
    "redocred/dev_revised.json",
    "redocred/test_revised.json",
    "knowledgenet/facts.jsonl",
    "fewrel/train.jsonl",
    "tekgen/aligned.jsonl",
    "pararel/patterns.jsonl",
    "wikidata/properties.jsonl",
)

LONGEST = 100  # words
NEAR = 12  # A fact with no evidence listed counts as stated by mentions this close.

# Never trained on, so that the matcher can be tuned and calibrated on relations new to it.
DEV_PROPERTIES = frozenset({"P1408", "P1877", "P135", "P65", "P450", "P915", "P885", "P3137"})
# These restate a relation of FewRel's unseen test: "same as" and "occupant".
_TOO_CLOSE_TO_TEST = frozenset({"P1420", "P115"})

KNOWLEDGENET = {
    "CEO": ["led_by"],
    "CHILD_OF": ["~parent_of"],
    "DATE_FOUNDED": ["founded_on"],
    "DATE_OF_BIRTH": ["born_on"],
    "DATE_OF_DEATH": ["died_on"],
    "EDUCATED_AT": ["educated_at"],
    "EMPLOYEE_OR_MEMBER_OF": ["works_for", "member_of"],
    "FOUNDED_BY": ["founded_by"],
    "HEADQUARTERS": ["headquartered_in"],
    "NATIONALITY": ["citizen_of"],
    "PLACE_OF_BIRTH": ["born_in"],
    "PLACE_OF_RESIDENCE": ["lives_in"],
    "POLITICAL_AFFILIATION": ["member_of"],
    "SPOUSE": ["spouse_of"],
    "SUBSIDIARY_OF": ["subsidiary_of"],
}
_MEMBERSHIP = re.compile(r"\b(members?|fellow|band|board|party|played|plays|team|society)\b", re.I)


def records(path: Path) -> list[Record]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def redocred_documents(data: Path, split: Split) -> list[Record]:
    first, second = (
        json.loads((data / "redocred" / name).read_text(encoding="utf-8"))
        for name in ("dev_revised.json", "test_revised.json")
    )
    parts: dict[Split, list[Record]] = {
        "train": first + second[:150],
        "dev": second[150:250],
        "test": second[-250:],
    }
    return parts[split]


def knowledgenet_facts(data: Path, split: Split) -> list[Record]:
    def part(fact: Record) -> Split:
        if fact["fold"] == 4:
            return "test"
        return "dev" if fact["fold"] == 3 and int(fact["doc"]) % 4 == 0 else "train"

    return [fact for fact in records(data / "knowledgenet" / "facts.jsonl") if part(fact) == split]


def property_facts(data: Path, source: Literal["fewrel", "tekgen"], split: Split) -> list[Record]:
    """Facts of FewRel's training file or of TekGen, each with its Wikidata property as `pid`."""
    if source == "fewrel":
        facts = records(data / "fewrel" / "train.jsonl")
    else:
        ids = {p["label"].lower(): p["id"] for p in records(data / "wikidata" / "properties.jsonl")}
        facts = records(data / "tekgen" / "aligned.jsonl")
        facts = [fact | {"pid": ids[fact["relation"].lower()]} for fact in facts]
    usable = (fact for fact in facts if fact["pid"] not in _TOO_CLOSE_TO_TEST)
    return [fact for fact in usable if (fact["pid"] in DEV_PROPERTIES) == (split == "dev")]


def redocred_sentences(documents: list[Record]) -> list[Sentence]:
    """Every pair of mentions in a sentence is labelled: one with no fact is a real negative."""
    names = {renamed(label["r"])[0] for document in documents for label in document["labels"]}
    labelled = frozenset(names | {BROADER[name] for name in names & BROADER.keys()})
    # Re-DocRED has no label for a chief executive, and leaves out most posts and homes.
    labelled -= {"led_by", "works_for", "lives_in", "headquartered_in"}
    sentences = [sentence for document in documents for sentence in _document_sentences(document)]
    for sentence in sentences:
        infer_facts(sentence, labelled)
    return sentences


def _document_sentences(document: Record) -> Iterator[Sentence]:
    for number, tokens in enumerate(document["sents"]):
        words, at = resplit(tokens)
        found = {
            Span(at[m["pos"][0]], at[m["pos"][1]]): (entity, canonical_type(m["type"]) or "MISC")
            for entity, mentions in enumerate(document["vertexSet"])
            for m in mentions
            if m["sent_id"] == number and at[m["pos"][0]] < at[m["pos"][1]]
        }
        spans = sorted(found)
        sentence = Sentence(words, spans, entities={span: found[span][1] for span in spans})
        by_entities: dict[tuple[int, int], list[tuple[int, tuple[int, int]]]] = {}
        for (s, subject), (o, object_) in permutations(enumerate(spans), 2):
            if not subject.overlaps(object_):
                sentence.facts[s, o] = {}
                gap = max(subject.start - object_.end, object_.start - subject.end)
                key = found[subject][0], found[object_][0]
                by_entities.setdefault(key, []).append((gap, (s, o)))
        for label in document["labels"]:
            # Labels are per document, so only the evidence shows that this sentence states one.
            for rank, (gap, pair) in enumerate(
                sorted(by_entities.get((label["h"], label["t"]), []))
            ):
                stated = number in label["evidence"] if label["evidence"] else gap <= NEAR
                truth = Truth.STATED if stated and rank == 0 else Truth.UNSURE
                add_fact(sentence, pair, label["r"], truth)
        if 0 < len(words) <= LONGEST:
            yield sentence


def fact_sentences(facts: Iterable[Record]) -> list[Sentence]:
    """Sentences from one record a fact, in OpenNRE's format. Their entities are still unknown."""
    sentences: dict[tuple[str, ...], Sentence] = {}
    for fact in facts:
        words, at = resplit(fact["token"])
        subject, object_ = (Span(*(at[edge] for edge in fact[end]["pos"])) for end in "ht")
        empty = any(span.start == span.end for span in (subject, object_))
        if empty or subject.overlaps(object_) or len(words) > LONGEST:
            continue
        sentence = sentences.setdefault(tuple(words), Sentence(words, []))
        labels = [fact["pid"]] if "pid" in fact else KNOWLEDGENET[fact["relation"]]
        label = labels[-1] if _MEMBERSHIP.search(" ".join(words)) else labels[0]
        pair = sentence.mention(subject), sentence.mention(object_)
        add_fact(sentence, pair, label, Truth.STATED)
    return list(sentences.values())


def add_wrong_pairs(sentence: Sentence, exhaustive: bool) -> None:
    """Once its entities are known: negatives made by exchanging one argument of a stated fact.

    Unless the data set lists every pair of a relation, an entity of the argument's own type may
    well be related too, and is left out.
    """
    infer_facts(sentence, frozenset())
    entities = sentence.entities or {}
    others = [span for span in entities if not any(map(span.overlaps, sentence.mentions))]
    if exhaustive:
        others += sentence.mentions
    for pair in list(sentence.facts):
        labels = sentence.labels(pair, Truth.STATED)
        for role in (0, 1) if labels else ():
            old, kept = sentence.mentions[pair[role]], sentence.mentions[pair[1 - role]]
            types = {kind for span, kind in entities.items() if span.overlaps(old)}
            for span in others:
                if not span.overlaps(kept) and (exhaustive or entities[span] not in types):
                    new = sentence.mention(span)
                    wrong = (pair[0], new) if role else (new, pair[1])
                    if wrong not in sentence.facts:
                        sentence.wrong[wrong] = sentence.wrong.get(wrong, frozenset()) | labels
