"""Records as entity pairs, for training and evaluation."""

import logging
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import permutations
from pathlib import Path

from relground import limits
from relground.errors import InvalidInput
from relground.formats.files import at_source
from relground.formats.reading import data_files, read_records
from relground.formats.record import LabelledInstance, Links, Record
from relground.schema import NO_RELATION, Document, Mention
from relground.text.mentions import locate, locate_pair
from relground.text.sentences import split_sentences
from relground.text.words import Words

log = logging.getLogger("relground")


def read_instances(path: Path, *, labelled: bool = False) -> list[LabelledInstance]:
    records = (one for file in data_files([path]) for one in read_records(file, by_paragraph=True))
    if not (instances := instances_of(path, records, labelled)):
        raise InvalidInput("the file is empty; give one pair a line", str(path))
    return instances


def instances_of(path: Path, records: Iterable[Record], labelled: bool) -> list[LabelledInstance]:
    instances, overlapping, beyond = list[LabelledInstance](), list[str](), 0
    for record in records:
        with at_source(record.source):
            if record.links:
                linked = [*_linked_pairs(record.document, record.links)]
                instances += filter(None, linked)
                overlapping += [record.source for pair in linked if not pair]
                beyond += record.links.beyond
                continue
            if not record.pair:
                raise InvalidInput("this has no labelled entities; give it a subject and an object")
            locate_pair(Words(record.pair.text), record.pair)
            if labelled and record.pair.relation is None:
                remedy = f'give every pair a "relation", or "{NO_RELATION}"'
                raise InvalidInput(f"this pair has no label; {remedy}")
            instances.append(record.pair)
    if overlapping:
        log.warning(
            "left out %d pairs whose mentions overlap, first in %s",
            len(overlapping),
            overlapping[0],
        )
    if beyond:
        log.warning("%s: left out %d facts that no one sentence states", path, beyond)
    return instances


def _linked_pairs(document: Document, links: Links) -> Iterator[LabelledInstance | None]:
    """Each labelled pair once for each label, and every other pair of a sentence as unrelated."""
    words, mentions = Words(document.text), document.entities or []
    found = [locate(words, mention) for mention in mentions]
    sentences = split_sentences(words, (one.words for one in found))
    homes = [bisect_right(sentences, one.words.start, key=lambda s: s.start) - 1 for one in found]
    by_sentence: dict[int, list[int]] = {}
    for place, home in enumerate(homes):
        by_sentence.setdefault(home, []).append(place)
    count = sum(len(own) ** 2 for own in by_sentence.values())
    limits.refuse_past(limits.PAIRS, count, "pairs of entities", "split the document")
    pairs = {pair for own in by_sentence.values() for pair in permutations(own, 2)}
    for s, o in sorted(pairs.difference(links.unsure).union(links.relations)):
        if found[s].characters.overlaps(found[o].characters):
            if (s, o) in links.relations:
                yield None  # Labelled, but no pair that a model can read.
            continue
        start, end = words.characters(sentences[homes[s]].through(sentences[homes[o]]))
        subject, object_ = (
            Mention(start=max(a, start) - start, end=min(b, end) - start, type=mentions[n].type)
            for n in (s, o)
            for a, b in [found[n].characters]
        )
        for relation in dict.fromkeys(links.relations.get((s, o), [NO_RELATION])):
            text = document.text[start:end]
            yield LabelledInstance(text=text, subject=subject, object=object_, relation=relation)
