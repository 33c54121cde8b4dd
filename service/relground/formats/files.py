"""Opening a user's file, with errors that name it and the line."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from relground.errors import InvalidInput, RelgroundError

STANDARD_INPUT = Path("-")


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """UTF-8, with or without a byte-order mark. Line ends stay as they are, for offsets' sake."""
    piped = path == STANDARD_INPUT
    try:
        source = sys.stdin.fileno() if piped else path
        file = open(source, encoding="utf-8-sig", newline="", closefd=not piped)  # noqa: SIM115
    except OSError as error:
        raise InvalidInput(
            f"cannot read it ({error.strerror}); check the path", str(path)
        ) from None
    with file:
        try:
            yield file
        except UnicodeDecodeError:
            raise InvalidInput("this is not UTF-8 text; save it as UTF-8", str(path)) from None


def numbered(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, each with its number."""
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


@contextmanager
def at(path: Path, place: str) -> Iterator[None]:
    """Put a file and a place in it, such as "line 3", in front of an error's field."""
    try:
        yield
    except RelgroundError as error:
        error.field = ", ".join(filter(None, [str(path), place, error.field]))
        raise
