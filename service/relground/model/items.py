"""A sentence with its pairs, as a network takes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from relground.text.words import PLACEHOLDER, Span


@dataclass(eq=False)
class Item:
    """Spans count words; pairs index the mentions."""

    words: Sequence[str]
    mentions: Sequence[Span]
    pairs: Sequence[tuple[int, int]]

    @classmethod
    def of_pair(cls, words: Sequence[str], subject: Span, object_: Span) -> "Item":
        return cls(words, [subject, object_], [(0, 1)])

    @classmethod
    def of_pairs(
        cls, words: Sequence[str], mentions: Sequence[Span], pairs: Sequence[tuple[int, int]]
    ) -> "Item":
        """With only the mentions that these pairs use."""
        ends = sorted({end for pair in pairs for end in pair})
        renumbered = [(ends.index(s), ends.index(o)) for s, o in pairs]
        return cls(words, [mentions[end] for end in ends], renumbered)

    def both_ways(self) -> "Item":
        return Item(self.words, self.mentions, [self.pairs[0], self.pairs[0][::-1]])

    def first_pair(self) -> "Item":
        return Item(self.words, self.mentions, self.pairs[:1])

    def masked(self) -> list["Item"]:
        """The pairs in order, each in a copy of the sentence that hides its mentions' words.

        A pair shares its copy with its reverse, where that follows it.
        """
        views = []
        for ends, pairs in groupby(self.pairs, sorted):
            words, mentions = list(self.words), [self.mentions[end] for end in ends]
            for start, end in mentions:
                words[start:end] = [PLACEHOLDER] * (end - start)
            views.append(Item(words, mentions, [(ends.index(s), ends.index(o)) for s, o in pairs]))
        return views
