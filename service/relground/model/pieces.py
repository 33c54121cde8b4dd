"""From words to the arrays that the graphs take, for serving and training alike."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from tokenizers import Tokenizer

from relground.text.words import PLACEHOLDER, Span, fold

Ints = NDArray[np.int64]

# The encoder may be uncased, so each piece also carries the letter case of its word.
LOWER, CAPITALISED, UPPER, MIXED, CASELESS = range(5)
CASE_COUNT = 5

# A "word" of more pieces (a hash, a key) is read as the unknown token.
_PIECES_PER_WORD = 24


class SpecialTokens(BaseModel):
    start: int
    end: int
    pad: int
    mask: int
    unknown: int


class Pieces(NamedTuple):
    """One input of the encoder. Word `n` has the pieces `firsts[n] : firsts[n + 1]`."""

    ids: list[int]
    cases: list[int]
    firsts: list[int]

    def of(self, words: Span) -> Span:
        return Span(self.firsts[words.start], self.firsts[words.end])


class Vocabulary:
    def __init__(self, tokenizer: Tokenizer, special: SpecialTokens) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        self.tokenizer = tokenizer
        self.special = special
        self._word = lru_cache(maxsize=100_000)(self._split)
        self._size = lru_cache(maxsize=100_000)(lambda word: len(self._word(word)[0]))

    def _split(self, word: str) -> tuple[list[int], int]:
        if word == PLACEHOLDER:
            return [self.special.mask], LOWER
        # Typographic punctuation reads as its plain form.
        is_symbol = not word[0].isalnum()
        spelled = fold(word) if is_symbol else word
        ids = self.tokenizer.encode([spelled], is_pretokenized=True, add_special_tokens=False).ids
        # To the model, an unknown token looks like a foreign name. An emoji is only a pause.
        if is_symbol and word != "," and ids in ([], [self.special.unknown]):
            return self._split(",")
        if not 0 < len(ids) <= _PIECES_PER_WORD:
            ids = [self.special.unknown]
        if word == word.lower():
            return ids, LOWER
        if word[1:] == word[1:].lower():
            return ids, CAPITALISED
        return ids, UPPER if word.isupper() else MIXED

    def sizes(self, words: Sequence[str]) -> list[int]:
        return [*map(self._size, words)]

    def pieces(self, words: Sequence[str]) -> Pieces:
        ids, cases, firsts = [self.special.start], [LOWER], []
        for own, case in map(self._word, words):
            firsts.append(len(ids))
            ids += own
            cases += [case] * len(own)
        firsts.append(len(ids))
        ids.append(self.special.end)
        cases.append(LOWER)
        # Where all is in one case, case is no evidence.
        if not any(cases) or not any(word != word.upper() for word in words):
            cases = [CASELESS] * len(ids)
        return Pieces(ids, cases, firsts)

    def encoder_inputs(self, batch: Sequence[Pieces]) -> dict[str, Ints]:
        """`ids` and `cases` are [batch, pieces]; `lengths` is [batch]."""
        return {
            "ids": padded([pieces.ids for pieces in batch], self.special.pad),
            "cases": padded([pieces.cases for pieces in batch], LOWER),
            "lengths": np.array([len(pieces.ids) for pieces in batch], np.int64),
        }


def padded(rows: Sequence[Sequence[object] | Ints], filler: int | tuple[int, int]) -> Ints:
    """Rows of numbers, or of pairs of numbers, filled up to the longest."""
    array = np.full((len(rows), max(map(len, rows)), *np.shape(filler)), filler, np.int64)
    for target, row in zip(array, rows, strict=True):
        if len(row):
            target[: len(row)] = row
    return array
