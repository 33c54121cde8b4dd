"""What a run learns from: its relations, and its pairs as the serving code sees them."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from relground import limits
from relground.corpus import occurrences
from relground.decision import Occurrence
from relground.extractor import Extractor
from relground.formats.corpus import Corpus
from relground.formats.record import LabelledInstance
from relground.mining import pattern_of
from relground.model.bundle import Relation
from relground.model.items import Item
from relground.rules.pattern import Pattern
from relground.schema import NO_RELATION, Mention
from relground.text.mentions import Argument

T = TypeVar("T")

# Training cannot visit more pairs than this, so a larger corpus is sampled.
MOST_PAIRS = 30_000
UNSCORED = 0.1  # Stands for the score of a relation that has labels and no rule.


@dataclass
class Pair:
    """A class is the number of a relation; the one after the last is "no relation"."""

    item: Item  # With the pair and its reverse.
    matched: int | None  # The class of the rule that matches exactly.
    scores: NDArray[np.float64]  # The starting model's for each relation, given the rules.
    pattern: str | None
    text: str  # Of its passage.
    arguments: Sequence[Argument]  # Their characters count from the start of `text`.
    from_text: bool  # Its mentions were found, not given.
    label: int | None = None

    def suits(self, relation: Relation) -> bool:
        subject, object_ = (argument.typing for argument in self.arguments)
        return subject.suits(relation.subject_types) and object_.suits(relation.object_types)

    def as_instance(self, relation: str) -> LabelledInstance:
        subject, object_ = (
            Mention(
                text=self.text[slice(*one.characters)],
                type=None if one.typing.guessed else one.typing.name,
                **one.characters._asdict(),
            )
            for one in self.arguments
        )
        return LabelledInstance(text=self.text, subject=subject, object=object_, relation=relation)


@dataclass
class Task:
    relations: list[Relation]
    reverses: list[int]  # The class of each relation's pairs, once reversed.
    corpus: list[Pair]
    rules: list[tuple[Pattern, int]]  # Those to teach, with their classes.
    labelled: list[Pair] = field(default_factory=list)


def ground(
    extractor: Extractor, corpus: Corpus, names: Sequence[str], rng: random.Random
) -> tuple[list[Pair], int]:
    """Up to `MOST_PAIRS` of the corpus's pairs, without labels, and how many it has.

    `extractor` has the starting model, with the rules posted.
    """
    found = _occurrences(extractor, corpus, names)
    return sampled(found, MOST_PAIRS, lambda one: _pair(one, names), rng)


def sampled(
    found: Iterable[Occurrence], most: int, make: Callable[[Occurrence], T], rng: random.Random
) -> tuple[list[T], int]:
    """What `make` gives for a random `most` of a stream, and how long that was."""
    kept: list[T] = []
    count = 0
    for count, one in enumerate(found, 1):
        place = count - 1 if count <= most else rng.randrange(count)
        if place < most:
            kept[place : place + 1] = [make(one)]
    return kept, count


def ground_labelled(extractor: Extractor, corpus: Corpus, names: Sequence[str]) -> list[Pair]:
    """All pairs, in order. A label that is none of `names` has the class after "no relation"."""
    classes = {name: number for number, name in enumerate([*names, NO_RELATION])}
    found = {one.number: _pair(one, names) for one in _occurrences(extractor, corpus, names)}
    return [
        replace(found[number], label=classes.get(instance.relation or "", len(classes)))
        for number, instance in enumerate(corpus.instances)
    ]


def _occurrences(
    extractor: Extractor, corpus: Corpus, names: Sequence[str]
) -> Iterator[Occurrence]:
    scorer = extractor.scorer()
    return occurrences(extractor, scorer, corpus, [name for name in names if name in scorer.names])


def _pair(found: Occurrence, names: Sequence[str]) -> Pair:
    passage, verdicts = found.passage, found.verdicts
    values = dict(zip(verdicts.names, verdicts.values[found.row].tolist(), strict=True))
    scores = np.array([values.get(name, UNSCORED) for name in names])
    matched = None
    if values and not 0 <= max(values.values()) < 1:
        exact = verdicts.best(found.row, 1.0, None).relation
        matched = names.index(exact) if exact else len(names)
    start, end = passage.words.characters(passage.span)
    # A mention's offsets may take in spaces beside its words.
    start = min(start, *(argument.characters.start for argument in found.arguments))
    end = max(end, *(argument.characters.end for argument in found.arguments))
    return Pair(
        Item(passage.forms, [*map(passage.local, found.arguments)], [(0, 1), (1, 0)]),
        matched,
        scores,
        pattern_of(found, limits.PATTERN_WORDS),
        passage.words.text[start:end],
        [replace(one, characters=one.characters.shifted(-start)) for one in found.arguments],
        found.number is None,
    )
