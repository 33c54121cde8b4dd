"""Choosing the writer for `extract`'s results."""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple, TextIO

from relground.errors import InvalidInput
from relground.formats import graphs, report, rows, terminal
from relground.formats.facts import Fact, Found, facts, merged
from relground.formats.files import make_folder, output

Format = Literal["table", "jsonl", "csv", "ttl", "html", "neo4j"]

BY_SUFFIX: dict[str, Format] = {".csv": "csv", ".ttl": "ttl", ".html": "html", ".htm": "html"}


class Merging(NamedTuple):
    symmetric: Collection[str]
    evidence: int


def write_results(found: Found, format_: Format, out: Path | None, merge: Merging | None) -> None:
    """The output is opened before `found` is read, so a bad path costs no work."""

    def all_facts() -> Iterable[Fact]:
        return merged(found, *merge) if merge else facts(found)

    if format_ == "neo4j":
        if not out:
            raise InvalidInput("Neo4j's importer takes two files; give a folder", "--out")
        make_folder(out)
        with output(out / "nodes.csv") as nodes, output(out / "relationships.csv") as links:
            graphs.write_neo4j(all_facts(), nodes, links)
        return
    writers: dict[Format, Callable[[Iterable[Fact], TextIO], None]] = {
        "table": partial(terminal.write_table, counted=bool(merge)),
        "jsonl": rows.write_fact_lines,
        "csv": rows.write_fact_rows,
        "ttl": graphs.write_turtle,
        "html": report.write_report,
    }
    unmerged = {"jsonl": rows.write_documents, "csv": rows.write_triple_rows}
    # Without the mark, Excel reads a CSV file in the system's code page.
    with output(out, marked=format_ == "csv") as stream:
        if format_ in unmerged and not merge:
            unmerged[format_](found, stream)
        else:
            writers[format_](all_facts(), stream)
