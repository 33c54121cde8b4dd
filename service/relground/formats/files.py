"""Opening a user's file, with errors that name it and the line, and writing tables."""

import csv
import os
import sys
from collections.abc import Callable, Iterable, Iterator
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


def table_writer(out: TextIO, header: Iterable[str]) -> Callable[[Iterable[object]], object]:
    """Writes rows of CSV. A cell that starts like a formula is quoted, or a spreadsheet runs it."""
    table = csv.writer(out)
    table.writerow(header)
    return lambda cells: table.writerow(
        f"'{c}" if isinstance(c, str) and c.lstrip().startswith(tuple("=+-@")) else c for c in cells
    )


@contextmanager
def output(path: Path | None, option: str = "--out") -> Iterator[TextIO]:
    """UTF-8 output. A file appears only once it is whole, so a failure destroys no older one."""
    if path is None:
        with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as out:
            yield out
        return
    # A pipe or a device is written in place.
    direct = path.exists() and not path.is_file()
    final = path if direct else path.resolve()
    partial = final if direct else final.with_name(f".{final.name}.{os.getpid()}.part")
    try:
        out = partial.open("w", encoding="utf-8", newline="")
    except OSError as error:
        raise InvalidInput(
            f"cannot write {path} ({error.strerror}); give another", option
        ) from None
    try:
        with out:
            yield out
        if not direct:
            partial.replace(final)
    finally:
        if not direct:
            partial.unlink(missing_ok=True)


def check_writable(path: Path, others: Iterable[Path], option: str) -> None:
    """Refuse, before any long work, a file that cannot be written, or is among or in `others`."""
    for other in others:
        if path.resolve().is_relative_to(other.resolve()):
            raise InvalidInput(f"{path} would change {other}; give another file", option)
    if path.is_dir() or not os.access(path.resolve().parent, os.W_OK):
        raise InvalidInput(f"cannot write {path}; give a file in a folder that exists", option)
