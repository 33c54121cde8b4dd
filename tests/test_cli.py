import csv
import json
import os
import socket

import pytest

from conftest import pair, run, write_lines

BIRTH = "Kofi Lind was born in Accra."


def test_extract_reads_text_files_and_lines(tmp_path):
    (tmp_path / "a.txt").write_bytes(f"Notes\r\n\r\n{BIRTH}".encode())
    write_lines(tmp_path / "b.jsonl", [{"text": "Nothing."}, {"text": BIRTH}])
    done = run("extract", "a.txt", "b.jsonl", "-", "--text", BIRTH, input=BIRTH, cwd=tmp_path)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [
        (line["source"], [t["subject"]["start"] for t in line["triples"]]) for line in lines
    ] == [
        ("--text", [0]),
        ("a.txt", [9]),
        ("b.jsonl:1", []),
        ("b.jsonl:2", [0]),
        ("-", [0]),
    ]


def test_csv_keeps_text_as_text(tmp_path):
    run("extract", "--text", f"=1+1 {BIRTH}", "--out", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8-sig") as file:
        (row,) = [row for row in csv.DictReader(file) if row["subject"] == "Kofi Lind"]
    assert (row["relation"], row["object"], row["sentence"]) == (
        "born_in",
        "Accra",
        f"'=1+1 {BIRTH}",
    )


def test_a_failure_names_its_line_and_keeps_the_older_output(tmp_path):
    write_lines(
        tmp_path / "in.jsonl", [{"text": BIRTH}, {"text": "a", "entities": [{"text": "b"}]}]
    )
    (tmp_path / "out").write_text("older")
    done = run("extract", "in.jsonl", "--out", "out", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.startswith("error: in.jsonl:2, entities[0]: 'b' is not in the text")
    assert {path.name for path in tmp_path.iterdir()} == {"in.jsonl", "out"}
    assert (tmp_path / "out").read_text() == "older"


def test_a_failure_in_a_pair_names_its_column(tmp_path):
    (tmp_path / "in.csv").write_text(f"text,subject,object\n{BIRTH},Kofi Lind,Lagos\n")
    done = run("extract", "in.csv", cwd=tmp_path)
    assert done.stderr.startswith("error: in.csv:2, object: 'Lagos' is not in the text")


def test_rules_and_terms_are_stored_exported_and_imported(tmp_path):
    first, second = ("--rules-db", tmp_path / "1.db"), ("--rules-db", tmp_path / "2.db")
    added = run("rules", "add", "treats", "SUBJ-DRUG treats OBJ-DRUG", "--exact", *first)
    assert "nothing finds the type DRUG" in added.stderr
    run("rules", "export", "--out", tmp_path / "rules.jsonl", *first)
    assert json.loads((tmp_path / "rules.jsonl").read_text())["match"] == "exact"
    run("rules", "import", tmp_path / "rules.jsonl", *second)
    run("terms", "set", "drug", "-", *second, input="naloxone\r\n\r\nheroin\r\n")
    found = json.loads(run("extract", "--text", "Naloxone treats heroin overdose.", *second).stdout)
    assert [triple["relation"] for triple in found["triples"]] == ["treats"]
    run("rules", "remove", added.stdout.split()[0], *first)
    assert run("rules", "list", *first).stdout == ""


def test_evaluate_with_a_rule_file(tmp_path):
    sued = pair("Ann sued Bob.", "Ann", "Bob") | {"relation": "[red]sued"}
    data = write_lines(
        tmp_path / "data", [pair(BIRTH, "Kofi Lind", "Accra") | {"relation": "born_in"}, sued]
    )
    rules = write_lines(tmp_path / "rules", [{"relation": "[red]sued", "pattern": "SUBJ sued OBJ"}])
    result = json.loads(run("evaluate", "--data", data, "--json").stdout)
    assert (result["precision"], result["recall"], result["relations"]["born_in"]["f1"]) == (
        1,
        0.5,
        1,
    )
    table = run("evaluate", "--data", data, "--rules", rules).stdout
    assert ["[red]sued", "1.000", "1.000", "1.000", "1"] in map(str.split, table.splitlines())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "absent"], "cannot read absent/manifest.json"),
        (["--device", "cuda"], "no CUDA provider"),
        (["--host", "my host"], "is no IP address"),
        (["--rules-db", "mysql://user:secret@localhost/db"], "cannot keep rules in 'mysql'; give"),
    ],
)
def test_serve_stops_with_one_clear_error(options, message):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    done = run("serve", "--port", port, *options, timeout=60)
    assert done.returncode != 0
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_serve_says_that_its_port_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run(
            "serve", env=os.environ | {"RELGROUND_PORT": str(taken.getsockname()[1])}, timeout=60
        )
    assert "Address already in use" in done.stderr
