import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from relground import InvalidInput
from relground.model.batching import by_length
from relground.model.tags import TAG_COUNT, decode_entities, encode_tags
from relground.schema import Mention
from relground.text.mentions import locate
from relground.text.sentences import overlapping_windows, split_sentences, window_around
from relground.text.terms import TermIndex, find_terms
from relground.text.types import TAGGER_TYPES, canonical_type
from relground.text.words import Span, Words, folded_words, split_words

sizes = st.lists(st.integers(1, 9), min_size=1, max_size=120)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("🎉Zoe\u0308's  co-op\n", ["🎉", "Zoe\u0308", "'", "s", "co", "-", "op"]),
        ("\ufeff❤\ufe0fAnn\u200b", ["❤", "Ann"]),
        ("Cor\u00advane", ["Cor\u00advane"]),
    ],
)
def test_words(text, words):
    assert split_words(text) == words


def test_folding_ignores_case_composition_and_typographic_quotes():
    assert folded_words("ZOE\u0308\u2019S Straße") == folded_words("zoë 's strasse")


@given(st.text())
def test_sentences_cover_every_word_once(text):
    words = Words(text)
    covered = [at for sentence in split_sentences(words) for at in range(*sentence)]
    assert covered == list(range(len(words)))
    for at, form in enumerate(words.forms):
        span = words.characters(Span(at, at + 1))
        assert text[span.start : span.end] == form
        assert words.covering(span) == (at, at + 1)


def test_sentences_know_abbreviations_and_count_code_points():
    words = Words("🎉🎉 Dr. Lee joined Acme Inc. in May. She studied at\nYale.")
    found = [words.text[slice(*words.characters(span))] for span in split_sentences(words)]
    assert found == ["🎉🎉 Dr. Lee joined Acme Inc. in May.", "She studied at\nYale."]


def test_no_sentence_break_falls_inside_an_entity():
    words = Words("He loves Stop. Look Around a lot.")
    assert len(split_sentences(words)) == 2
    assert split_sentences(words, [Span(2, 6)]) == [(0, 9)]


@given(sizes, st.integers(20, 60))
def test_every_near_pair_shares_a_window(sizes, window):
    windows = overlapping_windows(sizes, window)
    assert all(sum(sizes[start:end]) <= window for start, end in windows)
    for start in range(len(sizes)):
        ends = range(start + 1, len(sizes) + 1)
        end = max(end for end in ends if sum(sizes[start:end]) <= window // 2)
        assert any(own.start <= start and end <= own.end for own in windows)


@given(sizes, st.data())
def test_a_window_holds_its_core_and_fits(sizes, data):
    at = data.draw(st.integers(0, len(sizes) - 1))
    start, end = window_around(sizes, Span(at, at + 1), 30)
    assert start <= at < end
    assert sum(sizes[start:end]) <= 30
    assert all(sum(sizes[start:end]) + size > 30 for size in sizes[end : end + 1])


@given(st.lists(st.integers(1, 300)), st.integers(1, 600))
def test_batches_hold_each_item_once_within_the_budget(lengths, budget):
    batches = by_length(lengths, budget, padding=20)
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    for batch in batches:
        assert len(batch) == 1 or len(batch) * max(lengths[index] for index in batch) <= budget
        assert sum(lengths[batch[-1]] - lengths[index] for index in batch) <= 20


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 3), st.sampled_from(TAGGER_TYPES))))
def test_tags_round_trip(steps):
    entities, at = {}, 0
    for gap, size, kind in steps:
        entities[Span(at + gap, at + gap + size)] = kind
        at += gap + size
    tags = np.eye(TAG_COUNT, dtype=np.float32)[encode_tags(at + 1, entities)]
    assert {span: typing.name for span, typing in decode_entities(tags)} == entities


@pytest.mark.parametrize(
    ("given_type", "kind"),
    [
        ("per", "PERSON"),
        ("Company", "ORG"),
        ("GPE", "LOC"),
        ("side effect", "SIDE_EFFECT"),
        ("O", None),
    ],
)
def test_common_spellings_are_one_type(given_type, kind):
    assert canonical_type(given_type) == kind


def test_a_mention_is_whole_words_and_prefers_its_own_case():
    words = Words("Annabel gave Apple an apple for Ann.")
    assert locate(words, Mention(text="Ann")).characters == (32, 35)
    assert locate(words, Mention(text="apple")).characters == (22, 27)
    with pytest.raises(InvalidInput, match="occurs 2 times, first at 13 and 22"):
        locate(words, Mention(text="APPLE"))


def test_the_longest_term_wins_over_all_lists():
    words = Words("Vitamin  C, vitamins and a vitamin")
    lists = [TermIndex({"drug": ["vitamin"]}), TermIndex({"FOOD": ["vitamin c", "VITAMIN"]})]
    assert find_terms(words, lists) == {(0, 2): {"FOOD"}, (6, 7): {"DRUG", "FOOD"}}
