"""CSV and TSV with a header, as spreadsheets save them."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from relground import limits
from relground.errors import InvalidInput, excerpt
from relground.formats.files import SEPARATORS
from relground.formats.native import COLUMNS, aliased, field_name

_NO_SEPARATOR = "\x1f"  # A table of one column shows none, and may leave commas unquoted.

csv.field_size_limit(max(csv.field_size_limit(), limits.BODY_BYTES))


class Header(NamedTuple):
    known: int  # How many of its columns are ours.
    line: int
    separator: str
    names: list[str]


def find_header(head: Sequence[str]) -> Header | None:
    """Among a file's first lines, the earliest with a text column and most of the others."""
    found = []
    for number, line in enumerate(head, 1):
        for separator in SEPARATORS if len(line) < 20_000 else ():
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                if "text" in (names := aliased([*map(field_name, cells)])):
                    used = separator if len(names) > 1 else _NO_SEPARATOR
                    found.append(Header(len(COLUMNS.intersection(names)), number, used, names))
    return max(found, key=lambda header: header.known, default=None)


def table_rows(path: Path, lines: Iterable[str], header: Header) -> Iterator[tuple[int, list[str]]]:
    """The rows under the header that are not empty, each with its first line."""
    if twice := [name for name in COLUMNS if header.names.count(name) > 1]:
        message = f"two columns are called {twice[0]!r}; rename one"
        raise InvalidInput(message, f"{path}, line {header.line}")
    rows = csv.reader(
        islice(lines, header.line, None),
        delimiter=header.separator,
        skipinitialspace=not any(name.endswith("_start") for name in header.names),
        strict=True,
    )
    number = header.line + 1
    try:
        for cells in rows:
            # Two exports laid end to end repeat the header.
            if "".join(cells).strip() and not _is_header(cells, header):
                yield number, cells
            number = header.line + rows.line_num + 1
    except csv.Error as error:
        remedy = 'put a cell that starts with " in quotes, and double the quotes in it'
        raise InvalidInput(f"{error}; {remedy}", f"{path}, line {number}") from None


def _is_header(cells: list[str], header: Header) -> bool:
    return max(map(len, cells)) < 200 and aliased([*map(field_name, cells)]) == header.names


def row_fields(cells: list[str], header: Header) -> dict[str, object]:
    if extra := "".join(cells[len(header.names) :]).strip():
        remedy = f"put a cell that holds {header.separator!r} in quotes"
        raise InvalidInput(f"{excerpt(extra)} is past the header's columns; {remedy}")
    row = dict(zip(header.names, cells, strict=False))
    fields: dict[str, object] = {"text": row.pop("text", "")}
    blank = [end for end in ("subject", "object") if not row.get(end, "").strip()]
    if blank and {"subject", "object"} <= {*header.names}:
        raise InvalidInput("this cell is empty; fill it in, or delete the row", blank[0])
    # The offsets that `extract` writes count in the document, not in the row's sentence.
    with_offsets = "answered_by" not in header.names
    for name in COLUMNS.intersection(row):
        if not (cell := row[name].strip()):
            continue
        if not name.endswith(("_start", "_end")):
            fields[name] = cell
        elif with_offsets:
            whole = cell.removesuffix(".0")
            fields[name] = int(whole) if whole.isdecimal() and len(whole) < 12 else cell
    return fields
