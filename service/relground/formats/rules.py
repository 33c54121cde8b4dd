"""Rule files: our JSON Lines, NERO's `pattern.json`, two-column CSV, and mined patterns."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from relground.errors import InvalidInput, excerpt
from relground.formats import candidates
from relground.formats.files import SEPARATORS, at, numbered, read_lines
from relground.rules.rule import Rule
from relground.schema import NewRule, parse
from relground.text.tokens import BRACKETS

Placed = Iterator[tuple[str, object]]
Rows = list[tuple[int, list[str]]]

_SLOT = re.compile(r"\b(SUBJ|OBJ)\b")
_MINED_HEADER = re.compile(r"^(?=.*relation)(?=.*pattern)[^{\n]*$", re.IGNORECASE | re.MULTILINE)


def read_rules(path: Path) -> list[NewRule]:
    return parse_rules(path, "".join(read_lines(path)))


def parse_rules(path: Path, content: str) -> list[NewRule]:
    starts = [line.lstrip()[0] for _, line in numbered(content.splitlines())]
    read = _json_list if starts[:1] == ["["] else _json_lines if "{" in starts else _table
    rules = []
    for place, fields in _filled_in(path, content) or read(path, content):
        with at(path, place):
            rules.append(parse(NewRule, fields))
            Rule.of(rules[-1])
    if not rules:
        example = '{"relation": "acquired", "pattern": "SUBJ acquired OBJ"}'
        raise InvalidInput(f"the file holds no rule; write one a line, as {example}", str(path))
    return rules


def rule_lines(rules: Iterable[Rule]) -> Iterator[str]:
    """JSON Lines that `read_rules` reads back, without the settings left at their defaults."""
    for rule in rules:
        yield rule.as_new().model_dump_json(exclude_defaults=True) + "\n"


def _json_lines(path: Path, content: str) -> Placed:
    for number, line in numbered(io.StringIO(content, newline="")):
        yield f"line {number}", line.rstrip().encode()


def _json_list(path: Path, content: str) -> Placed:
    try:
        entries = json.loads(content)
    except json.JSONDecodeError as error:
        message = f"this is not valid JSON ({error.msg}); correct it"
        raise InvalidInput(message, f"{path}, line {error.lineno}") from None
    for number, entry in enumerate(entries, 1):
        match entry:
            case [relation, str(pattern)]:
                words = (BRACKETS.get(word, word) for word in pattern.split())
                yield f"rule {number}", {"relation": relation, "pattern": " ".join(words)}
            case dict():
                yield f"rule {number}", entry
            case _:
                message = f"{excerpt(entry)} is no rule; write [relation, pattern]"
                raise InvalidInput(message, f"{path}, rule {number}")


def _filled_in(path: Path, content: str) -> list[tuple[str, object]]:
    """The rules of a table of mined patterns, which its header tells from any other file."""
    for separator in SEPARATORS if _MINED_HEADER.search(content) else ():
        rows = _rows(path, content, separator)
        for start, (_, cells) in enumerate(rows):
            header = [cell.lower() for cell in cells]
            if {"relation", "pattern"} < {*header} & {*candidates.COLUMNS}:
                return _labelled_rows(path, header, rows[start + 1 :])
    return []


def _labelled_rows(path: Path, header: list[str], rows: Rows) -> list[tuple[str, object]]:
    placed: list[tuple[str, object]] = []
    for number, cells in rows:
        with at(path, f"line {number}"):
            row = dict(zip(header, cells, strict=False))
            placed += ((f"line {number}", rule) for rule in candidates.rules_of_row(row))
    if not placed:
        remedy = "fill in the relation column for the patterns that you want"
        raise InvalidInput(f"no row has a relation; {remedy}", str(path))
    return placed


def _table(path: Path, content: str) -> Placed:
    """Rows of a relation and a pattern, in either order. Titles and a header may come first."""
    readings = (_rows(path, content, separator) for separator in SEPARATORS)
    filled = ([(n, [*filter(None, cells)]) for n, cells in rows] for rows in readings)
    rows = max(filled, key=_whole_rules)
    headers = [n for n, (_, cells) in enumerate(rows) if _is_header(cells)]
    titles = (n for n, (_, cells) in enumerate(rows) if len(cells) > 1 or _SLOT.search(cells[0]))
    for number, cells in rows[headers[0] if headers else next(titles, 0) :]:
        if len(cells) != 2:
            raise InvalidInput(
                f"expected a relation and a pattern, but found {excerpt(cells)}; "
                "keep two columns, and quote a pattern that holds the separator",
                f"{path}, line {number}",
            )
        if not _is_header(cells):
            relation, pattern = sorted(cells, key=lambda cell: bool(_SLOT.search(cell)))
            yield f"line {number}", {"relation": relation, "pattern": pattern}


def _rows(path: Path, content: str, separator: str) -> Rows:
    reader = csv.reader(
        io.StringIO(content, newline=""), delimiter=separator, skipinitialspace=True
    )
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InvalidInput(f"this is not valid CSV ({error}); correct it", str(path)) from None
    return [(number, cells) for number, cells in rows if any(cells)]


def _whole_rules(rows: Rows) -> int:
    """How many rows split into a one-word name and a pattern with both slots, or are a header."""
    return sum(
        _is_header(cells)
        or (
            sorted(len(_SLOT.findall(cell)) for cell in cells) == [0, 2]
            and not any(mark in min(cells, key=lambda c: bool(_SLOT.search(c))) for mark in ";\t|")
        )
        for _, cells in rows
    )


def _is_header(cells: list[str]) -> bool:
    return sorted(cell.lower() for cell in cells) == ["pattern", "relation"]
