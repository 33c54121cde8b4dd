"""A corpus's pairs as the serving code sees them, for mining, checking and training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from relground.decision import Verdicts, judge
from relground.errors import naming, within
from relground.extractor import PASSAGES_AT_A_TIME, Extractor
from relground.formats.corpus import Corpus
from relground.model.graphs import Reading
from relground.passages import Passage, Reader
from relground.scoring import Scorer
from relground.text.mentions import Argument


@dataclass(frozen=True)
class Occurrence:
    """One ordered pair of the corpus: row `row` of a passage that has been read."""

    verdicts: Verdicts
    row: int
    number: int | None  # Of its instance. A pair found in text has none, and comes in both orders.

    @property
    def passage(self) -> Passage:
        return self.verdicts.passage

    @property
    def reading(self) -> Reading:
        return self.verdicts.reading

    @cached_property
    def arguments(self) -> list[Argument]:
        return [self.passage.arguments[end] for end in self.passage.pairs[self.row]]

    def marked(self) -> str:
        """The passage's text on one line, with the two mentions in brackets."""
        words = self.passage.words
        start, end = words.characters(self.passage.span)
        (a, b), (c, d) = sorted(argument.characters for argument in self.arguments)
        text = words.text
        return " ".join(
            f"{text[start:a]}[{text[a:b]}]{text[b:c]}[{text[c:d]}]{text[d:end]}".split()
        )


def occurrences(
    extractor: Extractor, scorer: Scorer, corpus: Corpus, relations: Sequence[str] | None = None
) -> Iterator[Occurrence]:
    """In no set order. Scores are those of `relations`, in that order; by default, of all."""
    reader = Reader(extractor.model, extractor.manifest, [scorer.index.terms])
    names = scorer.names if relations is None else relations
    columns = np.array([*map(scorer.names.index, names)], np.int64)
    for passages, owners in _passages(reader, corpus):
        for at, verdicts in judge(reader, scorer, passages, columns, explain=False):
            if owners:
                for pair, number in enumerate(owners[at]):
                    yield Occurrence(verdicts, 2 * pair, number)
            else:
                for row in range(len(verdicts.passage.pairs)):
                    yield Occurrence(verdicts, row, None)


def _passages(reader: Reader, corpus: Corpus) -> Iterator[tuple[list[Passage], list[list[int]]]]:
    """A bounded number at a time, with the instances that each stands for, if any."""
    step = PASSAGES_AT_A_TIME
    for start in range(0, len(corpus.instances), step):
        with naming("instances", partial(_place, corpus, start)):
            passages, owners = reader.of_instances(corpus.instances[start : start + step])
        yield passages, [[start + number for number in own] for own in owners]
    waiting: list[Passage] = []
    for sourced in corpus.documents:
        with within(sourced.source):
            waiting += reader.of_document(sourced.document)[0]
        while len(waiting) >= step:
            yield waiting[:step], []
            del waiting[:step]
    yield waiting, []


def _place(corpus: Corpus, start: int, number: int) -> str:
    return f"{corpus.path}, pair {start + number + 1}"
