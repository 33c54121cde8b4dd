"""Results as JSON Lines and as CSV."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, TextIO

from pydantic import Field, TypeAdapter

from relground.formats.facts import Fact, Found, fact
from relground.formats.files import table_writer
from relground.results import Entity, Triple


@dataclass(frozen=True)
class _Line:
    source: str
    id: Annotated[str | int | None, Field(exclude_if=lambda value: value is None)]
    entities: list[Entity]
    triples: list[Triple]


def write_documents(found: Found, out: TextIO) -> None:
    dump = TypeAdapter(_Line).dump_json
    for record, result in found:
        line = _Line(record.source, record.id, result.entities, result.triples)
        out.write(dump(line).decode() + "\n")


def write_fact_lines(facts: Iterable[Fact], out: TextIO) -> None:
    dump = TypeAdapter(Fact).dump_json
    out.writelines(dump(one).decode() + "\n" for one in facts)


def write_triple_rows(found: Found, out: TextIO) -> None:
    columns = (
        "source subject relation object score subject_type object_type subject_start subject_end "
        "object_start object_end answered_by rule sentence id"
    )
    write = table_writer(out, columns.split())
    for record, result in found:
        for triple in result.triples:
            s, o, (why,) = triple.subject, triple.object, fact(record, triple).evidence
            said = record.source, s.text, triple.relation, o.text, triple.score, s.type, o.type
            places = s.start, s.end, o.start, o.end
            write([*said, *places, triple.source, why.rule, why.sentence, record.id])


def write_fact_rows(facts: Iterable[Fact], out: TextIO) -> None:
    columns = "subject relation object score count documents subject_type object_type"
    write = table_writer(out, [*columns.split(), "sources", "evidence"])
    for one in facts:
        s, o = one.subject, one.object
        said = s.text, one.relation, o.text, one.score, one.count, one.documents, s.type, o.type
        sources = "\n".join(own.source for own in one.evidence)
        write([*said, sources, "\n".join(" ".join(own.sentence.split()) for own in one.evidence)])
