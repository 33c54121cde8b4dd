import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relground import InvalidInput, LimitExceeded
from relground.rules.exact import ExactIndex
from relground.rules.pattern import Pattern, pattern_text
from relground.text.words import Span, folded_words


def matches(pattern, sentence):
    """The subject is the word Z, and the object the word O."""
    keys = folded_words(sentence)
    subject, object_ = (Span(keys.index(key), keys.index(key) + 1) for key in "zo")
    return ExactIndex().extended({0: Pattern.parse(pattern)}).matches(keys, subject, object_) == [0]


@pytest.mark.parametrize(
    ("pattern", "sentence", "expected"),
    [
        ("SUBJ acquired OBJ", "Today Z  ACQUIRED O at last", True),
        ("SUBJ acquired OBJ", "O acquired Z", False),
        ("OBJ founded SUBJ", "O found Z", False),
        ("OBJ , founder of SUBJ", "O, founder of Z", True),
        ("SUBJ's OBJ", "Z \u2019s O", True),
        ("OBJ-based SUBJ", "O-based Z", True),
        ("the SUBJ season of OBJ ended", "The Z season of O ended.", True),
        ("the SUBJ season of OBJ", "Z season of O", False),
        ("SUBJ * acquired OBJ", "Z has just now acquired O", True),
        ("SUBJ * acquired OBJ", "Z acquired O", False),
        ("SUBJ * acquired OBJ", "Z has only just now acquired O", False),
        ("SUBJ * acquired OBJ", "Z never acquired O", False),
        ("SUBJ * acquired OBJ", "Z hasn't acquired O", False),
        ("SUBJ * acquired OBJ", "Z might have acquired O", False),
        ("SUBJ acquired * OBJ", "Z acquired by O", False),
        ("SUBJ * acquired OBJ", "Z left; Bo acquired O", False),
        (r"SUBJ \* OBJ", "Z * O", True),
        (r"SUBJ \* OBJ", "Z times O", False),
    ],
)
def test_exact_matching(pattern, sentence, expected):
    assert matches(pattern, sentence) is expected


def test_types_and_their_spellings():
    pattern = Pattern.parse("OBJ-per founded SUBJ-ORGANIZATION")
    assert (pattern.subject_type, pattern.object_type) == ("ORG", "PERSON")
    assert pattern == Pattern.parse("OBJ-PERSON  Founded SUBJ-ORG")
    assert pattern.swapped().text == "SUBJ-per founded OBJ-ORGANIZATION"
    assert Pattern.parse("SUBJ-O of OBJ-O") == Pattern.parse("SUBJ of OBJ")
    assert Pattern.parse("OBJ-LOC-born SUBJ").between == ("-", "born")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SUBJ acquired", "has no OBJ"),
        ("subj buys OBJ", "has no SUBJ"),
        ("SUBJ SUBJ OBJ", "has 2 SUBJ"),
    ],
)
def test_a_pattern_needs_each_slot_once(text, message):
    with pytest.raises(InvalidInput, match=message):
        Pattern.parse(text)


def test_a_long_pattern_is_refused():
    with pytest.raises(LimitExceeded, match="101 words is past the limit of 100"):
        Pattern.parse("SUBJ " + "a " * 101 + "OBJ")


@given(st.lists(st.sampled_from(["SUBJ", "OBJ", "-", "*", "\\", " ", "ORG"]) | st.text(max_size=3)))
def test_the_parser_raises_only_its_own_error_and_swaps_back(parts):
    with suppress(InvalidInput):
        pattern = Pattern.parse("".join(parts))
        assert pattern.swapped().swapped() == pattern


@given(
    st.tuples(*[st.lists(st.sampled_from("ab*"), max_size=3)] * 3),
    st.tuples(*[st.lists(st.sampled_from("ab,"), max_size=5)] * 3),
)
def test_matching_agrees_with_a_regular_expression(elements, words):
    def around(parts, first, second):
        return [*parts[0], first, *parts[1], second, *parts[2]]

    expression = "".join(around(elements, "z", "o")).replace("*", "[ab]{1,3}")
    sentence = around(words, "z", "o")
    expected = re.search(expression, "".join(sentence)) is not None
    assert matches(" ".join(around(elements, "SUBJ", "OBJ")), " ".join(sentence)) is expected


@given(
    st.lists(st.sampled_from(["a", "*", "SUBJ", "OBJ", "-", "\\", "ORG"]), min_size=2), st.data()
)
def test_a_pattern_cut_from_a_sentence_matches_it(words, data):
    places = data.draw(st.permutations(range(len(words))))
    subject, object_ = (Span(at, at + 1) for at in places[:2])
    pattern = Pattern.parse(pattern_text(words, subject, object_))
    assert ExactIndex().extended({0: pattern}).matches(
        folded_words(" ".join(words)), subject, object_
    ) == [0]


FRAGMENTS = st.sampled_from([*r"SUBJ OBJ - * \ -O -ORG -based _ .".split(), " SUBJ ", " OBJ ", " "])


@settings(max_examples=1000)
@given(st.lists(FRAGMENTS | st.text(max_size=3), max_size=8), st.randoms())
def test_any_text_parses_or_raises_our_own_error(parts, rng):
    text = "".join(rng.sample([*parts, "SUBJ", " OBJ"], len(parts) + 2))
    try:
        pattern = Pattern.parse(text)
    except InvalidInput:
        return
    assert pattern.swapped().swapped() == pattern == Pattern.parse(pattern.text)
    assert pattern.swapped().subject_first != pattern.subject_first
