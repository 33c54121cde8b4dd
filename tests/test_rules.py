import pytest

from conftest import facts, pair
from relground import InvalidInput, NotFound, RuleConflict

ACQUIRED = {"relation": "acquired", "pattern": "SUBJ-ORG acquired OBJ-ORG"}
TREATS = {"relation": "treats", "pattern": "SUBJ-DRUG treats OBJ-DISEASE"}
TERMS = {"DRUG": ["aspirin"], "DISEASE": ["tension headache"]}


def deal(extractor, wording, **options):
    instance = pair(
        wording.format("Tarnwick", "Ostrava Labs"), "Tarnwick", "Ostrava Labs", "ORG", "COMPANY"
    )
    return extractor.classify([instance], **options)[0]


def test_a_new_relation_matches_exactly_and_softly_until_deleted(extractor):
    (rule,) = extractor.rules.add([ACQUIRED]).rules
    exact = deal(extractor, "{} acquired {}.")
    assert (exact.relation, exact.score, exact.source) == ("acquired", 1, "rule")
    assert (exact.rule.id, exact.rule.exact) == (rule.id, True)
    soft = deal(extractor, "{} has bought {} for cash.")
    assert (soft.relation, soft.source, soft.rule.exact) == ("acquired", "rule", False)
    assert 0.5 <= soft.score < 1
    extractor.rules.remove(rule.id)
    assert deal(extractor, "{} acquired {}.").relation != "acquired"


@pytest.mark.parametrize(
    "wording",
    [
        "{} sued {}.",
        "{1} acquired {0}.",
        "{} was acquired by {}.",
        "{} never acquired {}.",
        "It is false that {} acquired {}.",
        "If {} acquired {}, prices would rise.",
        "Has {} acquired {}?",
    ],
)
def test_a_rule_leaves_alone_what_it_does_not_describe(extractor, wording):
    extractor.rules.add([ACQUIRED])
    assert deal(extractor, wording, relations=["acquired"]).relation is None


def test_a_rule_may_itself_be_a_denial(extractor):
    extractor.rules.add([{"relation": "no_deal", "pattern": "SUBJ did not acquire OBJ"}])
    assert deal(extractor, "{} did not acquire {}.").score == 1


def test_a_new_rule_takes_no_triple_away(extractor):
    text = "Ingrid Solheim founded Tarnwick Robotics in 2004."
    (before,) = extractor.extract(text)
    extractor.rules.add([{"relation": "started", "pattern": "SUBJ founded OBJ"}])
    (after,) = extractor.extract(text)
    assert [t for t in after.triples if t.relation != "started"] == before.triples != []
    assert ("Ingrid Solheim", "started", "Tarnwick Robotics") in facts(after)


def test_exact_only_rules(extractor):
    extractor.rules.add([ACQUIRED | {"match": "exact"}])
    assert deal(extractor, "{} acquired {}.").relation == "acquired"
    assert deal(extractor, "{} has acquired {}.", relations=["acquired"]).relation is None


def test_an_unconfirmed_type_makes_a_soft_match_and_a_wrong_one_none(extractor):
    extractor.rules.add([TREATS])
    ends = "aspirin treats fever.", "aspirin", "fever"
    instances = [pair(*ends, *types) for types in [("drug", "DISEASE"), (), ("FOOD", "DISEASE")]]
    confirmed, unknown, wrong = extractor.classify(instances)
    assert (confirmed.score, confirmed.rule.exact) == (1, True)
    assert (unknown.relation, unknown.rule.exact) == ("treats", False)
    assert wrong.relation is None


def test_between_exact_matches_types_win_and_then_words(extractor):
    patterns = {"wild": "SUBJ has * OBJ", "worded": "SUBJ has audited OBJ"}
    extractor.rules.add({"relation": name, "pattern": text} for name, text in patterns.items())
    assert deal(extractor, "{} has audited {}.").relation == "worded"
    extractor.rules.add([{"relation": "typed", "pattern": "SUBJ-ORG * OBJ"}])
    assert deal(extractor, "{} has audited {}.").relation == "typed"


def test_a_suppressing_rule_removes_all_relations_or_those_named(extractor):
    suppress = {"relation": "no_relation", "pattern": "SUBJ acquired OBJ shares"}
    extractor.rules.add([ACQUIRED, ACQUIRED | {"relation": "dealt_with"}])
    (some,) = extractor.rules.add([suppress | {"suppresses": ["acquired"]}]).rules
    assert deal(extractor, "{} acquired {} shares.").relation == "dealt_with"
    extractor.rules.replace(some.id, suppress)
    answer = deal(extractor, "{} acquired {} shares.", threshold=0)
    assert (answer.relation, answer.rule.id, answer.rule.exact) == (None, some.id, True)


