"""Plain text as documents."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from relground import limits
from relground.formats.record import Record
from relground.schema import Document


def paragraphs(path: Path, lines: Iterable[str]) -> Iterator[Record]:
    for number, text in _blocks(path, lines):
        if text.strip():
            yield Record(f"{path}:{number}", Document(text=text))


def whole_text(path: Path, lines: Iterable[str]) -> Iterator[Record]:
    """One document or, past the limit on one, parts that are each named by their first line."""
    start, parts, size = 1, list[str](), 0
    for number, text in _blocks(path, lines):
        if size + len(text) > limits.TEXT_CHARACTERS:
            yield Record(f"{path}:{start}", Document(text="".join(parts)))
            start, parts, size = number, [], 0
        parts.append(text)
        size += len(text)
    yield Record(f"{path}:{start}" if start > 1 else str(path), Document(text="".join(parts)))


def _blocks(path: Path, lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Runs of blank lines and of others, each no longer than a document may be."""
    start, run, size = 1, list[str](), 0
    room = limits.TEXT_CHARACTERS
    for number, line in enumerate(lines, 1):
        if len(line) > room:
            limits.refuse_past(room, len(line), "characters", "split the line", f"{path}:{number}")
        if run and (size + len(line) > room or line.isspace() != run[-1].isspace()):
            yield start, "".join(run)
            start, run, size = number, [], 0
        run.append(line)
        size += len(line)
    yield start, "".join(run)
