"""Every data format gives the same pair, however it was saved."""

import json

import pytest

from conftest import run
from relground import InvalidInput, limits
from relground.formats.corpus import read_corpus
from relground.formats.instances import read_instances
from relground.formats.reading import data_files, read_records

TEXT = "Zoë Lind (41) was born in Accra."
TOKENS = "Zoë Lind -LRB- 41 -RRB- was born in Accra .".split()
BORN = [(TEXT, "Zoë Lind", "born_in", "Accra")]
BOTH_WAYS = [*BORN, (TEXT, "Accra", "no_relation", "Zoë Lind")]
TACRED = {"subj_start": 0, "subj_end": 1, "obj_start": 8, "obj_end": 8, "relation": "born_in"}
OPENNRE = {"token": TOKENS, "h": {"pos": [0, 2]}, "t": {"pos": [8, 9]}, "relation": "born_in"}
SPERT = {
    "tokens": TOKENS,
    "entities": [{"type": "Peop", "start": 0, "end": 2}, {"type": "Loc", "start": 8, "end": 9}],
    "relations": [{"type": "born_in", "head": 0, "tail": 1}],
}
DOCRED = {
    "title": "Lind",
    "sents": [TOKENS, ["Lind", "likes", "Accra", "."], ["Ghana", "is", "warm", "."]],
    "vertexSet": [
        [{"pos": [0, 2], "sent_id": 0, "type": "PER"}, {"pos": [0, 1], "sent_id": 1}],
        [{"pos": [8, 9], "sent_id": 0, "type": "LOC"}, {"pos": [2, 3], "sent_id": 1}],
        [{"pos": [0, 1], "sent_id": 2}],
    ],
    "labels": [{"h": 0, "t": 1, "r": "born_in", "evidence": [0]}, {"h": 1, "t": 2, "r": "in"}],
}


def task(shift=0, **relation):
    """Of Label Studio. With an emoji in front, UTF-16 offsets are one more than code points."""
    regions = [
        {
            "id": name,
            "type": "labels",
            "value": {"start": at + shift, "end": at + shift + len(name), "text": name},
        }
        for name, at in (("Zoë Lind", 0), ("Accra", 26))
    ]
    arrow = {"type": "relation", "from_id": "Zoë Lind", "to_id": "Accra", "labels": ["born_in"]}
    annotations = [{"result": [*regions, arrow | relation]}, {"result": [], "was_cancelled": True}]
    return {"data": {"text": "🎉.\n\n" * bool(shift) + TEXT}, "annotations": annotations}


def saved(folder, name, content):
    text = content if isinstance(content, str) else json.dumps(content)
    (folder / name).write_bytes(text.encode(errors="surrogateescape"))
    return folder / name


def pairs(path):
    return [
        (p.text, s, p.relation, o)
        for p in read_instances(path, labelled=True)
        for s, o in [[m.text or p.text[m.start : m.end] for m in (p.subject, p.object)]]
    ]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (
            {"Text": TEXT, "subject": "Zoë Lind", "object": "Accra", "label": "born_in", "x": 1},
            BORN,
        ),
        (
            {
                "tokens": TOKENS,
                "subject": {"token_start": 0, "token_end": 2},
                "object": {"token_start": 8, "token_end": 9},
                "relation": "born_in",
            },
            BORN,
        ),
        (TACRED | {"token": TOKENS, "subj_type": "PERSON"}, BORN),
        (TACRED | {"tokens": TOKENS, "subj_type": "O"}, BORN),
        (OPENNRE, BORN),
        (
            OPENNRE
            | {"text": TEXT, "h": {"pos": [26, 31]}, "t": {"pos": [0, 8]}, "relation": "NA"},
            BOTH_WAYS[1:],
        ),
        (
            {"born_in": [{"tokens": TOKENS, "h": ["z", "Q1", [[0, 1]]], "t": ["a", "Q2", [[8]]]}]},
            BORN,
        ),
        (SPERT, BOTH_WAYS),
        (DOCRED, [*BOTH_WAYS, ("Lind likes Accra.", "Accra", "no_relation", "Lind")]),
        (task(), BOTH_WAYS),
        (task(4), BOTH_WAYS),
        (task(5, from_id="Accra", to_id="Zoë Lind", direction="left"), BOTH_WAYS),
    ],
)
def test_json_formats_as_lines_and_as_one_value(tmp_path, record, expected):
    whole = record if "born_in" in record else [record]
    windows = "\ufeff" + json.dumps(whole, indent=1).replace("\n", "\r\n")
    for name, content in (
        ("a.jsonl", record),
        ("b.txt", record),
        ("c", whole),
        ("d.JSON", windows),
        ("e.jsonl", windows if whole != record else record),
    ):
        assert sorted(pairs(saved(tmp_path, name, content))) == sorted(expected)


def test_a_published_pair_that_overlaps_is_left_out_aloud(tmp_path, caplog):
    assert pairs(saved(tmp_path, "a.json", [OPENNRE | {"t": {"pos": [1, 2]}}, OPENNRE])) == BORN
    assert f"left out 1 pairs whose mentions overlap, first in {tmp_path}/a.json#1" in caplog.text


def test_facts_across_sentences_are_counted_aloud(tmp_path, caplog):
    read_instances(saved(tmp_path, "a.json", [DOCRED]))
    assert "left out 1 facts that no one sentence states" in caplog.text


