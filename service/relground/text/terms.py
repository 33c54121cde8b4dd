"""Term lists: words that are entities of a user's own type wherever they stand."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from relground import limits
from relground.errors import InvalidInput, excerpt, within
from relground.text.types import canonical_type
from relground.text.words import Span, Words, folded_words


class TermIndex:
    """Terms match as whole words, ignoring case and spacing."""

    def __init__(self, terms: Mapping[str, Sequence[str]]) -> None:
        self.lists = terms
        self.types: dict[tuple[str, ...], frozenset[str]] = {}
        self.lengths: dict[str, frozenset[int]] = {}  # By first word.
        for name, listed in terms.items():
            with within("terms", name):
                kind = term_type(name)
                for term in listed:
                    keys = folded_words(term)
                    if not keys:
                        raise InvalidInput(f"{excerpt(term)} holds no word; remove it")
                    limits.refuse_past(limits.TERM_WORDS, len(keys), "words", "shorten the term")
                    self.types[keys] = _with(self.types.get(keys, frozenset()), kind)
                    self.lengths[keys[0]] = _with(self.lengths.get(keys[0], frozenset()), len(keys))


@lru_cache(maxsize=1024)
def _with(members: frozenset[Any], one: object) -> frozenset[Any]:
    """Most terms have the same few sets, and share them."""
    return members | {one}


def term_type(name: str) -> str:
    kind = canonical_type(name)
    if kind is None or not kind.isidentifier():
        raise InvalidInput(f"a rule could not name the type {excerpt(name)}; use a name like DRUG")
    return kind


def find_terms(words: Words, indexes: Sequence[TermIndex]) -> dict[Span, frozenset[str]]:
    """The longest term at each place, left to right, with every type that lists it."""
    indexes = [index for index in indexes if index.types]
    found: dict[Span, frozenset[str]] = {}
    free = 0
    for at, key in enumerate(words.keys if indexes else ()):
        lengths = {n for index in indexes for n in index.lengths.get(key, ())} if at >= free else ()
        for length in sorted(lengths, reverse=True):
            keys = words.keys[at : at + length]
            if types := [index.types[keys] for index in indexes if keys in index.types]:
                free = at + len(keys)
                found[Span(at, free)] = frozenset().union(*types)
                break
    return found
