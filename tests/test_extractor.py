import multiprocessing
import random
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conftest import facts, pair
from relground import Extractor, InvalidInput, LimitExceeded

FOUNDING = "Ingrid Solheim founded Tarnwick Robotics."
FACT = ("Tarnwick Robotics", "founded_by", "Ingrid Solheim")
FILLER = "and the rain kept falling on the old grey roof "


def test_serving_imports_no_torch():
    code = (
        "import sys, relground.cli, relground.http.service as s; s.Relground(); print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert not {"torch", "transformers", "relground_training"} & {*done.stdout.split()}


def test_the_shipped_bundles_are_small_and_explain_every_relation(shipped, full, reader):
    assert all(sum(map(len, own.files.values())) < 32_000_000 for own in (shipped, full))
    assert all(relation.rules >= 5 for relation in reader.relations())


def test_classify_answers_for_the_ordered_pair_and_names_the_rule(reader):
    forward, backward = reader.classify(
        [pair(FOUNDING, FACT[0], FACT[2]), pair(FOUNDING, FACT[2], FACT[0])],
        relations=["founded_by"],
    )
    assert (forward.relation, forward.source) == ("founded_by", "classifier")
    assert (forward.rule.pattern, forward.rule.exact) == ("OBJ founded SUBJ-ORG", True)
    assert 0.5 < forward.score < 1
    assert (backward.relation, backward.rule) == (None, None)


def test_explain_and_top_k(reader):
    (answer,) = reader.classify([pair(FOUNDING, FACT[0], FACT[2])], explain=True, top_k=3)
    words = answer.explanation.words
    assert [FOUNDING[w.start : w.end] for w in words] == [*FOUNDING[:-1].split(), "."]
    assert sum(word.weight for word in words) == pytest.approx(1, abs=0.01)
    assert max(words, key=lambda word: word.weight).text == "founded"
    assert len(answer.explanation.runner_up_rules) == len(answer.candidates) == 3
    assert answer.candidates[0].relation == answer.relation
    assert all(one.rule.relation == one.relation for one in answer.candidates)


def test_threshold_zero_forces_a_choice_even_against_the_types(reader):
    instance = pair(FOUNDING, FACT[0], FACT[2])
    assert reader.classify([instance], relations=["born_on"])[0].relation is None
    assert reader.classify([instance], relations=["born_on"], threshold=0)[0].relation == "born_on"


def test_a_given_type_rules_relations_out_but_a_users_own_type_does_not(reader):
    as_date, as_own = reader.classify(
        [pair(FOUNDING, FACT[0], FACT[2], kind) for kind in ("DATE", "SUPPLIER")]
    )
    assert (as_date.relation, as_own.relation) == (None, "founded_by")


@pytest.mark.parametrize(
    ("text", "found", "absent"),
    [
        (FOUNDING, FACT, (FACT[2], "founded_by", FACT[0])),
        (FOUNDING.lower(), tuple(map(str.lower, FACT)), None),
        (
            "👩‍🚀Rene\u0301 Abara\r\nfounded   Tarnwick Robotics.",
            (*FACT[:2], "Rene\u0301 Abara"),
            None,
        ),
        (
            "Kofi Lind was born in Accra, not in Lagos.",
            ("Kofi Lind", "born_in", "Accra"),
            ("Kofi Lind", "born_in", "Lagos"),
        ),
    ],
)
def test_raw_text(reader, text, found, absent):
    (result,) = reader.extract(text)
    assert found in facts(result)
    assert absent not in facts(result)


@pytest.mark.parametrize(
    "text",
    [
        "",
        " \n",
        "🎉",
        "Ingrid Solheim never founded Tarnwick Robotics.",
        "Kofi Lind phoned Mei Oduya.",
    ],
)
def test_saying_nothing(reader, text):
    assert reader.extract(text)[0].triples == []


def test_a_symmetric_fact_is_reported_once_and_classified_both_ways(reader):
    text = "Kofi Lind is married to Mei Oduya."
    assert facts(reader.extract(text)[0]) == {("Kofi Lind", "spouse_of", "Mei Oduya")}
    assert reader.classify([pair(text, "Mei Oduya", "Kofi Lind")])[0].relation == "spouse_of"


def test_given_entities_replace_the_taggers_and_may_nest(reader):
    text = "She studied at Leeds University. Kofi Lind was born in Accra."
    entities = [{"text": "Leeds University"}, {"text": "Leeds", "type": "GPE"}, {"text": "She"}]
    (result,) = reader.extract([{"text": text, "entities": entities}])
    typed = [(entity.text, entity.type) for entity in result.entities]
    assert typed == [("She", None), ("Leeds", "LOC"), ("Leeds University", "ORG")]
    assert ("She", "educated_at", "Leeds University") in facts(result)


@settings(max_examples=40)
@given(st.lists(st.text(max_size=8) | st.sampled_from([FOUNDING, " ", "\r\n", "🎉", "e\u0301"])))
def test_offsets_point_into_the_text_as_sent(reader, parts):
    text = "".join(parts)
    (result,) = reader.extract(text, threshold=0.01, explain=True)
    assert all(text[entity.start : entity.end] == entity.text for entity in result.entities)
    for triple in result.triples:
        for entity in (triple.subject, triple.object):
            assert entity in result.entities
            assert triple.sentence.start <= entity.start < entity.end <= triple.sentence.end
        assert all(text[word.start : word.end] == word.text for word in triple.explanation.words)


def test_an_answer_does_not_depend_on_the_rest_of_the_batch(reader):
    rng = random.Random(0)
    verbs = ["founded", "left", "runs", "praised", "once worked for"]
    texts = [
        f"Mei Oduya {rng.choice(verbs)} Tarnwick {FILLER * rng.randrange(5)}" for _ in range(30)
    ]
    instances = [pair(text, "Tarnwick", "Mei Oduya") for text in texts]
    for instance, among in zip(instances, reader.classify(instances, threshold=0), strict=True):
        (alone,) = reader.classify([instance], threshold=0)
        assert alone.relation == among.relation
        assert alone.score == pytest.approx(among.score, abs=0.001)


@pytest.mark.parametrize("before", range(0, 40, 3))
def test_a_long_sentence_loses_no_near_pair_and_repeats_none(extractor, before):
    extractor.rules.add([{"relation": "chased", "pattern": "SUBJ chased a OBJ", "match": "exact"}])
    text = f"{FILLER * before}a fox chased a hen {FILLER * (40 - before)}"
    (result,) = extractor.extract(text, terms={"ANIMAL": ["fox", "hen"]}, relations=["chased"])
    assert [(t.subject.text, t.object.text) for t in result.triples] == [("fox", "hen")]
    assert extractor.classify([pair(text, "fox", "hen")])[0].relation == "chased"


def test_the_tagger_reads_the_whole_of_a_long_sentence(reader):
    (result,) = reader.extract(f"It was late {FILLER * 60}, and {FOUNDING}")
    assert FACT in facts(result)


def test_a_pair_too_far_apart_is_refused(reader):
    with pytest.raises(LimitExceeded, match=r"instances\[0\]: 602 word pieces from one mention"):
        reader.classify([pair(f"fox {FILLER * 60}hen", "fox", "hen")])


@pytest.mark.parametrize(
    ("change", "field", "message"),
    [
        ({"subject": {"start": 30, "end": 99}}, "subject", "not a span of a text of 41 characters"),
        ({"subject": {"start": -1, "end": 3}}, "subject", "0 <= start < end <= 41"),
        ({"subject": {"start": 7, "end": 22}}, "object", "overlap the subject's 7 to 22"),
        ({"subject": {"start": 14, "end": 15}}, "subject", "hold no word"),
        ({"subject": {"start": 23}}, "subject", 'both "start" and "end"'),
        ({"subject": {"start": "23", "end": 31}}, "subject.start", "valid integer"),
        ({"subject": {"start": 23, "end": 31, "text": "Tarn"}}, "subject", "point at 'Tarnwick'"),
        ({"subject": {"text": "Tarn"}}, "subject", "not in the text as whole words"),
        ({"text": FOUNDING * 2}, "subject", "occurs 2 times"),
        ({"text": FOUNDING + "\ud800"}, "text", "valid string"),
        ({"subjekt": {}}, "subjekt", "no such field"),
    ],
)
def test_bad_instances_name_the_field_and_the_remedy(reader, change, field, message):
    good = pair(FOUNDING, FACT[0], FACT[2])
    with pytest.raises(InvalidInput, match=message) as caught:
        reader.classify([good, good | change])
    assert caught.value.field == f"instances[1].{field}"


def test_a_long_list_of_instances_keeps_its_order_and_its_numbers(reader, monkeypatch):
    forward, backward = pair(FOUNDING, FACT[0], FACT[2]), pair(FOUNDING, FACT[2], FACT[0])
    instances = [forward, backward, backward, forward, backward]
    whole = [decision.relation for decision in reader.classify(instances)]
    monkeypatch.setattr("relground.run._INSTANCES_AT_A_TIME", 2)
    assert [decision.relation for decision in reader.classify(instances)] == whole
    assert whole[0] != whole[1]
    with pytest.raises(InvalidInput) as caught:
        reader.classify([*instances, forward | {"subject": {"text": "Tarn"}}])
    assert caught.value.field == "instances[5].subject"


def test_an_unknown_relation_is_refused_with_the_nearest_name(reader):
    with pytest.raises(InvalidInput, match="no relation 'founder_by'; did you mean 'founded_by'"):
        reader.extract(FOUNDING, relations=["founder_by"])


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_an_extractor_still_works_after_a_fork(shipped):
    texts = [f"Kofi Lind was born in Accra{' and so on' * n}." for n in range(40)]
    with Extractor(shipped, threads=2, device="cpu") as extractor:
        extractor.extract(texts)
        child = multiprocessing.get_context("fork").Process(target=extractor.extract, args=[texts])
        child.start()
        child.join(30)
        child.kill()
    assert child.exitcode == 0
