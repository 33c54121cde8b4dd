"""Term lists: words that are entities of a user's own type wherever they stand."""

from collections.abc import Mapping, Sequence

from relground import limits
from relground.errors import InvalidInput, excerpt, within
from relground.text.types import canonical_type
from relground.text.words import Span, Words, folded_words


class TermIndex:
    """Terms match as whole words, ignoring case and spacing."""

    def __init__(self, terms: Mapping[str, Sequence[str]]) -> None:
        self.lists = terms
        self.types: dict[tuple[str, ...], frozenset[str]] = {}
        self.longest: dict[str, int] = {}  # By first word.
        for name, listed in terms.items():
            with within("terms", name):
                kind = term_type(name)
                for term in listed:
                    keys = folded_words(term)
                    if not keys:
                        raise InvalidInput(f"{excerpt(term)} holds no word; remove it")
                    limits.refuse_past(limits.TERM_WORDS, len(keys), "words", "shorten the term")
                    self.types[keys] = self.types.get(keys, frozenset()) | {kind}
                    self.longest[keys[0]] = max(len(keys), self.longest.get(keys[0], 0))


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
        longest = max(index.longest.get(key, 0) for index in indexes) if at >= free else 0
        for end in range(min(at + longest, len(words)), at, -1):
            keys = words.keys[at:end]
            if types := frozenset().union(*(index.types.get(keys, ()) for index in indexes)):
                found[Span(at, end)], free = types, end
                break
    return found
