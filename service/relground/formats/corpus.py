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
_JSON_LIST = re.compile(r"\s*\[\s*({|$)")
_NOT_TEXT = (".csv", ".tsv", ".json")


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
        with open_text(file) as stream:
            lines = stream.readlines()
        first = next((line for _, line in numbered(lines)), "")
        suffix = file.suffix.lower()
        is_json = first.lstrip().startswith("{") or suffix == ".jsonl"
        if not is_json and (suffix in _NOT_TEXT or _JSON_LIST.match(first)):
            raise InvalidInput(
                "this is no plain text; save it as that, or as JSON Lines", str(file)
            )
        if _is_pair(first) if is_json else any(map(_SEMEVAL.match, lines)):
            corpus.instances.extend(parse_instances(file, lines))
        else:
            corpus.documents.extend((_documents if is_json else _paragraphs)(file, lines))
    if not corpus.instances and not corpus.documents:
        raise InvalidInput("it holds no text; give text, documents or pairs", str(path))
    return corpus


def _is_pair(line: str) -> bool:
    with suppress(ValueError, AttributeError):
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
