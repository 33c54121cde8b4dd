"""A corpus's pairs as the serving code sees them, for mining, checking and training."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from relground.decision import Occurrence, judge
from relground.errors import naming
from relground.extractor import Extractor
from relground.formats.corpus import Corpus
from relground.formats.files import at_source
from relground.passages import Passage, Reader
from relground.run import PASSAGES_AT_A_TIME
from relground.scoring import Scorer


def occurrences(
    extractor: Extractor, scorer: Scorer, corpus: Corpus, relations: Sequence[str] | None = None
) -> Iterator[Occurrence]:
    """In no set order. Scores are those of `relations`, in that order; by default, of all."""
    reader = Reader(extractor.model, [scorer.index.terms])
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
    for record in corpus.documents:
        with at_source(record.source):
            waiting += reader.of_document(record.document)[0]
        while len(waiting) >= step:
            yield waiting[:step], []
            del waiting[:step]
    yield waiting, []


def _place(corpus: Corpus, start: int, number: int) -> str:
    return f"{corpus.path}, pair {start + number + 1}"
