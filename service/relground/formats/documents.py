"""Documents to extract from, and the triples found in them as JSON Lines or CSV."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal, TextIO

from pydantic import TypeAdapter

from relground import limits
from relground.formats.files import STANDARD_INPUT, at, numbered, open_text, table_writer
from relground.results import Entity, Extraction, Triple
from relground.schema import Document, parse

Format = Literal["jsonl", "csv"]

_COLUMNS = (
    "source subject relation object score subject_type object_type subject_start subject_end "
    "object_start object_end answered_by rule sentence"
).split()


@dataclass(frozen=True)
class Sourced:
    source: str  # The file, with the line for JSON Lines.
    document: Document


def read_documents(path: Path) -> Iterator[Sourced]:
    """A `.jsonl` file, or standard input that starts like one, has a document on each line.

    Any other file is one document.
    """
    with open_text(path) as file:
        first = file.readline(limits.BODY_BYTES)
        piped_json = path == STANDARD_INPUT and first.lstrip().startswith('{"')
        if piped_json or path.suffix.lower() in (".jsonl", ".ndjson"):
            for number, line in numbered(chain([first], file)):
                with at(path, f"line {number}"):
                    document = parse(Document, line.rstrip().encode())
                yield Sourced(f"{path}:{number}", document)
            return
        text = first + file.read(limits.TEXT_CHARACTERS + 1)
        remedy = "split the file, or give JSON Lines of documents"
        what = "or more characters"
        limits.refuse_past(limits.TEXT_CHARACTERS, len(text), what, remedy, str(path))
        yield Sourced(str(path), Document(text=text))


@dataclass(frozen=True)
class _Line:
    source: str
    entities: list[Entity]
    triples: list[Triple]


def result_writer(format_: Format, out: TextIO) -> Callable[[Sourced, Extraction], object]:
    """JSON Lines has a line for each document, and CSV a row for each triple."""
    if format_ == "jsonl":
        dump = TypeAdapter(_Line).dump_json
        return lambda sourced, found: out.write(
            dump(_Line(sourced.source, found.entities, found.triples)).decode() + "\n"
        )
    write = table_writer(out, _COLUMNS)
    return lambda sourced, found: [write(_row(sourced, triple)) for triple in found.triples]


def _row(sourced: Sourced, triple: Triple) -> list[object]:
    subject, object_, sentence = triple.subject, triple.object, triple.sentence
    cells: list[object] = [
        sourced.source,
        subject.text,
        triple.relation,
        object_.text,
        triple.score,
    ]
    cells += subject.type, object_.type, subject.start, subject.end, object_.start, object_.end
    cells += triple.source, triple.rule and triple.rule.pattern
    cells.append(sourced.document.text[sentence.start : sentence.end])
    return cells
