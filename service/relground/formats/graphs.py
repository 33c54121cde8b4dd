"""Facts as a graph: Turtle, and the two tables of Neo4j's importer."""

import csv
import json
from collections.abc import Iterable
from typing import TextIO
from urllib.parse import quote

from relground.formats.facts import Fact, Node

_PREFIXES = """@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix rg: <urn:relground:> .
"""


def write_turtle(facts: Iterable[Fact], out: TextIO) -> None:
    """Each fact is asserted, and also described as an `rdf:Statement` with its evidence."""
    out.write(_PREFIXES)
    for one in facts:
        subject, object_ = (_iri("entity", node.key) for node in (one.subject, one.object))
        relation = _iri("relation", one.relation)
        out.write(f"\n{subject} {relation} {object_} .\n")
        for iri, node in ((subject, one.subject), (object_, one.object)):
            kind = f" ; a {_iri('type', node.type)}" if node.type else ""
            out.write(f"{iri} rdfs:label {_literal(node.text)}{kind} .\n")
        evidence = ",\n    ".join(
            f"[ rg:source {_literal(own.source)} ; rg:sentence {_literal(own.sentence)} ]"
            for own in one.evidence
        )
        out.write(
            f"[] a rdf:Statement ; rdf:subject {subject} ; rdf:predicate {relation} ;\n"
            f"  rdf:object {object_} ; rg:score {one.score:.4f} ; rg:count {one.count} ;\n"
            f"  rg:evidence {evidence} .\n"
        )


def _iri(kind: str, name: str) -> str:
    return f"<urn:relground:{kind}:{quote(name, safe='')}>"


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # Turtle has all of JSON's escapes.


def write_neo4j(facts: Iterable[Fact], nodes: TextIO, relationships: TextIO) -> None:
    """Cells are as the importer must store them, so none is escaped for a spreadsheet."""
    node_rows, rows = (csv.writer(out, lineterminator="\n") for out in (nodes, relationships))
    node_rows.writerow(["key:ID", "name", "type", ":LABEL"])
    rows.writerow(":START_ID :TYPE :END_ID score:float count:int source sentence".split())
    written: set[str] = set()

    def key(node: Node) -> str:
        if (own := node.key) not in written:
            written.add(own)
            labels = ["Entity", *filter(str.isidentifier, [node.type or ""])]
            node_rows.writerow([own, _one_line(node.text), node.type, ";".join(labels)])
        return own

    for one in facts:
        said = key(one.subject), _one_line(one.relation), key(one.object), one.score, one.count
        rows.writerow([*said, *map(_one_line, (one.evidence[0].source, one.evidence[0].sentence))])


def _one_line(text: str) -> str:
    return " ".join(text.split())  # By default, the importer refuses a line break in a cell.
