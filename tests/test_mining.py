"""`rules mine`, `rules check`, and the corpus files that they and training read."""

import csv
import io
import json

import pytest

from conftest import pair, run, write_lines
from relground import InvalidInput, limits
from relground.formats.corpus import read_corpus
from relground.formats.rules import read_rules
from relground.rules.stems import stemmed

TEXT = """Mei Oduya founded Brightwell Labs. Kofi Lind founded Northgate Systems.
=Ana Ruiz founded the Tessel Group.

Mei Oduya greets Kofi Lind. Ana Ruiz greeted Tom Berg. Tom Berg greeted Mei Oduya.
Kofi Lind flew to Accra.
"""
HEADER = "relation,swap,symmetric,pattern,count,suggestion,example,variants\n"


def mined(*arguments):
    done = run("rules", "mine", *arguments)
    assert done.returncode == 0, done.stderr
    return list(csv.DictReader(io.StringIO(done.stdout)))


def test_mining_groups_counts_and_suggests(tmp_path):
    (tmp_path / "text").write_text(TEXT)
    founded, greeted = mined("--corpus", tmp_path / "text")
    assert founded == {
        "relation": "",
        "swap": "",
        "symmetric": "",
        "pattern": "OBJ-PERSON founded SUBJ-ORG",  # Turned, to read as its suggestion does.
        "count": "3",
        "suggestion": "founded_by",
        "example": "[Kofi Lind] founded [Northgate Systems].",
        "variants": "OBJ-PERSON founded the SUBJ-ORG",
    }
    assert (greeted["pattern"], greeted["count"]) == ("SUBJ-PERSON greeted OBJ-PERSON", "3")
    assert (greeted["variants"], greeted["suggestion"]) == ("SUBJ-PERSON greets OBJ-PERSON", "")


def test_given_pairs_keep_their_order_and_examples_stay_text(tmp_path):
    corpus = write_lines(
        tmp_path / "pairs", [pair("=1 kettle * SUBJ lid", "lid", "kettle", "A", "B")]
    )
    (row,) = mined("--corpus", corpus, "--min-count", 1)
    assert (row["pattern"], row["example"]) == (
        r"OBJ-B \* subj SUBJ-A",
        "'=1 [kettle] * SUBJ [lid]",
    )


def test_mining_spares_a_file_that_may_hold_labels(tmp_path):
    (tmp_path / "out.csv").write_text("labels")
    done = run("rules", "mine", "--corpus", "-", "--out", tmp_path / "out.csv", input=TEXT)
    assert (done.returncode, (tmp_path / "out.csv").read_text()) == (2, "labels")


def test_near_duplicates_keep_their_voice_and_polarity():
    assert stemmed("was caused by the".split()) == stemmed("are caused by".split())
    wordings = ["has caused", "is caused", "is caused by", "is not caused by"]
    assert len({stemmed(text.split()) for text in wordings}) == 4


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("top", ["", "\ufeffMy patterns\r\n\r\n", "[draft]\n"])
def test_a_filled_in_table_is_a_rule_file(tmp_path, separator, top):
    rows = [
        ["Example", "Pattern", "SWAP", "Relation", "variants", "symmetric", "my notes"],
        ['{a}, "b"; c', "SUBJ-X after OBJ", "X", " causes", "SUBJ-X , after OBJ || SUBJ-X on OBJ"],
        ["", "SUBJ and OBJ", "", "", "", "", "skip"],
        [""] * 7,
        ["", "SUBJ meets OBJ", "FALSE", "met", "", "yes"],
    ]
    with (tmp_path / "rules").open("w", newline="", encoding="utf-8") as file:
        file.write(top)
        csv.writer(file, delimiter=separator).writerows(rows)
    assert [(r.relation, r.pattern, r.symmetric) for r in read_rules(tmp_path / "rules")] == [
        ("causes", "OBJ-X after SUBJ", False),
        ("causes", "OBJ-X , after SUBJ", False),
        ("causes", "OBJ-X on SUBJ", False),
        ("met", "SUBJ meets OBJ", True),
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (",,,SUBJ met OBJ,3,met", "no row has a relation; fill in"),
        ("met,maybe,,SUBJ met OBJ", "line 2, swap: 'maybe' is no mark"),
        ("met,,,SUBJ met", "line 2, pattern: 'SUBJ met' has no OBJ"),
    ],
)
def test_a_table_that_is_filled_in_wrongly(tmp_path, row, message):
    (tmp_path / "rules").write_text(HEADER + row)
    with pytest.raises(InvalidInput, match=message):
        read_rules(tmp_path / "rules")