def test_a_symmetric_relation(extractor):
    extractor.rules.add(
        [{"relation": "rivals", "pattern": "SUBJ competes with OBJ", "symmetric": True}]
    )
    assert deal(extractor, "{1} competes with {0}.").score == 1
    (result,) = extractor.extract("Tarnwick Ltd competes with Ostrava Labs.", relations=["rivals"])
    assert facts(result) == {("Tarnwick Ltd", "rivals", "Ostrava Labs")}


def test_a_rule_from_an_example(extractor):
    example = pair("Last year, Dunmore bought Pellam Foods.", "Dunmore", "Pellam Foods", "ORG")
    (rule,) = extractor.rules.add([{"relation": "acquired", "example": example}]).rules
    assert rule.pattern == "Last year , SUBJ-ORG bought OBJ ."
    assert extractor.classify([example])[0].score == 1
    assert deal(extractor, "{} has purchased {}.").relation == "acquired"


def test_terms_make_rules_fire_on_raw_text(extractor):
    (warning, _) = extractor.rules.add([TREATS]).warnings
    assert (warning.code, "DISEASE" in warning.message) == ("unknown_type", True)
    text, fact = "Aspirin treats tension\nheadache.", ("Aspirin", "treats", "tension\nheadache")
    assert facts(extractor.extract(text, terms=TERMS)[0]) == {fact}
    for kind, terms in TERMS.items():
        extractor.rules.set_terms(kind, terms)
    assert facts(extractor.extract(text)[0]) == {fact}
    extractor.rules.remove_terms("disease")
    assert facts(extractor.extract(text)[0]) == set()


@pytest.mark.parametrize(
    ("pattern", "swapped"),
    [
        ("SUBJ founded OBJ", "OBJ founded SUBJ"),
        ("SUBJ-PERSON hatched OBJ-ORG", "OBJ-PERSON hatched SUBJ-ORG"),
    ],
)
def test_a_backwards_rule_is_refused_unless_forced(extractor, pattern, swapped):
    rule = {"relation": "founded_by", "pattern": pattern}
    with pytest.raises(RuleConflict, match=f"backwards; use '{swapped}'"):
        extractor.rules.add([ACQUIRED, rule])
    assert extractor.rules.list().rules == []
    forced = extractor.rules.add([rule], force=True)
    assert (forced.rules_version, [one.code for one in forced.warnings]) == (1, ["backwards"])


@pytest.mark.parametrize(
    ("name", "meant"), [("Founded_By", "founded_by"), ("ACQUIRED", "acquired"), ("Sued", "sued")]
)
def test_a_relation_in_another_letter_case_is_refused(extractor, name, meant):
    stored = extractor.rules.add([ACQUIRED]).rules
    rules = [{"relation": own, "pattern": "SUBJ sued OBJ"} for own in ("sued", name)]
    with pytest.raises(InvalidInput, match=f"in case from the relation '{meant}'") as caught:
        extractor.rules.add(rules)
    assert (caught.value.field, extractor.rules.list().rules) == ("rules[1].relation", stored)
    renamed = extractor.rules.replace(stored[0].id, ACQUIRED | {"relation": "Acquired"})
    assert renamed.rules[0].relation == "Acquired"


def test_a_copy_of_any_shipped_rule_is_accepted(extractor):
    own = [{"relation": r.relation, "pattern": r.pattern} for r in extractor.rules.current().rules]
    assert len(extractor.rules.add(own).rules) == len(own)


def test_posting_reports_a_rule_with_the_same_words(extractor):
    assert extractor.rules.add([ACQUIRED]).warnings == []
    (warning,) = extractor.rules.add(
        [{"relation": "owns", "pattern": "SUBJ acquired OBJ"}]
    ).warnings
    assert warning.code == "same_wording"


def test_posting_a_rule_that_exists_returns_it(extractor):
    first = extractor.rules.add([ACQUIRED, ACQUIRED])
    again = extractor.rules.add([ACQUIRED | {"pattern": "SUBJ-COMPANY  Acquired OBJ-ORG"}])
    assert first.rules == again.rules * 2
    assert again.rules_version == first.rules_version == 1


def test_nothing_is_stored_from_a_refused_call(extractor):
    with pytest.raises(InvalidInput, match=r"rules\[1\].pattern: 'SUBJ sued' has no OBJ"):
        extractor.rules.add([ACQUIRED, {"relation": "sued", "pattern": "SUBJ sued"}])
    first, second = extractor.rules.add([ACQUIRED, TREATS]).rules
    with pytest.raises(RuleConflict, match=f"rule {first.id} is already the same"):
        extractor.rules.replace(second.id, ACQUIRED)
    with pytest.raises(NotFound):
        extractor.rules.remove("absent")
    listed = extractor.rules.list()
    assert (listed.rules, listed.rules_version) == ([first, second], 1)
