"""Every command's way into a data file: telling its format, and giving its records."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from relground.errors import InvalidInput
from relground.formats import plain, semeval, tables
from relground.formats.datasets import entries, json_record
from relground.formats.files import at, check_decoded, decoded, numbered, raw_lines
from relground.formats.parquet import parquet_rows
from relground.formats.record import Record
from relground.schema import parse_json

JSON_LINES = (".jsonl", ".ndjson")
PARQUET = ".parquet"
_TABLES = (".csv", ".tsv")
_SUFFIXES = (".txt", ".md", ".json", *JSON_LINES, *_TABLES, PARQUET)
_JSON_START = re.compile(r'\s*(\{\s*("|$)|\[\s*(\{|$))')
_HEAD_LINES = 30

T = TypeVar("T")
# Takes the error of one bad record. If it returns, reading goes on.
OnBad = Callable[[InvalidInput], object]

log = logging.getLogger("relground")


def stop(error: InvalidInput) -> None:
    raise error


def data_files(paths: Iterable[Path]) -> list[Path]:
    """Each file itself, and each folder's data files, at any depth and in order."""
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        inside = (file for file in sorted(path.rglob("*")) if file.is_file())
        # Tools keep their own notes in files like .DS_Store and _SUCCESS.
        shown = [f for f in inside if not any(p[0] in "._" for p in f.relative_to(path).parts)]
        if not (known := [file for file in shown if file.suffix.lower() in _SUFFIXES]):
            raise InvalidInput(f"it holds no {', '.join(_SUFFIXES)} file; name files", str(path))
        if others := sorted({*shown} - {*known}):
            log.warning("passed over %d files of other kinds, such as %s", len(others), others[0])
        files += known
    return files


def read_records(path: Path, *, by_paragraph: bool = False, bad: OnBad = stop) -> Iterator[Record]:
    if path.suffix.lower() == PARQUET:
        return parquet_records(path, None, bad)
    return parse_records(path, raw_lines(path), by_paragraph=by_paragraph, bad=bad)


def parse_records(
    path: Path, content: Iterable[str], *, by_paragraph: bool = False, bad: OnBad = stop
) -> Iterator[Record]:
    rest, suffix = iter(content), path.suffix.lower()
    head = [*islice(rest, _HEAD_LINES)]
    first = next((line for _, line in numbered(head)), "")
    lines: Iterable[str] = chain(head, rest)
    named_json = suffix in (".json", *JSON_LINES)
    is_json = named_json or (suffix not in _TABLES and bool(_JSON_START.match(first)))
    is_array = first.lstrip().startswith("[")
    if is_json and not is_array and (suffix in JSON_LINES or _is_whole(first)):
        yield from json_lines_records(path, lines, 1, bad)
        return
    # Further down in prose, a line could look like a header by chance.
    lines, header = (
        decoded(path, lines),
        tables.find_header(head if suffix in _TABLES else head[:3]),
    )
    if is_json:
        with at(path, ""):
            value = _json("".join(lines))
        yield from _json_records(path, str(path), "", value, bad)
    elif header and (suffix in _TABLES or (header.known > 1 and suffix != ".md")):
        rows = tables.table_rows(path, lines, header)
        for number, cells in rows:
            read = partial(_table_record, f"{path}:{number}", cells, header)
            yield from _guarded(path, f"line {number}", read, bad)
    elif suffix in _TABLES:
        list(decoded(path, head))  # Another encoding would be the likelier cause.
        remedy = "name the columns text and, for pairs, subject, object and relation"
        raise InvalidInput(f"there is no header with a text column; {remedy}", f"{path}, line 1")
    elif any(map(semeval.SENTENCE.match, head)):
        yield from semeval.semeval_records(path, lines)
    else:
        yield from (plain.paragraphs if by_paragraph else plain.whole_text)(path, lines)


def json_lines_records(
    path: Path, lines: Iterable[str], start: int, bad: OnBad
) -> Iterator[Record]:
    for number, line in numbered(lines, start):
        place = f"line {number}"
        for value in _guarded(path, place, partial(_json, line), bad):
            yield from _json_records(path, f"{path}:{number}", place, value, bad)


def parquet_records(path: Path, wanted: range | None, bad: OnBad) -> Iterator[Record]:
    for number, row in parquet_rows(path, wanted):
        read = partial(json_record, f"{path}#{number}", row)
        yield from _guarded(path, f"row {number}", read, bad)


def _json_records(
    path: Path, source: str, place: str, value: object, bad: OnBad
) -> Iterator[Record]:
    if (listed := entries(value)) is None:
        yield from _guarded(path, place, partial(json_record, source, value), bad)
        return
    for number, entry in enumerate(listed, 1):
        read = partial(json_record, f"{source}#{number}", entry)
        yield from _guarded(path, f"{place}, record {number}".removeprefix(", "), read, bad)


def _table_record(source: str, cells: list[str], header: tables.Header) -> Record:
    return json_record(source, tables.row_fields(cells, header))


def _guarded(path: Path, place: str, read: Callable[[], T], bad: OnBad) -> list[T]:
    try:
        with at(path, place):
            return [read()]
    except InvalidInput as error:
        bad(error)
        return []


def _json(text: str) -> object:
    check_decoded(text)
    return parse_json(text)


def _is_whole(line: str) -> bool:
    with suppress(InvalidInput):
        return isinstance(_json(line), dict)
    return False