def test_check_reports_coverage_conflicts_and_precision(tmp_path):
    patterns = [
        ("sold", "SUBJ sold the OBJ"),
        ("gave", "SUBJ * the OBJ"),
        ("sold", "SUBJ-SHOP auctioned the OBJ"),
        ("sold", "SUBJ pawned OBJ"),
        ("founded_by", "SUBJ founded OBJ"),
    ]
    rules = write_lines(tmp_path / "rules", [{"relation": r, "pattern": p} for r, p in patterns])
    labels = [
        ("sold the", "sold"),
        ("sold the", "sold"),
        ("auctioned the", "gave"),
        ("saw a", None),
    ]
    pairs = [pair(f"Ada {text} canoe.", "Ada", "canoe") | {"relation": r} for text, r in labels]
    arguments = (
        "rules",
        "check",
        "--corpus",
        write_lines(tmp_path / "pairs", pairs),
        "--rules",
        rules,
    )
    found = json.loads(run(*arguments, "--json").stdout)
    assert (found["pairs"], found["matched"]) == (4, 3)
    assert [(r["matches"], r["held_back"], r["precision"]) for r in found["rules"]] == [
        (2, 0, 1.0),
        (3, 0, 1 / 3),
        (0, 1, None),
        (0, 0, None),
        (0, 0, None),
    ]
    ids = [rule["id"] for rule in found["rules"]]
    assert found["conflicts"] == [
        {"rules": ids[:2], "pairs": 2, "example": "[Ada] sold the [canoe]."}
    ]
    shown = run(*arguments).stdout
    assert "never matches: 'SUBJ pawned OBJ' (sold)\n" in shown
    assert "nothing finds the type SHOP" in shown
    assert "reads founded_by backwards" in shown


def test_check_takes_the_stored_rules_and_terms(tmp_path):
    store = "--rules-db", tmp_path / "rules.db"
    assert run("rules", "check", "--corpus", "-", *store, input=TEXT).returncode == 2
    run("terms", "set", "BOAT", "-", *store, input="canoe")
    run("rules", "add", "sold", "SUBJ sold the OBJ-BOAT", *store)
    done = run(
        "rules", "check", "--corpus", "-", "--json", *store, input="Tom Berg sold the canoe."
    )
    assert [rule["matches"] for rule in json.loads(done.stdout)["rules"]] == [1]


def test_a_corpus_folder_holds_text_documents_and_pairs(tmp_path):
    (tmp_path / "a.TXT").write_bytes(b"\xef\xbb\xbf2024 was long.\r\nIt went on.\r\n\r\nThe end.")
    (tmp_path / "deeper").mkdir()
    write_lines(tmp_path / "deeper" / "b.jsonl", [{"text": "A document."}])
    write_lines(tmp_path / "c.jsonl", [pair("Ada met Bram.", "Ada", "Bram")])
    (tmp_path / "d.txt").write_text('1\t"<e1>Cleo</e1> met <e2>Dov</e2>."\n')
    (tmp_path / "picture.png").write_bytes(b"\x89PNG")
    corpus = read_corpus(tmp_path)
    texts = [sourced.document.text for sourced in corpus.documents]
    assert texts == ["2024 was long.\r\nIt went on.\r\n", "The end.", "A document."]
    assert [one.text for one in corpus.instances] == ["Ada met Bram.", "Cleo met Dov."]


def test_text_longer_than_a_document_is_split_at_lines(tmp_path):
    text = ("word " * 199 + "end.\n") * (limits.TEXT_CHARACTERS // 1000 + 5)
    (tmp_path / "long").write_text(text)
    parts = [sourced.document.text for sourced in read_corpus(tmp_path / "long").documents]
    assert (len(parts), "".join(parts)) == (2, text)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,body\n1,Ada met Bram.", "there is no header with a text column"),
        ("a", '[{"token": ["Ada"]}]', "record 1, text: this field is required"),
        ("a.jsonl", 'My notes\n{"text": "Ada met Bram."}', "line 1: this is not valid JSON"),
        ("a.txt", 'My pairs\n1 "<e1>Ada</e1> met <e2>Bram</e2>."', "line 1"),
        ("a.txt", "\n \n", "it holds no text"),
    ],
)
def test_other_data_is_not_taken_for_text(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InvalidInput, match=message):
        read_corpus(tmp_path / name)
