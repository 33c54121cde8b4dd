"""Opening a user's file, with errors that name it and the line, and writing tables."""

import csv
import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TextIO

from relground.errors import InvalidInput, RelgroundError

STANDARD_INPUT = Path("-")
SEPARATORS = ",;\t|"

_UNDECODED = re.compile("[\udc80-\udcff]")
_LINE_NUMBER = re.compile(r":(\d+)$")


def raw_lines(path: Path, offset: int = 0) -> Iterator[str]:
    """UTF-8, with or without a byte-order mark. Line ends stay as they are, for offsets' sake.

    Other bytes come through as surrogates, so that `check_decoded` can name their line.
    """
    piped = path == STANDARD_INPUT
    try:
        with open(sys.stdin.fileno() if piped else path, "rb", closefd=not piped) as file:
            if offset:
                file.seek(offset)
            with io.TextIOWrapper(file, "utf-8-sig", "surrogateescape", newline="") as lines:
                yield from lines
    except OSError as error:
        message = f"cannot read it ({error.strerror}); check the path"
        raise InvalidInput(message, str(path)) from None


def check_decoded(text: str) -> None:
    if not text.isascii() and _UNDECODED.search(text):
        raise InvalidInput("this is not UTF-8 text; save it as UTF-8")


def decoded(path: Path, lines: Iterable[str]) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if not line.isascii():
            with at(path, f"line {number}"):
                check_decoded(line)
        yield line


def read_lines(path: Path) -> Iterator[str]:
    return decoded(path, raw_lines(path))


def numbered(lines: Iterable[str], start: int = 1) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, each with its number."""
    return ((number, line) for number, line in enumerate(lines, start) if line.strip())


@contextmanager
def at(path: Path | str, place: str) -> Iterator[None]:
    """Put a file and a place in it, such as "line 3", in front of an error's field."""
    try:
        yield
    except RelgroundError as error:
        error.field = ", ".join(filter(None, [str(path), place, error.field]))
        raise


def at_source(source: str) -> AbstractContextManager[None]:
    return at(_LINE_NUMBER.sub(r", line \1", source), "")


def table_writer(out: TextIO, header: Iterable[str]) -> Callable[[Iterable[object]], object]:
    """Writes rows of CSV. A cell that starts like a formula is quoted, or a spreadsheet runs it."""
    table = csv.writer(out)
    table.writerow(header)
    return lambda cells: table.writerow(
        f"'{c}" if isinstance(c, str) and c.lstrip().startswith(tuple("=+-@")) else c for c in cells
    )


@contextmanager
def output(path: Path | None, option: str = "--out", marked: bool = False) -> Iterator[TextIO]:
    """UTF-8 output. A file appears only once it is whole, so a failure destroys no older one.

    If `marked`, such a file starts with a byte-order mark.
    """
    if path is None:
        with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as out:
            yield out
        return
    # A pipe or a device is written in place.
    direct = path.exists() and not path.is_file()
    final = path if direct else path.resolve()
    partial = final if direct else final.with_name(f".{final.name}.{os.getpid()}.part")
    try:
        out = partial.open(
            "w", encoding="utf-8-sig" if marked and not direct else "utf-8", newline=""
        )
    except OSError as error:
        raise InvalidInput(
            f"cannot write {path} ({error.strerror}); give another", option
        ) from None
    try:
        with out:
            yield out
            if not direct:  # Or a power cut could leave an empty file under the final name.
                out.flush()
                os.fsync(out.fileno())
        if not direct:
            partial.replace(final)
    finally:
        if not direct:
            partial.unlink(missing_ok=True)


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        message = f"cannot make the folder {path} ({error.strerror}); give another"
        raise InvalidInput(message, "--out") from None


def check_writable(path: Path, others: Iterable[Path], option: str) -> None:
    """Refuse, before any long work, a file that cannot be written, or is among or in `others`."""
    for other in others:
        if path.resolve().is_relative_to(other.resolve()):
            raise InvalidInput(f"{path} would change {other}; give another file", option)
    if path.is_dir() or not os.access(path.resolve().parent, os.W_OK):
        raise InvalidInput(f"cannot write {path}; give a file in a folder that exists", option)
