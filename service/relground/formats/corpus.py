"""A corpus: a file of entity pairs, or plain text in which they are still to be found."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from relground import limits
from relground.errors import InvalidInput
from relground.formats.documents import Sourced
from relground.formats.files import at, numbered, open_text
from relground.formats.instances import LabelledInstance, parse_instances
from relground.schema import Document, parse

_SEMEVAL = re.compile(r"\s*\d+\s.*</?e[12]>")
_TABLES = (".csv", ".tsv")


@dataclass(frozen=True)
class Corpus:
    path: Path
    instances: list[LabelledInstance] = field(default_factory=list)
    documents: list[Sourced] = field(default_factory=list)


def read_corpus(path: Path) -> Corpus:
    """Pairs, JSON Lines of documents, or text; or a folder of `.txt` and `.jsonl` files of them."""
    files = [path]
    if path.is_dir():
        found = (file for file in path.rglob("*") if file.suffix.lower() in (".txt", ".jsonl"))
        files = sorted(file for file in found if file.is_file() and file.name[0] != ".")
    corpus = Corpus(path)
    for file in files:
        if file.suffix.lower() in _TABLES:
            raise InvalidInput("a table is no corpus; save its text column as .txt", str(file))
        with open_text(file) as stream:
            lines = stream.readlines()
        first = next((line for _, line in numbered(lines)), "")
        is_json = first.lstrip().startswith("{")
        if _SEMEVAL.match(first) or (is_json and _is_pair(first)):
            corpus.instances.extend(parse_instances(file, lines))
        else:
            corpus.documents.extend((_documents if is_json else _paragraphs)(file, lines))
    if not corpus.instances and not corpus.documents:
        raise InvalidInput("it holds no text; give text, documents or pairs", str(path))
    return corpus


def _is_pair(line: str) -> bool:
    with suppress(ValueError):
        return bool({"subject", "object"} & json.loads(line).keys())
    return False


def _documents(path: Path, lines: list[str]) -> list[Sourced]:
    documents = []
    for number, line in numbered(lines):
        with at(path, f"line {number}"):
            documents.append(Sourced(f"{path}:{number}", parse(Document, line.rstrip().encode())))
    return documents


def _paragraphs(path: Path, lines: list[str]) -> list[Sourced]:
    """The text in parts that end at a blank line or, where there is none in reach, at a line."""
    parts: list[tuple[int, list[str]]] = []
    size = room = limits.TEXT_CHARACTERS
    for number, line in enumerate(lines, 1):
        limits.refuse_past(room, len(line), "characters", "split the line", f"{path}:{number}")
        if not line.strip():
            size = room
            continue
        if size + len(line) > room:
            parts.append((number, []))
            size = 0
        parts[-1][1].append(line)
        size += len(line)
    return [Sourced(f"{path}:{number}", Document(text="".join(own))) for number, own in parts]
