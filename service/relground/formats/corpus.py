"""A corpus: entity pairs, or documents in which they are still to be found."""

from dataclasses import dataclass, field
from pathlib import Path

from relground.errors import InvalidInput
from relground.formats.instances import instances_of
from relground.formats.reading import data_files, read_records
from relground.formats.record import LabelledInstance, Record


@dataclass(frozen=True)
class Corpus:
    path: Path
    instances: list[LabelledInstance] = field(default_factory=list)
    documents: list[Record] = field(default_factory=list)


def read_corpus(path: Path, *, with_labels: bool = False) -> Corpus:
    """A file or a folder. A labelled document gives its pairs only `with_labels`."""
    paired: list[Record] = []
    documents: list[Record] = []
    for file in data_files([path]):
        for record in read_records(file, by_paragraph=True):
            (paired if record.pair or (with_labels and record.links) else documents).append(record)
    if not paired and not documents:
        raise InvalidInput("it holds no text; give text, documents or pairs", str(path))
    return Corpus(path, instances_of(path, paired, labelled=False), documents)
