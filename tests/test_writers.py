import csv
import json
import os
import pty
import subprocess
from html.parser import HTMLParser

import pytest
import rdflib

from conftest import run, write_lines
from relground.cli import progress
from relground.formats.record import Record
from relground.formats.writing import Merging, write_results
from relground.schema import Document
from relground.streaming import extracted
from servers import RELGROUND

ODD = '=<b>"Z\\oë\x1b[2J,;>'
TEXTS = [
    "Kofi Lind was born in Accra. Kofi Lind married Mei Oduya.",
    "Kofi\nLind was born in ACCRA. Mei Oduya married Kofi Lind.",
    "Kofi Lind was born in Accra.",
]
RELATIONS = ["born_in", "spouse_of"]
MERGING = Merging({"spouse_of"}, 2)


@pytest.fixture
def written(extractor, tmp_path):
    """Writes the texts, and one whose subject, type and relation are all hard to write."""
    extractor.rules.add([{"relation": ODD, "pattern": "SUBJ pokes OBJ", "match": "exact"}])
    odd = Document(text=f"{ODD} pokes Bo", entities=[{"text": ODD, "type": ODD}, {"text": "Bo"}])
    documents = [*(Document(text=text) for text in TEXTS), odd]
    records = [Record(f"doc{n}", document) for n, document in enumerate(documents)]

    def write(format_, merge=None):
        found = extracted(extractor, records, relations=[*RELATIONS, ODD])
        write_results(found, format_, tmp_path / "out", merge)
        return tmp_path / "out"

    return write


def rows(file):
    with file.open(newline="", encoding="utf-8-sig") as stream:
        return [*csv.DictReader(stream)]


def test_merging_counts_a_fact_however_it_is_cased_or_turned(written):
    born, married, _ = map(json.loads, written("jsonl", MERGING).read_text().splitlines())
    assert (born["subject"]["text"], born["count"], born["documents"]) == ("Kofi Lind", 3, 3)
    assert (married["relation"], married["count"]) == ("spouse_of", 2)
    best, second = born["evidence"]
    assert born["score"] == best["score"] >= second["score"]
    assert best["sentence"][best["object"]["start"] : best["object"]["end"]] == "Accra"


@pytest.mark.parametrize(("merge", "count"), [(None, 6), (MERGING, 3)])
def test_no_csv_cell_is_a_formula(written, merge, count):
    table = rows(written("csv", merge))
    assert (len(table), table[-1]["subject"], table[-1]["relation"]) == (
        count,
        f"'{ODD}",
        f"'{ODD}",
    )
    assert not any(cell.startswith("=") for row in table for cell in row.values())


@pytest.mark.parametrize("merge", [None, MERGING])
def test_turtle_parses_to_the_same_facts(written, merge):
    graph = rdflib.Graph().parse(data=written("ttl", merge).read_text(), format="turtle")
    query = """SELECT ?name (SUM(?count) AS ?all) {
        ?s ?p ?o . ?o rdfs:label ?name . [] rdf:subject ?s ; rdf:object ?o ; rg:count ?count .
        FILTER (?p = <urn:relground:relation:born_in>) } GROUP BY ?name"""
    assert ("Accra", 3) in [(str(name), int(count)) for name, count in graph.query(query)]
    assert rdflib.Literal(ODD) in graph.objects(None, rdflib.RDFS.label)


@pytest.mark.parametrize(("merge", "count"), [(None, 6), (MERGING, 3)])
def test_neo4j_has_each_node_once_and_no_line_break_in_a_cell(written, merge, count):
    folder = written("neo4j", merge)
    nodes, links = rows(folder / "nodes.csv"), rows(folder / "relationships.csv")
    assert len(nodes) == len({node["key:ID"] for node in nodes}) == 5
    assert {link[end] for link in links for end in (":START_ID", ":END_ID")} == {
        n["key:ID"] for n in nodes
    }
    assert {node["name"]: node[":LABEL"] for node in nodes}.items() >= {
        ODD: "Entity",
        "Accra": "Entity;LOC",
    }.items()
    assert len(links) == count == (folder / "relationships.csv").read_text().count("\n") - 1


def test_the_report_holds_text_as_text_and_loads_nothing(written):
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(written("html", MERGING).read_text())
    assert tags == {*"html meta title style h1 table tr th td small p mark".split()}
    assert texts.count(ODD) == 3


def test_a_table_passes_no_control_character_to_the_terminal(written):
    assert "\x1b" not in written("table").read_text()


def test_a_terminal_gets_a_table_and_a_pipe_json(tmp_path):
    file = write_lines(tmp_path / "a.jsonl", [{"id": 7, "text": TEXTS[2], "author": "me"}])
    assert json.loads(run("extract", tmp_path).stdout)["id"] == 7
    ours, theirs = pty.openpty()
    subprocess.run([*RELGROUND, "extract", file.name], stdout=theirs, cwd=tmp_path, check=True)
    shown = os.read(ours, 10_000).decode()
    os.close(ours), os.close(theirs)
    assert "Kofi Lind born_in Accra" in " ".join(shown.split())
    assert "is also an input" in run("extract", tmp_path, "--out", tmp_path / "out.csv").stderr


def test_progress_shows_only_for_long_work(capsys, monkeypatch):
    assert [*progress.counted("ab", "letters")] == ["a", "b"]
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "QUIET_SECONDS", -1)
    list(progress.counted("ab", "letters", 2))
    assert capsys.readouterr() == ("", "1 of 2 letters in 0 s\n")