def test_a_labelled_document_is_text_with_entities_in_a_corpus(tmp_path):
    (record,) = read_corpus(saved(tmp_path, "a.json", [SPERT])).documents
    assert [(m.start, m.end, m.type) for m in record.document.entities] == [
        (0, 8, "Peop"),
        (26, 31, "Loc"),
    ]
    assert len(read_corpus(tmp_path / "a.json", with_labels=True).instances) == 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,subject,object,relation\n{0},{1},{3},{2}\n"),
        (
            "a.CSV",
            "\ufeffMy text, labelled;;;\r\n;;;\r\nLabel; Object ;SUBJECT;Sentence\r\n"
            "{2};{3};{1};{0}\r\n;;;",
        ),
        ("a.csv", 'sep=;\rtext;subject;object;relation;;note\r\r"{0}"; {1} ;"{3}";{2};;ok\r'),
        (
            "a.txt",
            "text\tsubject\tobject\trelation\n{0}\t{1}\t{3}\t{2}\ntext\tsubject\tobject\trelation",
        ),
        (
            "a.tsv",
            "Text\tSubject\tSubject Start\tsubject-end\tobject\trelation\n"
            "{0}\t{1}\t0\t8.0\t{3}\t{2}",
        ),
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, name, content):
    assert pairs(saved(tmp_path, name, content.format(*BORN[0]))) == BORN


def test_a_table_of_documents_keeps_its_ids_and_commas(tmp_path):
    mail = saved(tmp_path, "a.csv", 'id,subject,text\n007,Re: hello,"One,\ntwo"\n8,,Three')
    lone = saved(tmp_path, "b.csv", 'Text\nOne, two\n"Say ""three"""')
    found = [
        (r.source[-7:], r.id, r.document.text) for own in (mail, lone) for r in read_records(own)
    ]
    assert found == [
        ("a.csv:2", "007", "One,\ntwo"),
        ("a.csv:4", "8", "Three"),
        ("b.csv:2", None, "One, two"),
        ("b.csv:3", None, 'Say "three"'),
    ]


HEADER = "text,subject,object,relation\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", HEADER + "A, b met C,A,C,met", "line 2: 'met' is past the header's columns"),
        ("a.csv", HEADER + '\n"A met C,A,C,met\nB,B,B,B', "line 3: unexpected end of data"),
        ("a.csv", HEADER + "A met C,,C,met", "line 2, subject: this cell is empty"),
        ("a.csv", HEADER + "A met A and C,A,C,met", "line 2, subject: 'A' occurs 2 times"),
        ("a.csv", HEADER + "A met C,A,C,met\nZo\udceb,A,C,met", "line 3: this is not UTF-8"),
        ("a.csv", "text,Text\na,b", "line 1: two columns are called 'text'"),
        ("a.jsonl", {"text": "a", "entites": []}, "line 1, entites: .* write 'entities'"),
        ("a.jsonl", {"text": "a"}, "line 1: this has no labelled entities"),
        ("a.json", [OPENNRE, OPENNRE | {"t": {"pos": [8, 11]}}], "record 2, t: .* of 10 tokens"),
        ("a.json", [{"tokens": TOKENS, "entities": SPERT["entities"]}], '"tokens" go with offsets'),
        (
            "a.json",
            [SPERT | {"relations": [{"type": "r", "head": -1, "tail": 0}]}],
            "-1 is no place",
        ),
        ("a.json", [task(labels=[])], "record 1, result: a relation has no label"),
        ("a.json", [task(9)], "the offsets of 'Zoë Lind' point at other words"),
        ("a.json", '[\n{"text": "a"},\n{"text": }]', "not valid JSON .* line 3"),
    ],
)
def test_a_bad_file_names_its_place_and_the_cause(tmp_path, name, content, message):
    with pytest.raises(InvalidInput, match=f"{name}.*{message}"):
        pairs(saved(tmp_path, name, content))


def test_prose_that_holds_a_table_stays_prose(tmp_path):
    text = "Notes\n\nSee the table.\n\nid,text\n1,Hello"
    assert [r.document.text for r in read_records(saved(tmp_path, "a.txt", text))] == [text]


def test_a_long_text_is_read_whole_in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "TEXT_CHARACTERS", 20)
    text = "One two.\nThree.\n\nFour five.\nSix.\n"
    parts = [(r.source[-3:], r.document.text) for r in read_records(saved(tmp_path, "a", text))]
    assert parts == [("a:1", "One two.\nThree.\n\n"), ("a:4", "Four five.\nSix.\n")]


def test_a_folder_says_what_it_passes_over(tmp_path, caplog):
    for name in "b.txt", "a.csv", "c.pdf", ".hidden.txt", "_SUCCESS":
        saved(tmp_path, name, "")
    assert [file.name for file in data_files([tmp_path])] == ["a.csv", "b.txt"]
    assert "passed over 1 files of other kinds" in caplog.text


def test_the_table_that_extract_writes_can_be_read_as_labels(tmp_path):
    run(
        "extract",
        "--text",
        f"Hello there. {TEXT}",
        "--relation",
        "born_in",
        "--out",
        tmp_path / "a.csv",
    )
    assert pairs(tmp_path / "a.csv") == BORN
