import pytest

from relground import InvalidInput
from relground.evaluation import score
from relground.formats.instances import read_instances
from relground.formats.rules import read_rules

RULES = [("acquired", "SUBJ bought OBJ"), ("led_by", "OBJ , head of SUBJ ( acting )")]


@pytest.fixture
def saved(tmp_path):
    def save(content, encoding="utf-8"):
        (tmp_path / "file").write_bytes(content.encode(encoding))
        return tmp_path / "file"

    return save


@pytest.mark.parametrize(
    "content",
    [
        '\ufeff{{"relation": "{}", "pattern": "{}"}}\r\n\r\n{{"relation": "{}", "pattern": "{}"}}',
        '[["{}", "{}"],\n ["{}", "OBJ , head of SUBJ -LRB- acting -RRB-"]]',
        '[{{"relation": "{}", "pattern": "{}"}}, {{"relation": "{}", "pattern": "{}"}}]',
        '{},{}\n{}, "{}"\n',
        "\ufeffMy rules;\r\n;\r\nRelation;Pattern\r\n{};{}\r\n;\r\n{};{}\r\n",
        "PATTERN\trelation\r{1}\t{0}\r{3}\t{2}\r",
    ],
)
def test_rule_files_as_people_save_them(saved, content):
    rules = read_rules(saved(content.format(*RULES[0], *RULES[1])))
    assert [(rule.relation, rule.pattern) for rule in rules] == RULES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            '{"relation": "a", "pattern": "SUBJ x OBJ"}\n\n{"relation"',
            "line 3: this is not valid JSON",
        ),
        ('{"relation": "a", "pattern": "SUBJ x"}', "line 1, pattern: 'SUBJ x' has no OBJ"),
        ('{"relation": "a", "patern": "SUBJ x OBJ"}', "line 1, patern: there is no such field"),
        ('[["a", "SUBJ x OBJ"], ["b"]]', "rule 2: .'b'. is no rule"),
        ("a,SUBJ x OBJ\nb,SUBJ , x OBJ", "line 2: expected a relation and a pattern"),
        ("a,bought\nb,SUBJ x OBJ", "line 1, pattern: 'bought' has no SUBJ"),
        ('# mine\n{"relation": "a", "pattern": "SUBJ x OBJ"}', "line 1: this is not valid JSON"),
        ("\n", "holds no rule"),
    ],
)
def test_a_bad_rule_file_names_the_place(saved, content, message):
    with pytest.raises(InvalidInput, match=message):
        read_rules(saved(content))


def test_another_encoding_is_named(saved):
    with pytest.raises(InvalidInput, match="line 1: this is not UTF-8 text; save it as UTF-8"):
        read_rules(saved("a,SUBJ x OBJ", "utf-16"))


def test_semeval_files(saved):
    content = (
        '7\t"The <e1>smoke</e1> rose from a "small" <e2>wood fire</e2>."\r\n'
        "Cause-Effect(e2,e1)\r\nComment: none\r\n\r\n"
        '8\t"<e1>Tea</e1> or <e2>milk</e2>"\r\nOther\r\nComment:\r\n\r\n'
        '9\t"A <e1>cat</e1> in a <e2>box</e2>."\r\n'
    )
    found = [
        (p.text[p.subject.start : p.subject.end], p.text[p.object.start : p.object.end], p.relation)
        for p in read_instances(saved(content))
    ]
    assert found == [
        ("smoke", "wood fire", "Cause-Effect(e2,e1)"),
        ("Tea", "milk", "no_relation"),
        ("cat", "box", None),
    ]
    with pytest.raises(InvalidInput, match="line 9: this pair has no label"):
        read_instances(saved(content), labelled=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('1\t"A <e1>cat</e1> in a box."', "line 1: .* is not a SemEval line"),
        ('\n{"text": "a b", "subject": {"text": "a"}}', "line 2, object: this field is required"),
        (
            '{"text": "a a b", "subject": {"text": "a"}, "object": {"text": "b"}}',
            "line 1, subject: 'a' occurs 2",
        ),
        ("", "the file is empty"),
    ],
)
def test_a_bad_data_file_names_the_line(saved, content, message):
    with pytest.raises(InvalidInput, match=message):
        read_instances(saved(content))


def test_a_correct_no_relation_earns_nothing():
    gold = ["a", "a", "b", "b", "no_relation", "no_relation"]
    result = score(gold, ["a", "b", "b", None, None, None])
    assert (result.precision, result.recall) == (2 / 3, 2 / 4)
    assert result.f1 == pytest.approx(4 / 7)
    assert result.macro_f1 == pytest.approx((2 / 3 + 1 / 2) / 2)
