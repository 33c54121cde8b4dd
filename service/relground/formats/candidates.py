"""The table of mined patterns, which a person fills in and passes back as a rule file."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TextIO

from relground.errors import InvalidInput, excerpt
from relground.formats.files import table_writer
from relground.results import MinedPattern
from relground.rules.pattern import Pattern

COLUMNS = ("relation", "swap", "symmetric", "pattern", "count", "suggestion", "example", "variants")
# Mined patterns have a space between any two symbols, so none holds this.
_BETWEEN_VARIANTS = "||"
_MARKS = dict.fromkeys("x y yes true 1".split(), True) | dict.fromkeys(
    "n no false 0".split(), False
)


def write_candidates(candidates: Iterable[MinedPattern], out: TextIO) -> None:
    write = table_writer(out, COLUMNS)
    for one in candidates:
        variants = f" {_BETWEEN_VARIANTS} ".join(one.variants)
        write(["", "", "", one.pattern, one.count, one.suggestion, one.example, variants])


def rules_of_row(row: Mapping[str, str]) -> Iterator[dict[str, object]]:
    """The fields of a row's rules: none while its relation is blank."""
    if not row.get("relation"):
        return
    swap, symmetric = (_is_marked(row, column) for column in ("swap", "symmetric"))
    variants = filter(str.strip, row.get("variants", "").split(_BETWEEN_VARIANTS))
    for text in [row.get("pattern", ""), *variants]:
        pattern = Pattern.parse(text).swapped().text if swap else text.strip()
        yield {"relation": row["relation"], "pattern": pattern, "symmetric": symmetric}


def _is_marked(row: Mapping[str, str], column: str) -> bool:
    mark = row.get(column) or "no"
    if mark.lower() not in _MARKS:
        raise InvalidInput(f"{excerpt(mark)} is no mark; write x, or leave it blank", column)
    return _MARKS[mark.lower()]
