"""`explain`, `preview`, `mine` and input in tokens."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conftest import facts
from relground import InvalidInput, NotFound
from relground.text.tokens import Tokens

ACQUIRED = {"relation": "acquired", "pattern": "SUBJ-ORG acquired OBJ-ORG"}
DEALS = [
    "Tarnwick Ltd acquired Ostrava Labs. Brell Foods has bought Dunmore Inc.",
    "Tarnwick Ltd never acquired Brell Foods. Kofi Lind was born in Accra.",
]


def test_explain_agrees_with_extract_and_aligns_the_words(reader):
    (triple,) = reader.extract(DEALS[1], relations=["born_in"])[0].triples
    why = reader.explain(DEALS[1], "Kofi Lind", "Accra")
    first = why.findings[0]
    assert (first.relation, first.score, first.rule) == ("born_in", triple.score, triple.rule)
    assert (first.outcome, why.paired, why.sentence) == ("holds", True, triple.sentence)
    assert why.pattern == "SUBJ-PERSON was born in OBJ-LOC"
    row = why.alignment.similarities[why.alignment.rule_words.index("born")]
    assert why.words[row.index(max(row))].text == "born"
    assert not reader.explain(DEALS[1], "Brell Foods", "Accra").paired


def test_explain_names_what_stands_in_the_way(extractor):
    def first(text, *ends):
        return extractor.explain(text, *ends, relations=["acquired"]).findings[0]

    extractor.rules.add([ACQUIRED])
    assert first(DEALS[1], "Tarnwick Ltd", "Brell Foods").outcome == "denied"
    assert first(DEALS[0], "Ostrava Labs", "Tarnwick Ltd").outcome == "under_threshold"
    entities = [{"text": "Kofi Lind", "type": "PERSON"}, {"text": "Brell", "type": "ORG"}]
    typed = first({"text": "Kofi Lind acquired Brell.", "entities": entities}, "Kofi Lind", "Brell")
    assert (typed.outcome, typed.score) == ("ruled_out_by_type", 0)
    assert typed.reason.endswith("from ORG to ORG, and this pair from PERSON to ORG")
    (rule,) = extractor.rules.add([ACQUIRED | {"relation": "no_relation"}]).rules
    why = extractor.explain(DEALS[0], "Tarnwick Ltd", "Ostrava Labs")
    assert (why.suppressed_by.id, why.findings) == (rule.id, [])


@pytest.mark.parametrize(
    ("rule", "replacing", "matches"),
    [
        (ACQUIRED | {"relation": "took"}, False, [("Tarnwick Ltd", True), ("Brell Foods", False)]),
        (ACQUIRED | {"match": "exact"}, True, [("Tarnwick Ltd", True)]),
        (
            {"relation": "no_relation", "pattern": "SUBJ was born in OBJ"},
            False,
            [("Kofi Lind", True)],
        ),
    ],
)
def test_a_preview_foretells_what_saving_changes(extractor, rule, replacing, matches):
    (old,) = extractor.rules.add([ACQUIRED]).rules
    before = extractor.extract(DEALS)
    shown = extractor.preview([rule], DEALS, replaces=old.id if replacing else None)
    assert [(one.subject.text, one.exact) for one in shown.matches] == matches
    assert (extractor.extract(DEALS), len(extractor.rules.history())) == (before, 2)
    extractor.rules.replace(old.id, rule) if replacing else extractor.rules.add([rule])
    foretold = [facts(result) for result in before]
    for one in shown.changes:
        fact = one.triple.subject.text, one.triple.relation, one.triple.object.text
        getattr(foretold[one.document], "add" if one.change == "added" else "remove")(fact)
    assert shown.changes
    assert foretold == [facts(result) for result in extractor.extract(DEALS)]


def test_a_preview_warns_where_saving_would_refuse(reader):
    shown = reader.preview([{"relation": "founded_by", "pattern": "SUBJ founded OBJ"}], [])
    assert [warning.code for warning in shown.warnings] == ["backwards"]
    with pytest.raises(NotFound):
        reader.preview([ACQUIRED], [], replaces="absent")


def test_mining_takes_a_requests_terms(reader):
    texts = ["Aspirin eased the pain.", "Aspirin eases pain.", "Take aspirin for pain."]
    (found,) = reader.mine(texts, min_count=2, terms={"DRUG": ["aspirin"], "ILL": ["pain"]})
    assert (found.pattern, found.count) == ("SUBJ-DRUG eased the OBJ-ILL", 2)
    assert found.variants == ["SUBJ-DRUG eases OBJ-ILL"]


TOKENS = "🎉 Kofi Lind -LRB- 41 -RRB- was born in Accra .".split()
KOFI, ACCRA = {"token_start": 1, "token_end": 3}, {"token_start": 9, "token_end": 10}


def test_tokens_go_in_and_come_back_as_tokens(reader):
    assert (
        reader.classify([{"tokens": TOKENS, "subject": KOFI, "object": ACCRA}])[0].relation
        == "born_in"
    )
    for document in {"tokens": TOKENS}, {"tokens": TOKENS, "entities": [KOFI, ACCRA]}:
        (result,) = reader.extract(document, relations=["born_in"])
        ((subject, object_),) = [(triple.subject, triple.object) for triple in result.triples]
        assert result.text == "🎉 Kofi Lind (41) was born in Accra."
        assert (subject.token_start, subject.token_end, object_.token_start) == (1, 3, 9)
        assert result.text[object_.start : object_.end] == "Accra"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"tokens": TOKENS, "subject": {"start": 1, "end": 3}}, 'subject.start: "tokens" go with'),
        ({"text": " ".join(TOKENS), "subject": KOFI}, 'subject.token_start: .* need "tokens"'),
        ({"tokens": TOKENS, "text": "Kofi", "subject": KOFI}, r'\[0\].text: "tokens" go with'),
        ({"tokens": TOKENS, "subject": KOFI | {"token_end": 12}}, "subject: .* span of 11 tokens"),
    ],
)
def test_token_and_character_offsets_never_mix(reader, fields, message):
    with pytest.raises(InvalidInput, match=message):
        reader.classify([fields | {"object": ACCRA}])


@given(st.lists(st.text(max_size=4) | st.sampled_from(". ( 's - $".split())))
def test_each_token_is_found_at_its_characters(words):
    tokens = Tokens(words)
    assert [tokens.text[start:end] for start, end in tokens.spans] == words
