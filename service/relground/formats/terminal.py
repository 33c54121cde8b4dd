"""Facts as a table for a person to read."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from relground.formats.facts import Fact

_ROWS_AT_A_TIME = 50
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")  # A terminal obeys these.


def write_table(facts: Iterable[Fact], out: TextIO, counted: bool = False) -> None:
    console, rest, any_found = Console(file=out), iter(facts), False
    while part := [*islice(rest, _ROWS_AT_A_TIME)]:
        names = ["subject", "relation", "object", "score", *["count"] * counted, "rule", "source"]
        table = Table(*(Column(name, overflow="fold") for name in names), box=box.SIMPLE_HEAD)
        for one in part:
            why = one.evidence[0]
            cells = [one.subject.text, one.relation, one.object.text, f"{one.score:.2f}"]
            cells += [*[str(one.count)] * counted, why.rule or "", why.source]
            table.add_row(*(Text(_CONTROL.sub(" ", cell)) for cell in cells))
        console.print(table)
        any_found = True
    if not any_found:
        console.print("No relation was found.")
