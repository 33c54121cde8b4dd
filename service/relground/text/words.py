"""The one definition of a word, shared by patterns, term lists, the model and training."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple

import regex

from relground import limits

# A run of letters and digits with their marks and soft hyphens, or any one other visible character.
_WORD = regex.compile(r"([\p{L}\p{N}][\p{L}\p{N}\p{M}\u00ad]*|[^\s\p{C}\p{M}])")
_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2013", "''\"\"---", "\u00ad")

# Stands for an entity where the model reads a rule. No text has it as a word.
PLACEHOLDER = "\0"


class Span(NamedTuple):
    """A half-open range of characters, words or word pieces."""

    start: int
    end: int

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end

    def shifted(self, by: int) -> "Span":
        return Span(self.start + by, self.end + by)

    def through(self, other: "Span") -> "Span":
        """The shortest span that covers both."""
        return Span(min(self.start, other.start), max(self.end, other.end))


def split_words(text: str) -> list[str]:
    return _WORD.findall(text)


def fold(word: str) -> str:
    """The form in which words are compared: case, composition and typographic quotes ignored."""
    return word.lower() if word.isascii() else _fold_unicode(word)


@lru_cache(maxsize=4096)
def _fold_unicode(word: str) -> str:
    return unicodedata.normalize("NFKC", word.translate(_PLAIN)).casefold()


def folded_words(text: str) -> tuple[str, ...]:
    return tuple(map(fold, split_words(text)))


class Words:
    """The words of a text, with their offsets."""

    def __init__(self, text: str) -> None:
        self.text = text
        parts = _WORD.split(text)  # Gaps and words in turn, which is the fastest way to both.
        edges = [*accumulate(map(len, parts))]
        self.starts, self.ends, self.forms = edges[:-1:2], edges[1::2], parts[1::2]
        self._steps = 0

    def __len__(self) -> int:
        return len(self.forms)

    @cached_property
    def keys(self) -> tuple[str, ...]:
        return tuple(map(str.lower if self.text.isascii() else fold, self.forms))

    def covering(self, characters: Span) -> Span:
        """The words that the characters touch; an empty span if they touch none."""
        return Span(
            bisect_right(self.ends, characters.start), bisect_left(self.starts, characters.end)
        )

    def characters(self, words: Span) -> Span:
        return Span(self.starts[words.start], self.ends[words.end - 1])

    def find(self, keys: Sequence[str]) -> list[Span]:
        """Every place where these folded words stand."""
        if not (wanted := tuple(keys)):
            return []
        rarest = min(range(len(wanted)), key=lambda at: len(self._places.get(wanted[at], ())))
        starts = [at - rarest for at in self._places.get(wanted[rarest], ()) if at >= rarest]
        self._steps += len(starts) * len(wanted)
        what = "or more words compared to find mentions by their text"
        limits.refuse_past(limits.SEARCH_STEPS, self._steps, what, 'give "start" and "end"')
        spans = (Span(start, start + len(wanted)) for start in starts)
        return [span for span in spans if self.keys[span.start : span.end] == wanted]

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for at, key in enumerate(self.keys):
            places.setdefault(key, []).append(at)
        return places
