"""What every reader gives: a document, with the labels that its format has."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from relground.schema import NO_RELATION, Document, Instance, RelationName

_NONE = frozenset({NO_RELATION, "no relation", "no-relation", "na", "none", "other"})


class LabelledInstance(Instance):
    relation: RelationName | None = None  # None is unlabelled; "no_relation" is a label.
    promotion: dict[str, int | float] | None = None  # Written by training, for a reviewer only.

    def unlabelled(self) -> Instance:
        return Instance(text=self.text, subject=self.subject, object=self.object)


class Links(NamedTuple):
    """The labels of a whole document, by the places of two of its entities."""

    relations: dict[tuple[int, int], list[str]]
    unsure: Collection[tuple[int, int]] = ()  # Related, but by another sentence.
    beyond: int = 0  # Facts that no one sentence holds.


@dataclass(frozen=True)
class Record:
    source: str  # `file`, `file:line`, or `file#number` in a JSON array or a Parquet file.
    document: Document
    id: str | int | None = None
    pair: LabelledInstance | None = None
    links: Links | None = None

    @classmethod
    def of_pair(cls, source: str, pair: LabelledInstance, id_: str | int | None = None) -> "Record":
        document = Document(text=pair.text, entities=[pair.subject, pair.object])
        return cls(source, document, id_, pair)

    def as_written(self, field: str) -> str:
        """What the file calls a field of the document."""
        ends = {"entities[0]": "subject", "entities[1]": "object"} if self.pair else {}
        return ends.get(field, field)


def label(name: object) -> object:
    """With one spelling for the other formats' "no relation"."""
    return NO_RELATION if isinstance(name, str) and name.strip().lower() in _NONE else name
